// Jobs from text to plan. A line that starts with ! is a --set; regions and sizes are in the text.
//
// Whatever is accepted must print as TOML that means the same, and lower to a graph whose every
// link stays inside its node.
#include "src/job/job.h"
#include "src/plan/plan.h"
#include "src/steps/build.h"
#include "src/steps/primitives/primitive.h"
#include "src/steps/step.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SETS = 8, MOST_TO_PLAN = 12 };

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

static void fail(const char *condition) {
    fprintf(stderr, "untrue: %s\n", condition);
    abort();
}

// A dataset's name gives its type and shape: "/k4x5" is the type at place 'k' - 'a', 4 by 5.
static const DatasetInfo *open_imagined(void *arena, const DatasetName *name, Error *error) {
    const char *dataset = name->dataset ? name->dataset : "/c7x8x9";
    const char *at = basename(dataset);
    int kind = *at ? (unsigned char)*at++ % 32 : 1;
    int64_t length[AXES];
    int rank = 0;
    for (char *end; rank < AXES && *at >= '0' && *at <= '9'; at = end + (*end == 'x'))
        length[rank++] = strtoll(at, &end, 10);
    DatasetInfo *info = arena_new(arena, 1, sizeof *info, error);
    REQUIRE(info);
    *info = (DatasetInfo){.file = name->file,
                          .dataset = dataset,
                          .shape = shape_make(rank, length),
                          .type = (DType)((kind + DTYPE_COUNT - 1) % DTYPE_COUNT),
                          .label = kind == DTYPE_COUNT + 1 ? LABEL_BOOL : LABEL_NONE,
                          .chunk = {1, 1, 1, 1, 1, 1}};
    return info;
}

static const Graph *building;

static bool load_imagined(void *arena, int dataset, double *values, Error *error) {
    (void)arena, (void)error;
    for (int64_t i = 0; i < extent_voxels(building->datasets[dataset]->shape.length); i++)
        values[i] = (double)(i % 7 % 3);
    return true;
}

static bool evaluate_imagined(void *arena, const Graph *graph, int node, const View *into,
                              Error *error) {
    (void)arena, (void)graph, (void)node;
    if (box_voxels(&into->box) > 4096)
        return error_refuse(error, "these positions are too many to imagine; use fewer");
    for (int64_t i = 0; i < box_voxels(&into->box) * dtype_size(into->type); i++)
        into->data[i] = (char)(i * i % 251);
    return true;
}

static void check_link(const Graph *graph, int user, const Link *link, const Box *outer) {
    REQUIRE(link->node >= 0 && link->node < user);
    Box inner = map_box(&link->map, outer);
    for (int axis = 0; axis < AXES; axis++)
        REQUIRE(inner.start[axis] >= 0 && inner.start[axis] + inner.count[axis] <=
                                              graph->nodes[link->node].shape.length[axis]);
}

static void check_graph(const Graph *graph) {
    REQUIRE(graph_output(graph)->kind == NODE_STAGE);
    for (int number = 0; number < graph->node_count; number++) {
        const Node *node = &graph->nodes[number];
        const Stage *stage = &node->stage;
        Box whole = shape_box(&node->shape);
        REQUIRE(box_voxels(&whole) > 0);
        if (node->kind != NODE_STAGE)
            continue;
        // An input is narrowed to what the stage reads, which may be less than its source's shape.
        Box kernel = map_box(&stage->placement, &whole);
        for (int i = 0; i < stage_primitive_inputs(stage); i++) {
            Box reach = stage_reach(graph, stage, i, &kernel, REACH_EXACT);
            check_link(graph, number, &stage->input[i], &reach);
        }
        for (int i = stage_primitive_inputs(stage); i < stage->input_count; i++)
            check_link(graph, number, &stage->input[i], &whole);
        REQUIRE(!stage->recipe.copies_bits ||
                (stage->recipe.op_count == 0 &&
                 node->type == graph->nodes[stage->input[INPUT_SOURCE].node].type));
    }
}

static void check_refusal(const Error *error) {
    REQUIRE(error->status == STATUS_REFUSED && error->message[0]);
}

static void try_planning(const Graph *graph, const RunSettings *run) {
    Resources resources = {
        .ranks = 3, .threads = 2, .host_bytes = run->host_memory ? run->host_memory : 1 << 30};
    Plan plan;
    Error error = {0};
    if (!plan_make(graph, &resources, &plan, &error))
        check_refusal(&error);
    plan_free(&plan);
}

