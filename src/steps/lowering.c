#include "src/steps/lowering.h"

#include "core/mosaic.h"
#include "core/sign.h"
#include "src/job/placing.h"
#include "src/job/tables.h"
#include "src/steps/axes.h"
#include "src/steps/number.h"
#include "src/steps/step.h"

#include <math.h>
#include <string.h>

bool lowering_add_node(Lowering *lowering, const Node *node, int *number, Error *error) {
    Graph *graph = lowering->graph;
    Node *nodes = memory_grow(graph->nodes, (size_t)graph->node_count, &lowering->node_capacity,
                              sizeof *nodes, error);
    if (!nodes)
        return false;
    graph->nodes = nodes;
    nodes[graph->node_count] = *node;
    *number = graph->node_count++;
    return true;
}

void lowering_survey_constants(Lowering *lowering, const Value *step) {
    const StepKind *kind = step_kind(step);
    if (kind->suits_float32 && !kind->suits_float32(step))
        lowering->has_extreme_constant = true;
    for (const Key *key = kind->keys; key->name; key++)
        if (key->type == KEY_VOXEL && key->form == FORM_ONE &&
            !number_suits_float32(table_number(step, key->name, 0)))
            lowering->has_extreme_constant = true;
}

static bool files_match(const DatasetName *a, const DatasetName *b) {
    bool match = a->listed_count == b->listed_count;
    for (int i = 0; match && i < dataset_file_count(a); i++)
        match = strcmp(dataset_file(a, i), dataset_file(b, i)) == 0;
    return match;
}

static bool layouts_match(const StatedLayout *a, const StatedLayout *b) {
    return a->has_type == b->has_type && a->type == b->type && a->shape.rank == b->shape.rank &&
           memcmp(a->shape.length, b->shape.length, sizeof a->shape.length) == 0 &&
           a->is_big_endian == b->is_big_endian && a->offset == b->offset;
}

static bool names_match(const DatasetName *a, const DatasetName *b) {
    return a->join == b->join && files_match(a, b) && layouts_match(&a->stated, &b->stated) &&
           placings_match(&a->placing, &b->placing) &&
           strcmp(a->dataset ? a->dataset : "", b->dataset ? b->dataset : "") == 0;
}

static bool grow_datasets(Lowering *lowering, Error *error) {
    Graph *graph = lowering->graph;
    size_t count = (size_t)graph->dataset_count;
    OpenDataset *datasets = memory_grow(lowering->datasets, count, &lowering->dataset_capacity,
                                        sizeof *datasets, error);
    if (!datasets)
        return false;
    lowering->datasets = datasets;
    const DatasetInfo **infos =
        memory_grow(graph->datasets, count, &lowering->info_capacity, sizeof(DatasetInfo *), error);
    if (!infos)
        return false;
    graph->datasets = infos;
    return true;
}

bool lowering_open(Lowering *lowering, const DatasetName *name, const Value *place, int *dataset,
                   Error *error) {
    Graph *graph = lowering->graph;
    for (*dataset = 0; *dataset < graph->dataset_count; ++*dataset)
        if (names_match(&lowering->datasets[*dataset].name, name))
            return true;
    if (!grow_datasets(lowering, error))
        return false;
    const DatasetInfo *info = lowering->prober->open(lowering->prober->context, name, error);
    if (!info)
        return value_locate(place, error);
    lowering->datasets[*dataset] = (OpenDataset){*name, NO_NODE};
    graph->datasets[graph->dataset_count++] = info;
    return shape_check_size(&info->shape, place, "the dataset", error);
}

bool lowering_open_table(Lowering *lowering, const Value *table, int *dataset, Error *error) {
    DatasetName name = tables_dataset_name(lowering->root, table);
    const Value *place = table_find(table, "dataset");
    if (!place)
        place = table_find(table, "file");
    if (!place)
        place = table;
    if (name.join == JOIN_NONE && dataset_name_spans_files(&name))
        return value_refuse(place, error,
                            "this reads one file, but '%.200s' %s; set 'file' to one "
                            "file, or use a source with 'join'",
                            name.file, name.listed_count ? "is one of a list" : "is a pattern");
    return (name.join != JOIN_MOSAIC ||
            placing_read(lowering->root, table, &lowering->graph->arena, &name.placing, error)) &&
           lowering_open(lowering, &name, place, dataset, error);
}

// Like a resampling, a mosaic gives later steps its values unrounded. If it is only moved to an
// output of its own type, the reader rounds them, which needs no kernel and gives the same bits.
static DType type_as_read(const Lowering *lowering, const DatasetInfo *info) {
    const Mosaic *mosaic = info->mosaic;
    bool keeps_type =
        !mosaic || mosaic->is_exact || (lowering->only_moves && isnan(mosaic->missing));
    return keeps_type ? info->type : lowering->working;
}

bool lowering_read(Lowering *lowering, int dataset, Operand *whole, Error *error) {
    const DatasetInfo *info = lowering->graph->datasets[dataset];
    int *number = &lowering->datasets[dataset].node;
    if (*number == NO_NODE) {
        Node node = {.kind = NODE_DATASET,
                     .shape = info->shape,
                     .type = type_as_read(lowering, info),
                     .dataset = dataset};
        node.label =
            arena_printf(&lowering->graph->arena, error, "%s:%s", info->file, info->dataset);
        if (!node.label || !lowering_add_node(lowering, &node, number, error))
            return false;
    }
    *whole = (Operand){{*number, map_identity()}, info->shape};
    return true;
}

void *lowering_reserve(Lowering *lowering, const Value *step, int64_t count, size_t size,
                       Error *error) {
    lowering->table_bytes += count * (int64_t)size;
    if (lowering->table_bytes <= MAX_TABLE_BYTES)
        return arena_new(&lowering->graph->arena, (size_t)count, size, error);
    (void)value_refuse(step, error,
                       "the job's lists of indices and weights would take %s, and the limit is "
                       "%s; crop this axis first",
                       size_text(lowering->table_bytes).text, size_text(MAX_TABLE_BYTES).text);
    return NULL;
}

bool lowering_add_table(Lowering *lowering, const char *label, DType type, const void *values,
                        int64_t count, int axis, Link *link, Error *error) {
    Node node = {.kind = NODE_TABLE,
                 .shape = shape_make(1, &count),
                 .type = type,
                 .label = label,
                 .table = values};
    link->map = (Map){.axis[LAST_AXIS] = axis, .step[LAST_AXIS] = 1};
    return lowering_add_node(lowering, &node, &link->node, error);
}

bool lowering_wrap_mark(Lowering *lowering, const Value **mark, DType type, Error *error) {
    if (!*mark)
        return true;
    Value *meant = arena_new(&lowering->graph->arena, 1, sizeof *meant, error);
    if (!meant)
        return false;
    *meant = **mark;
    meant->number = sign_wrap(meant->number, type);
    *mark = meant;
    return true;
}
