#include "src/cli/report_table.h"

#include "src/report/summary.h"

#include <ctype.h>
#include <inttypes.h>

// A larger batch gets one line in all, and the JSON has the rest.
enum { MOST_OUTPUTS_LISTED = 8 };

// A file's name must not break the line or steer the terminal.
static void name_print(const char *name, FILE *stream) {
    for (; *name; name++)
        fputc(iscntrl((unsigned char)*name) ? '?' : *name, stream);
}

static void output_print(const OutputRecord *output, FILE *stream) {
    const OutputFigures *figures = &output->figures;
    name_print(output->file && output->file[0] ? output->file : output->input, stream);
    fprintf(stream, ": %s", output_status_name(figures->status));
    if (figures->status == OUTPUT_DONE) {
        fprintf(stream, ", %s %s in %.2f s; read %s, wrote %s", shape_text(&figures->shape).text,
                dtype_name(figures->type), figures->seconds, size_text(figures->bytes_read).text,
                size_text(figures->bytes_written).text);
        if (figures->blocks_resumed > 0)
            fprintf(stream, "; %" PRId64 " block%s resumed", figures->blocks_resumed,
                    plural(figures->blocks_resumed));
    }
    fputc('\n', stream);
}

static void batch_print(const Report *report, FILE *stream) {
    int64_t count[OUTPUT_FAILED + 1] = {0};
    int64_t bytes_read = 0, bytes_written = 0;
    for (int64_t i = 0; i < report->output_count; i++) {
        const OutputRecord *output = &report->outputs[i];
        bytes_read += output->figures.bytes_read;
        bytes_written += output->figures.bytes_written;
        if (++count[output->figures.status] <= MOST_OUTPUTS_LISTED &&
            output->figures.status == OUTPUT_FAILED)
            output_print(output, stream);
    }
    fprintf(stream, "%" PRId64 " outputs: %" PRId64 " done", report->output_count,
            count[OUTPUT_DONE]);
    for (int status = OUTPUT_SKIPPED; status <= OUTPUT_FAILED; status++)
        if (count[status] > 0)
            fprintf(stream, ", %" PRId64 " %s", count[status], output_status_name(status));
    fprintf(stream, "; read %s, wrote %s\n", size_text(bytes_read).text,
            size_text(bytes_written).text);
}

static void phase_print(const Report *report, Phase phase, FILE *stream) {
    PhaseSummary summary = phase_summarise(report, phase);
    if (summary.max <= 0)
        return;
    fprintf(stream, "%-9s %9.3f %9.3f %9.3f %9.3f %8d", phase_name(phase), summary.min,
            summary.mean, summary.max, summary.stddev, summary.slowest_rank);
    if (summary.bytes > 0)
        fprintf(stream, " %9.2f", (double)summary.bytes / summary.max / 1e9);
    fputc('\n', stream);
}

// A line such as "Encoded 510 chunks (1020 MiB) on the GPU and 2 chunks (4.0 MiB) on the CPU."
static void coded_print(const Report *report, CodingDirection direction, FILE *stream) {
    const char *lead = direction == CODING_DECODE ? "Decoded" : "Encoded";
    bool has_any = false;
    for (int site = SITE_GPU; site >= SITE_CPU; site--) {
        ChunkCount sum = {0};
        for (int64_t i = 0; i < report->output_count; i++)
            chunk_count_add(&sum, report->outputs[i].figures.coded.of[direction][site]);
        if (sum.chunks == 0)
            continue;
        fprintf(stream, "%s %" PRId64 " chunk%s (%s) on the %s", has_any ? " and" : lead,
                sum.chunks, plural(sum.chunks), size_text(sum.bytes).text,
                site == SITE_GPU ? "GPU" : "CPU");
        has_any = true;
    }
    if (has_any)
        fputs(".\n", stream);
}

void report_print(const Report *report, FILE *stream) {
    if (report->output_count > MOST_OUTPUTS_LISTED)
        batch_print(report, stream);
    else
        for (int64_t i = 0; i < report->output_count; i++)
            output_print(&report->outputs[i], stream);
    fprintf(stream, "%d rank%s on the %s back end, %.2f s in all. Busy seconds, which overlap:\n",
            report->rank_count, plural(report->rank_count), report->backend, report->wall_seconds);
    fprintf(stream, "%-9s %9s %9s %9s %9s %8s %9s\n", "phase", "min", "mean", "max", "stddev",
            "slowest", "GB/s");
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        phase_print(report, phase, stream);
    coded_print(report, CODING_DECODE, stream);
    coded_print(report, CODING_ENCODE, stream);
}
