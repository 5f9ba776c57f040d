#include "src/cli/study_table.h"

#include <string.h>

void study_print_table(const Study *study, FILE *stream) {
    int base = study->rows->trials->ranks;
    fprintf(stream, "%s scaling against %d rank%s, from the medians of repeats\n",
            study->is_weak ? "Weak" : "Strong", base, plural(base));
    fprintf(stream, "%6s %5s %9s %8s %9s %11s %10s  %-9s %s\n", "ranks", "runs", "seconds", "GB/s",
            "speed-up", "efficiency", "imbalance", "limit", "flags");
    for (const StudyRow *row = study->rows; row < study->rows + study->row_count; row++)
        fprintf(stream, "%6d %5d %9.3f %8.2f %9.2f %10.0f%% %9.0f%%  %-9s %s\n", row->trials->ranks,
                row->trial_count, row->median[FIGURE_SECONDS], row->median[FIGURE_RATE],
                row->speed_up, 100 * row->efficiency, 100 * row->median[FIGURE_IMBALANCE],
                phase_name(row->limit), row->flags.text[0] ? row->flags.text : "-");
}

// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
static void csv_print_text(const char *text, FILE *stream) {
    fputs(text[0] && strchr("=+-@\t\r\n", text[0]) ? ",\"'" : ",\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}

// The columns of these phases come last, so that all others keep the places that they had in 0.1.0.
static bool is_device_coding(Phase phase) {
    return phase == PHASE_DECODE || phase == PHASE_ENCODE;
}

static void csv_print_row(const Study *study, const StudyRow *row, FILE *stream) {
    const Trial *typical = &row->trials[row->trial_count / 2];
    fprintf(stream, "%d,%d,%.6g,%.6g,%.6g,%.6g,%.6g,%.6g,%.6g,%s,%s", typical->ranks,
            row->trial_count, row->median[FIGURE_SECONDS], row->trials[0].figure[FIGURE_SECONDS],
            row->trials[row->trial_count - 1].figure[FIGURE_SECONDS], row->median[FIGURE_RATE],
            row->speed_up, row->efficiency, row->median[FIGURE_IMBALANCE], phase_name(row->limit),
            row->flags.text);
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (!is_device_coding(phase))
            fprintf(stream, ",%.6g", row->median[FIGURE_PHASE_MAX + phase]);
    fputs(study->is_weak ? ",weak" : ",strong", stream);
    csv_print_text(typical->trait[TRAIT_BACKEND], stream);
    csv_print_text(typical->trait[TRAIT_INPUT], stream);
    csv_print_text(typical->path, stream);
    fprintf(stream, ",%.6g,%.6g\n", row->median[FIGURE_PHASE_MAX + PHASE_DECODE],
            row->median[FIGURE_PHASE_MAX + PHASE_ENCODE]);
}

void study_print_csv(const Study *study, FILE *stream) {
    fputs("ranks,runs,seconds,min_seconds,max_seconds,gb_per_s,speedup,efficiency,imbalance,"
          "limiting_phase,flags",
          stream);
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (!is_device_coding(phase))
            fprintf(stream, ",phase_%s", phase_name(phase));
    fputs(",scaling,backend,input,report,phase_decode,phase_encode\n", stream);
    for (int i = 0; i < study->row_count; i++)
        csv_print_row(study, &study->rows[i], stream);
}
