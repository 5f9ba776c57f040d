#include "src/report/study.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The first flags are the traits, each raised where a run differs in it from the base run.
enum { FLAG_SHARED_GPU = TRAIT_COUNT, FLAG_RESUMED, FLAG_COUNT };

static const struct {
    const char *name, *words;
} FLAGS[FLAG_COUNT] = {[TRAIT_JOB] = {"job", "job"},
                       [TRAIT_INPUT] = {"input", "input"},
                       [TRAIT_SIZE] = {"size", "input size"},
                       [TRAIT_VERSION] = {"version", "version of volproc"},
                       [TRAIT_BACKEND] = {"backend", "back end"},
                       [TRAIT_THREADS] = {"threads", "number of threads a rank"},
                       [TRAIT_CORES] = {"cores", "number of cores a rank"},
                       [TRAIT_IO] = {"io", "I/O mode"},
                       [FLAG_SHARED_GPU] = {"shared-gpu", NULL},
                       [FLAG_RESUMED] = {"resumed", NULL}};

// In a weak study, how far the voxels of a rank may differ between runs, since shapes are whole.
static const double LOAD_TOLERANCE = 0.02;

static int order_of(double a, double b) {
    return (a > b) - (a < b);
}

static int number_compare(const void *a, const void *b) {
    return order_of(*(const double *)a, *(const double *)b);
}

static int trial_compare(const void *left, const void *right) {
    const Trial *a = left, *b = right;
    int order = a->ranks != b->ranks
                    ? order_of(a->ranks, b->ranks)
                    : order_of(a->figure[FIGURE_SECONDS], b->figure[FIGURE_SECONDS]);
    return order ? order : strcmp(a->path, b->path);
}

static void row_take_medians(StudyRow *row, double *values) {
    int count = row->trial_count;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        for (int i = 0; i < count; i++)
            values[i] = row->trials[i].figure[figure];
        qsort(values, (size_t)count, sizeof *values, number_compare);
        row->median[figure] = (values[(count - 1) / 2] + values[count / 2]) / 2;
    }
    const double *phases = &row->median[FIGURE_PHASE_MAX];
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (phases[phase] > phases[row->limit])
            row->limit = phase;
}

static void row_compare(StudyRow *row, const StudyRow *base, bool is_weak) {
    double faster = base->median[FIGURE_SECONDS] / row->median[FIGURE_SECONDS];
    double ideal = (double)row->trials->ranks / base->trials->ranks;
    row->speed_up = is_weak ? faster * ideal : faster;
    row->efficiency = row->speed_up / ideal;
}

// Raises a flag. It is true only the first time, so that repeated runs give one warning.
static bool row_flag(StudyRow *row, int flag) {
    if (row->raised & 1U << flag)
        return false;
    row->raised |= 1U << flag;
    char *flags = row->flags.text;
    size_t used = strlen(flags);
    snprintf(flags + used, sizeof row->flags.text - used, "%s%s", used ? " " : "",
             FLAGS[flag].name);
    return true;
}

static void row_check_traits(StudyRow *row, const Trial *trial, const Trial *base, bool is_weak,
                             Warnings *warnings) {
    for (int trait = 0; trait < TRAIT_COUNT; trait++) {
        const char *own = trial->trait[trait], *usual = base->trait[trait];
        if ((is_weak && (trait == TRAIT_INPUT || trait == TRAIT_SIZE)) || strcmp(own, usual) == 0 ||
            !row_flag(row, trait))
            continue;
        if (trait == TRAIT_JOB)
            warnings_add(warnings, "%s ran a different job from %s; compare their \"job\" fields",
                         trial->path, base->path);
        else
            warnings_add(warnings, "%s has a different %s (%s) from %s (%s)%s", trial->path,
                         FLAGS[trait].words, own, base->path, usual,
                         trait == TRAIT_SIZE ? "; if it grows with the ranks, pass --weak" : "");
    }
}

static void row_check(StudyRow *row, const Trial *trial, const Trial *base, bool is_weak,
                      Warnings *warnings) {
    row_check_traits(row, trial, base, is_weak, warnings);
    double load = (trial->voxels / trial->ranks) / (base->voxels / base->ranks);
    if (is_weak && fabs(load - 1) > LOAD_TOLERANCE && row_flag(row, TRAIT_SIZE))
        warnings_add(warnings,
                     "%s has %.2f times the voxels a rank of %s; a weak study keeps them equal",
                     trial->path, load, base->path);
    if (trial->shares_gpus && row_flag(row, FLAG_SHARED_GPU))
        warnings_add(warnings, "in %s ranks shared a GPU, so more ranks were not more GPUs",
                     trial->path);
    if (trial->is_resumed && row_flag(row, FLAG_RESUMED))
        warnings_add(warnings,
                     "%s resumed an earlier run, so its time covers only part of the work",
                     trial->path);
}

// Reads the reports and keeps those of finished runs. Returns how many, or -1 after a failure.
static int trials_read(Trial *trials, char *const *paths, int path_count, Arena *arena,
                       Warnings *warnings, Error *error) {
    int count = 0;
    for (int i = 0; i < path_count; i++) {
        if (!trial_read(paths[i], &trials[count], arena, error))
            return -1;
        if (trials[count].unfinished)
            warnings_add(warnings, "%s is left out: an output is %s, not done", paths[i],
                         trials[count].unfinished);
        else
            count++;
    }
    return count;
}

static void study_group(Study *study, Trial *trials, int count) {
    qsort(trials, (size_t)count, sizeof *trials, trial_compare);
    for (int i = 0; i < count; i++) {
        if (i == 0 || trials[i].ranks != trials[i - 1].ranks)
            study->rows[study->row_count++].trials = &trials[i];
        study->rows[study->row_count - 1].trial_count++;
    }
}

bool study_make(Study *study, char *const *paths, int path_count, Arena *arena, Warnings *warnings,
                Error *error) {
    Trial *trials = arena_new(arena, (size_t)path_count, sizeof *trials, error);
    double *values = arena_new(arena, (size_t)path_count, sizeof *values, error);
    study->rows = arena_new(arena, (size_t)path_count, sizeof *study->rows, error);
    int count = trials && values && study->rows
                    ? trials_read(trials, paths, path_count, arena, warnings, error)
                    : -1;
    if (count <= 0)
        return error_refuse(error, "no report is of a finished run; run the study again");
    study_group(study, trials, count);
    const StudyRow *base = study->rows;
    for (StudyRow *row = study->rows; row < study->rows + study->row_count; row++) {
        row_take_medians(row, values);
        row_compare(row, base, study->is_weak);
        for (int i = 0; i < row->trial_count; i++)
            row_check(row, &row->trials[i], &base->trials[base->trial_count / 2], study->is_weak,
                      warnings);
    }
    return true;
}
