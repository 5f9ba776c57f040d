#include "src/report/report.h"

#include "core/version.h"
#include "src/report/json_parts.h"
#include "src/report/side_file.h"
#include "src/report/summary.h"

#include <stdlib.h>
#include <string.h>

static const SideFileKind REPORT_FILE = {"report", "{"};

static json_t *coded_json(const ChunkCount at[CODEC_SITES]) {
    return json_pack("{s{sI sI} s{sI sI}}", //
                     "cpu", "chunks", (json_int_t)at[SITE_CPU].chunks, "bytes",
                     (json_int_t)at[SITE_CPU].bytes, //
                     "gpu", "chunks", (json_int_t)at[SITE_GPU].chunks, "bytes",
                     (json_int_t)at[SITE_GPU].bytes);
}

static json_t *output_json(const OutputRecord *output) {
    static const char *const io_names[] = {IO_NAMES};
    const OutputFigures *figures = &output->figures;
    const char *io = figures->io == IO_AUTO ? NULL : io_names[figures->io];
    json_t *json = json_pack("{so so ss so so so ss? ss? sf si sI sI sI sI sI sI}",               //
                             "file", text_json(output->file), "input", text_json(output->input),  //
                             "status", output_status_name(figures->status),                       //
                             "job", text_json(output->job),                                       //
                             "input_shape", shape_json(&figures->input_shape),                    //
                             "shape", shape_json(&figures->shape),                                //
                             "dtype", figures->shape.rank < 0 ? NULL : dtype_name(figures->type), //
                             "io", io, "seconds", figures->seconds,                               //
                             "passes", figures->passes, "blocks", (json_int_t)figures->blocks,    //
                             "blocks_resumed", (json_int_t)figures->blocks_resumed,               //
                             "bytes_read", (json_int_t)figures->bytes_read,                       //
                             "bytes_written", (json_int_t)figures->bytes_written,                 //
                             "saturated", (json_int_t)figures->losses.saturated,                  //
                             "non_finite", (json_int_t)figures->losses.non_finite);
    json = object_with(json, "arrays", json_integer(figures->arrays));
    json = object_with(json, "ranges", json_loads(output->ranges, 0, NULL));
    json = object_with(json, "decoded", coded_json(figures->coded.of[CODING_DECODE]));
    json = object_with(json, "encoded", coded_json(figures->coded.of[CODING_ENCODE]));
    bool has_error = output->error && output->error[0];
    return has_error ? object_with(json, "error", text_json(output->error)) : json;
}

static json_t *phase_json(const Report *report, Phase phase) {
    PhaseSummary summary = phase_summarise(report, phase);
    return json_pack("{sf sf sf sf si sI}", "min", summary.min, "mean", summary.mean, "max",
                     summary.max, "stddev", summary.stddev, "slowest_rank", summary.slowest_rank,
                     "bytes", (json_int_t)summary.bytes);
}

static json_t *numa_nodes_json(uint64_t nodes) {
    json_t *json = nodes ? json_array() : json_null();
    for (int node = 0; nodes; node++, nodes >>= 1)
        if (nodes & 1)
            json = array_with(json, json_integer(node));
    return json;
}

static json_t *rank_json(const RankRecord *rank) {
    json_t *seconds = json_object();
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        seconds = object_with(seconds, phase_name(phase), json_real(rank->seconds[phase]));
    json_t *device_numa_node =
        rank->device_numa_node < 0 ? json_null() : json_integer(rank->device_numa_node);
    return json_pack("{si si so so si si so so sI sI sI so}",                          //
                     "rank", rank->rank, "node_rank", rank->node_rank,                 //
                     "host", text_json(rank->host), "device", text_json(rank->device), //
                     "threads", rank->threads, "cores", rank->cores,                   //
                     "numa_nodes", numa_nodes_json(rank->numa_nodes),                  //
                     "device_numa_node", device_numa_node,                             //
                     "blocks", (json_int_t)rank->blocks,                               //
                     "peak_host_bytes", (json_int_t)rank->peak_host_bytes,             //
                     "peak_device_bytes", (json_int_t)rank->peak_device_bytes,         //
                     "seconds", seconds);
}

json_t *report_json(const Report *report) {
    json_t *outputs = json_array(), *phases = json_object(), *ranks = json_array();
    for (int64_t i = 0; i < report->output_count; i++)
        outputs = array_with(outputs, output_json(&report->outputs[i]));
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        phases = object_with(phases, phase_name(phase), phase_json(report, phase));
    for (int i = 0; i < report->rank_count; i++)
        ranks = array_with(ranks, rank_json(&report->ranks[i]));
    return json_pack("{si ss si so sf so so so}", "format", REPORT_FORMAT, "version",
                     VOLPROC_VERSION, "ranks", report->rank_count, "backend",
                     text_json(report->backend), "wall_seconds", report->wall_seconds, "outputs",
                     outputs, "phases", phases, "per_rank", ranks);
}

bool report_check_path(const char *path, Error *error) {
    return side_file_check(&REPORT_FILE, path, error);
}

bool report_write(const Report *report, const char *path, Error *error) {
    char *text =
        json_text(report_json(report), JSON_INDENT(1) | JSON_REAL_PRECISION(REPORT_DIGITS));
    if (!text)
        return error_fail(error, "out of host memory for the report %s; ask for more memory", path);
    size_t length = strlen(text);
    text[length] = '\n';
    bool written = side_file_write(&REPORT_FILE, path, text, length + 1, error);
    free(text);
    return written;
}
