#include "src/steps/step_list.h"

#include "src/job/tables.h"

StepEffect steps_effect(const Value *steps, int first, int end) {
    StepEffect effect = STEP_MOVES;
    for (int i = first; i < end && effect != STEP_COMPUTES; i++)
        if (step_effect(list_at(steps, i)) > effect)
            effect = step_effect(list_at(steps, i));
    return effect;
}

DType output_type_after(const Lowering *lowering, DType stored, StepEffect effect) {
    DType type = stored;
    if (tables_output_type(lowering->root, &type) == OUTPUT_TYPE_UNSET && effect == STEP_COMPUTES)
        return lowering->result_type;
    return type;
}

static bool summary_add(const Flow *flow, DType stored, StepEffect effect, Error *error) {
    Lowering *lowering = flow->lowering;
    Graph *graph = lowering->graph;
    StepSummary *steps = memory_grow(graph->steps, (size_t)graph->step_count,
                                     &lowering->step_capacity, sizeof *steps, error);
    if (!steps)
        return false;
    graph->steps = steps;
    StepSummary *summary = &steps[graph->step_count++];
    *summary = (StepSummary){.op = step_kind(flow->step)->name,
                             .shape = flow->shape,
                             .type = output_type_after(lowering, stored, effect)};
    if (!flow->is_source)
        return true;
    summary->type = effect == STEP_MOVES ? stored : lowering->working;
    summary->source = arena_printf(&graph->arena, error, "%s", flow->table->key);
    return summary->source != NULL;
}

bool steps_lower(Lowering *lowering, const Value *table, Flow *flow, Error *error) {
    const Value *steps = tables_steps(lowering->root, table);
    int dataset;
    if (!lowering_open_table(lowering, table, &dataset, error) ||
        !flow_start(flow, lowering, table, dataset, error))
        return false;
    DType stored = lowering->graph->datasets[dataset]->type;
    for (int i = 0; i < list_count(steps); i++) {
        flow->step = list_at(steps, i);
        flow->later_effect = steps_effect(steps, i + 1, list_count(steps));
        const StepKind *kind = step_kind(flow->step);
        if (!kind->lower(flow, flow->step, error) ||
            !summary_add(flow, stored, steps_effect(steps, 0, i + 1), error))
            return false;
        if (step_effect(flow->step) == STEP_COMPUTES)
            flow->label = LABEL_NONE;
    }
    return true;
}

bool source_operand(Lowering *lowering, const Value *source, Operand *operand, Error *error) {
    int number = (int)(source - table_find(lowering->root, "source")->items);
    if (!lowering->source_is_lowered[number]) {
        Flow flow;
        if (!steps_lower(lowering, source, &flow, error) || !flow_mark_missing(&flow, error) ||
            !flow_close(&flow, error))
            return false;
        lowering->sources[number] = (Operand){flow.link, flow.shape};
        lowering->source_is_lowered[number] = true;
    }
    *operand = lowering->sources[number];
    return true;
}

bool step_operand(Lowering *lowering, const Value *step, Operand *operand, Error *error) {
    const Value *source = tables_source(lowering->root, step);
    if (source)
        return source_operand(lowering, source, operand, error);
    int dataset;
    return lowering_open_table(lowering, step, &dataset, error) &&
           lowering_read(lowering, dataset, operand, error);
}

bool operand_broadcast(Operand *operand, const Shape *shape, const Value *place, Error *error) {
    Map map = map_identity();
    for (int axis = 0; axis < AXES; axis++) {
        if (operand->shape.length[axis] == shape->length[axis])
            continue;
        if (operand->shape.length[axis] != 1)
            return value_refuse(place, error,
                                "%s '%.200s' has shape %s, which does not broadcast to the data's "
                                "shape here, %s; counted from the last axis, each length must be "
                                "the data's or 1. A source can crop, transpose or average it first",
                                place->key, place->text, shape_text(&operand->shape).text,
                                shape_text(shape).text);
        map.step[axis] = 0;
    }
    operand->link.map = map_compose(&operand->link.map, &map);
    return true;
}
