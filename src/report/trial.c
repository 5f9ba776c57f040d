#include "src/report/trial.h"

#include "core/hash.h"
#include "src/report/report.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

// An absent member reads as "" or 0, so that fields can be added to the format.
static const char *member_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double member_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *member_copy(const json_t *object, const char *key, Arena *arena, Error *error) {
    return arena_printf(arena, error, "%s", member_text(object, key));
}

static bool line_sets(const char *line, const char *key) {
    size_t length = strlen(key);
    return strncmp(line, key, length) == 0 && line[length + strspn(line + length, " ")] == '=';
}

// Hashes a job's text without the lines that name files or choose resources. Runs of one study may
// differ in those, and other traits report it where it matters.
static uint64_t job_hash_add(uint64_t hash, const char *job) {
    for (size_t length; *(job += strspn(job, " \n")); job += length) {
        length = strcspn(job, "\n");
        if (!line_sets(job, "file") && !line_sets(job, "preview") && !line_sets(job, "threads") &&
            !line_sets(job, "backend") && !line_sets(job, "io") && strncmp(job, "[run]", 5) != 0)
            hash = hash_add(hash, job, length);
    }
    return hash;
}

static Shape output_input_shape(const json_t *output) {
    const json_t *lengths = json_object_get(output, "input_shape");
    int64_t length[AXES] = {0};
    int rank = (int)min_i64((int64_t)json_array_size(lengths), AXES);
    for (int axis = 0; axis < rank; axis++)
        length[axis] = json_integer_value(json_array_get(lengths, (size_t)axis));
    return shape_make(rank, length);
}

static void trial_read_outputs(Trial *trial, const json_t *outputs, Arena *arena, Error *error) {
    size_t count = json_array_size(outputs);
    for (size_t i = 0; i < count; i++) {
        const json_t *output = json_array_get(outputs, i);
        if (strcmp(member_text(output, "status"), "done") != 0)
            trial->unfinished = member_copy(output, "status", arena, error);
        Shape shape = output_input_shape(output);
        trial->voxels += shape_voxels(&shape);
        trial->is_resumed |= member_number(output, "blocks_resumed") > 0;
        trial->figure[FIGURE_RATE] +=
            (member_number(output, "bytes_read") + member_number(output, "bytes_written")) / 1e9 /
            trial->figure[FIGURE_SECONDS];
    }
    if (count == 0)
        trial->unfinished = "absent";
}

// A batch is compared by its first output, and by how many files and voxels it has in all.
static void trial_describe_work(Trial *trial, const json_t *outputs, Arena *arena, Error *error) {
    const json_t *first = json_array_get(outputs, 0);
    const char *dtype = member_text(first, "dtype");
    uint64_t hash =
        job_hash_add(hash_add(HASH_START, dtype, strlen(dtype)), member_text(first, "job"));
    trial->trait[TRAIT_JOB] = arena_printf(arena, error, "%016" PRIx64, hash);
    Shape shape = output_input_shape(first);
    size_t count = json_array_size(outputs);
    trial->trait[TRAIT_SIZE] =
        count > 1 ? arena_printf(arena, error, "%.0f voxels in %zu files", trial->voxels, count)
                  : arena_printf(arena, error, "%s", shape_text(&shape).text);
    trial->trait[TRAIT_INPUT] = member_copy(first, "input", arena, error);
    trial->trait[TRAIT_IO] = member_copy(first, "io", arena, error);
}

// The range of a number over the ranks, as a text such as "4" or "3 to 4".
static const char *ranks_range(const json_t *ranks, const char *key, Arena *arena, Error *error) {
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        double value = member_number(json_array_get(ranks, i), key);
        least = fmin(least, value);
        most = fmax(most, value);
    }
    return least < most ? arena_printf(arena, error, "%g to %g", least, most)
                        : arena_printf(arena, error, "%g", most);
}

static bool ranks_share_gpus(const json_t *ranks) {
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        const char *device = member_text(rank, "device");
        for (size_t j = 0; device[0] && j < i; j++) {
            const json_t *other = json_array_get(ranks, j);
            if (strcmp(device, member_text(other, "device")) == 0 &&
                strcmp(member_text(rank, "host"), member_text(other, "host")) == 0)
                return true;
        }
    }
    return false;
}

// How much busier the busiest rank is than the mean, in the phases that are dealt out.
static double ranks_imbalance(const json_t *ranks) {
    double most = 0, sum = 0;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *seconds = json_object_get(json_array_get(ranks, i), "seconds");
        double busy = 0;
        for (int phase = PHASE_READ; phase <= PHASE_WRITE; phase++)
            busy += member_number(seconds, phase_name(phase));
        most = fmax(most, busy);
        sum += busy;
    }
    return sum > 0 ? fmax(0, most * (double)json_array_size(ranks) / sum - 1) : 0;
}

static void trial_read_machine(Trial *trial, const json_t *report, Arena *arena, Error *error) {
    const json_t *ranks = json_object_get(report, "per_rank");
    trial->trait[TRAIT_VERSION] = member_copy(report, "version", arena, error);
    trial->trait[TRAIT_BACKEND] = member_copy(report, "backend", arena, error);
    trial->trait[TRAIT_THREADS] = ranks_range(ranks, "threads", arena, error);
    trial->trait[TRAIT_CORES] = ranks_range(ranks, "cores", arena, error);
    trial->shares_gpus =
        strcmp(member_text(report, "backend"), "cpu") != 0 && ranks_share_gpus(ranks);
    trial->figure[FIGURE_IMBALANCE] = ranks_imbalance(ranks);
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        trial->figure[FIGURE_PHASE_MAX + phase] = member_number(
            json_object_get(json_object_get(report, "phases"), phase_name(phase)), "max");
}

static bool trial_refuse(const Trial *trial, const char *cause, Error *error) {
    return error_refuse(error, "'%s' is not a volproc report (%s); give files that --report wrote",
                        trial->path, cause);
}

static bool trial_unpack(Trial *trial, json_t *report, Arena *arena, Error *error) {
    json_error_t cause;
    json_t *outputs = NULL;
    int format = 0;
    if (json_unpack_ex(report, &cause, 0, "{si}", "format", &format) != 0)
        return trial_refuse(trial, cause.text, error);
    if (format != REPORT_FORMAT)
        return error_refuse(error,
                            "'%s' is a report of format %d; read it with the volproc that wrote it",
                            trial->path, format);
    if (json_unpack_ex(report, &cause, 0, "{si sF so}", "ranks", &trial->ranks, "wall_seconds",
                       &trial->figure[FIGURE_SECONDS], "outputs", &outputs) != 0)
        return trial_refuse(trial, cause.text, error);
    if (trial->ranks < 1 || !(trial->figure[FIGURE_SECONDS] > 0))
        return trial_refuse(trial, "ranks and wall_seconds must be positive", error);
    trial_read_outputs(trial, outputs, arena, error);
    trial_describe_work(trial, outputs, arena, error);
    trial_read_machine(trial, report, arena, error);
    return error->status == STATUS_DONE;
}

bool trial_read(const char *path, Trial *trial, Arena *arena, Error *error) {
    *trial = (Trial){.path = path};
    FILE *file = fopen(path, "rb");
    if (!file)
        return error_refuse(error, "cannot open the report '%s': %s", path, strerror(errno));
    json_error_t cause;
    json_t *report = json_loadf(file, 0, &cause);
    const char *obstacle = ferror(file) ? strerror(errno) : cause.text;
    (void)fclose(file);
    bool read =
        report ? trial_unpack(trial, report, arena, error) : trial_refuse(trial, obstacle, error);
    json_decref(report);
    return read;
}