static void try_lowering(const Job *job) {
    static Warnings warnings;
    Arena arena = {0};
    Graph graph;
    Error error = {0};
    warnings.text[0] = '\0';
    building = &graph;
    if (graph_build(job, &(Prober){&arena, open_imagined, load_imagined, NULL, evaluate_imagined},
                    &graph, &warnings, &error)) {
        check_graph(&graph);
        if (graph.node_count <= MOST_TO_PLAN)
            try_planning(&graph, job_run_settings(job));
    } else {
        check_refusal(&error);
    }
    building = NULL;
    graph_free(&graph);
    arena_free(&arena);
}

// TOML cannot hold the bytes of a --set that is not UTF-8, and our limits bound its text too.
static void check_reruns(const Job *job, const char *input) {
    const char *text = job_text(job);
    Error error = {0};
    Job *again = job_parse("again", text, strlen(text), NULL, 0, step_check, &error);
    if (!again && (strstr(error.message, "utf-8") || strstr(error.message, "dots at most")))
        return;
    Job *bound = again ? job_for_input(again, input, &error) : NULL;
    if (!bound)
        fail(error.message);
    REQUIRE(strcmp(job_text(bound), text) == 0);
    REQUIRE(job_fingerprint(bound) == job_fingerprint(job));
    job_free(bound);
    job_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char input[] = "{parent}/{stem}.h5";
    char *text = calloc(size + 1, 1);
    REQUIRE(text);
    memcpy(text, data, size);
    const char *sets[MAX_SETS];
    int set_count = 0;
    for (char *at = text; set_count < MAX_SETS && (at = strstr(at, "\n!")); at += 2) {
        size = set_count == 0 ? (size_t)(at - text) : size;
        *at = '\0';
        sets[set_count++] = at + 2;
    }
    Error error = {0};
    Job *job = job_parse("job.toml", text, size, sets, set_count, step_check, &error);
    free(text);
    Job *single = job ? job_for_input(job, input, &error) : NULL;
    job_free(job);
    if (single) {
        check_reruns(single, input);
        try_lowering(single);
    } else {
        check_refusal(&error);
    }
    job_free(single);
    return 0;
}

// Changing single bytes seldom leaves valid TOML, so most mutations change a number or a line.

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static size_t span_replace(uint8_t *data, size_t size, size_t room, size_t start, size_t end,
                           const void *with, size_t length) {
    if (size - (end - start) + length > room)
        return size;
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, with, length);
    return size - (end - start) + length;
}

static size_t mutate_number(uint8_t *data, size_t size, size_t room, unsigned seed) {
    static const char *const numbers[] = {
        "0",  "1",   "2",     "3",     "-1",    "5",      "37",         "0.5",
        "90", "1e9", "65536", "1e-30", "1e308", "999983", "4294967297", "1125899906842624"};
    size_t start = (size_t)rand_r(&seed) % size;
    while (start < size && !isdigit(data[start]))
        start++;
    size_t end = start;
    while (end < size && (isdigit(data[end]) || data[end] == '.'))
        end++;
    const char *number = numbers[(size_t)rand_r(&seed) % COUNT_OF(numbers)];
    return span_replace(data, size, room, start, end, number, strlen(number));
}

static size_t line_start(const uint8_t *data, size_t at) {
    while (at > 0 && data[at - 1] != '\n')
        at--;
    return at;
}

static size_t line_end(const uint8_t *data, size_t size, size_t start) {
    const uint8_t *newline = memchr(data + start, '\n', size - start);
    return newline ? (size_t)(newline - data) + 1 : size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    int choice = rand_r(&seed) % 4;
    if (size == 0 || choice == 0)
        return LLVMFuzzerMutate(data, size, room);
    if (choice > 1)
        return mutate_number(data, size, room, seed);
    size_t start = line_start(data, (size_t)rand_r(&seed) % size);
    return span_replace(data, size, room, start, line_end(data, size, start), "", 0);
}

// Puts one line of the second job among those of the first.
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t size, const uint8_t *second,
                                 size_t second_size, uint8_t *data, size_t room, unsigned seed) {
    if (size == 0 || second_size == 0 || size > room)
        return 0;
    memcpy(data, first, size);
    size_t to = line_start(data, (size_t)rand_r(&seed) % size);
    size_t from = line_start(second, (size_t)rand_r(&seed) % second_size);
    return span_replace(data, size, room, to, to, second + from,
                        line_end(second, second_size, from) - from);
}
