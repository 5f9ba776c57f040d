#include "io/array/read/join.h"

#include "core/path.h"
#include "core/pattern.h"
#include "io/array/findings.h"
#include "io/array/format_reading.h"
#include "io/array/read/composite.h"
#include "io/array/read/join_axes.h"
#include "io/array/read/mosaic/place.h"
#include "io/resume/partial_files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Catalog *catalog;
    Join join;
    Source *whole;
    const Source *first;
    int axis; // The one along which the members follow each other. A mosaic has its first.
    Member *last;
    const Meaning *reported; // The attributes in which members are known to differ.
    bool has_reported_sign, has_reported_fill;
} Joiner;

static bool begin(Joiner *joiner, const Source *first, Error *error) {
    Source *whole = joiner->whole;
    joiner->first = first;
    whole->path = whole->path ? whole->path : first->path;
    whole->dataset = first->dataset;
    whole->type = first->type;
    whole->has_other_sign = first->has_other_sign;
    whole->label = first->label;
    whole->shape = first->shape;
    whole->shape.rank += joiner->join == JOIN_STACK;
    if (whole->shape.rank > AXES)
        return error_refuse(error, "a stack of '%s' in '%s' would have more than %d axes",
                            first->dataset, first->path, AXES);
    if (whole->shape.rank == 0 && joiner->join == JOIN_CONCATENATE)
        return error_refuse(error, "'%s' in '%s' has no axis to concatenate; use join = \"stack\"",
                            first->dataset, first->path);
    joiner->axis = (int)min_i64(LAST_AXIS, AXES - whole->shape.rank);
    whole->shape.length[joiner->axis] = 0;
    if (joiner->join == JOIN_MOSAIC)
        return true;
    memcpy(whole->padding, first->padding, sizeof whole->padding);
    whole->padding[joiner->axis] = 0;
    return composite_begin(whole, error);
}

static bool lengths_may_differ(const Joiner *joiner, int axis) {
    return joiner->join == JOIN_MOSAIC ? axis >= AXES - joiner->whole->placed->placing.columns
                                       : axis == joiner->axis;
}

static const char *find_disagreement(const Joiner *joiner, const Source *member) {
    const Source *first = joiner->first;
    bool same_shape = member->shape.rank == first->shape.rank;
    for (int axis = 0; axis < AXES; axis++)
        same_shape &= lengths_may_differ(joiner, axis) ||
                      member->shape.length[axis] == first->shape.length[axis];
    if (!same_shape)
        return "shape";
    if (member->type != first->type)
        return "type";
    return member->label != first->label || member->label_hash != first->label_hash ? "labels"
                                                                                    : NULL;
}

static void warn_of_difference(const Joiner *joiner, const Source *member, const char *what) {
    warnings_add(joiner->catalog->warnings,
                 "%s of %s in '%s' is not that of the join's first member, but their voxels are "
                 "joined as they are stored",
                 what, member->dataset, member->path);
}

// Each kind of difference is reported once, for the first member that has it.
static bool compare_meanings(Joiner *joiner, const Source *member, Error *error) {
    const Source *first = joiner->first;
    if (member->has_other_sign != first->has_other_sign && !joiner->has_reported_sign) {
        warn_of_difference(joiner, member, "the meaning of the sign bit");
        joiner->has_reported_sign = true;
    }
    if (memcmp(member->fill, first->fill, sizeof first->fill) != 0 && !joiner->has_reported_fill) {
        warn_of_difference(joiner, member, "the fill value");
        joiner->has_reported_fill = true;
    }
    const char *name;
    while ((name = meanings_next_difference(first->meanings, member->meanings, &joiner->reported,
                                            &joiner->catalog->arena, error)))
        warn_of_difference(joiner, member, path_printf("attribute '%s'", name).text);
    return error->status == STATUS_DONE;
}

static bool list_member(Joiner *joiner, const Source *source, Error *error) {
    Member *member = arena_new(&joiner->catalog->arena, 1, sizeof *member, error);
    if (!member)
        return false;
    *member = (Member){source->path, source->dataset, source->shape.length[joiner->axis], NULL};
    *(joiner->last ? &joiner->last->next : &joiner->whole->members) = member;
    joiner->last = member;
    return true;
}

static bool add_piece(Joiner *joiner, Source *member, Error *error) {
    CompositePiece piece = {.source = member};
    for (int axis = 0; axis < AXES; axis++) {
        piece.outer[axis] = piece.inner[axis] = range_dense(0, member->shape.length[axis]);
        piece.inner_axis[axis] = axis;
    }
    int64_t *length = &joiner->whole->shape.length[joiner->axis];
    piece.outer[joiner->axis].start = *length;
    *length += member->shape.length[joiner->axis];
    joiner->whole->padding[joiner->axis] += member->padding[joiner->axis];
    return source_check_size(joiner->whole, error) && (extent_voxels(member->shape.length) == 0 ||
                                                       composite_add(joiner->whole, &piece, error));
}

static bool add_member(Joiner *joiner, const Format *format, const char *file, const char *dataset,
                       Error *error) {
    Source *member = catalog_add_dataset(joiner->catalog, format, file, dataset, error);
    if (member)
        member->is_member = true;
    if (!member || !format->reading->probe(joiner->catalog, member, error) ||
        (!joiner->first && !begin(joiner, member, error)))
        return false;
    const Source *first = joiner->first;
    const char *difference = find_disagreement(joiner, member);
    if (difference)
        return error_refuse(error,
                            "cannot join '%s' in '%s' (%s, %s) to '%s' in '%s' (%s, %s): they "
                            "differ in %s; narrow the pattern",
                            dataset, file, shape_text(&member->shape).text,
                            dtype_name(member->type), first->dataset, first->path,
                            shape_text(&first->shape).text, dtype_name(first->type), difference);
    bool is_tile = joiner->join == JOIN_MOSAIC;
    if (is_tile && !mosaic_add(joiner->whole, member, error))
        return false;
    join_axes_add(joiner->whole, member, joiner->axis, member == first);
    return (is_tile || add_piece(joiner, member, error)) &&
           compare_meanings(joiner, member, error) && list_member(joiner, member, error);
}

// To tell a file's format means to open it, which would undo what a format gains by sharing.
static const Format *format_of_member(const Joiner *joiner, const char *file, Error *error) {
    const Format *usual = joiner->first ? joiner->first->format : NULL;
    if (!usual || !usual->reading->shares_findings)
        return catalog_find_format(joiner->catalog, file, error);
    Findings *findings = joiner->catalog->context->findings;
    if (findings_take(findings, usual->name, file, &(size_t){0}))
        return usual;
    const Format *format = catalog_find_format(joiner->catalog, file, error);
    if (format == usual)
        findings_add(findings, usual->name, file, NULL, 0);
    return format;
}

static bool add_datasets(Joiner *joiner, const Format *format, const char *file,
                         const char *pattern, Error *error) {
    Arena *arena = &joiner->catalog->arena;
    if (!pattern || !pattern_has_wildcards(pattern)) {
        const char *dataset = format->reading->resolve(file, pattern, arena, error);
        return dataset && add_member(joiner, format, file, dataset, error);
    }
    Names datasets = {0};
    bool ok = format->reading->match(file, pattern, &datasets, arena, error);
    for (size_t i = 0; ok && i < datasets.count; i++)
        ok = add_member(joiner, format, file, datasets.name[i], error);
    free(datasets.name);
    return ok;
}

// One opening of the file serves both to find its datasets and to probe them.
static bool add_file(Joiner *joiner, const char *file, const char *pattern, Error *error) {
    const Format *format = format_of_member(joiner, file, error);
    if (!format)
        return false;
    void (*reuse_openings)(bool) = format->reading->reuse_openings;
    if (reuse_openings)
        reuse_openings(true);
    bool ok = add_datasets(joiner, format, file, pattern, error);
    if (reuse_openings)
        reuse_openings(false);
    return ok;
}

// NAME for a path of the form NAME + suffix, and otherwise an empty path.
static Path without_suffix(const char *path, const char *suffix) {
    int length = (int)strlen(path) - (int)strlen(suffix);
    return path_printf("%.*s", length > 0 && strcmp(path + length, suffix) == 0 ? length : 0, path);
}

// A pattern such as `mid/*` also matches the receipt that a batch keeps beside each output.
static bool is_receipt_of_member(const char *file, const Names *files) {
    return names_hold(files, without_suffix(file, ".partial.batch").text);
}

// NAME for a path that is NAME.partial* or lies in such a folder, if a run's state is beside that.
// Otherwise an empty path.
static Path owner_of_piece(const char *path) {
    for (const char *at = path; (at = strstr(at, ".partial")); at++) {
        Path output = path_printf("%.*s", (int)(at - path), path);
        if (access(partial_state(output.text).text, F_OK) == 0)
            return output;
    }
    return (Path){""};
}

// The other files that volproc keeps beside an output show that it is unfinished. To pass over
// them would leave the join short of a member.
static bool check_all_finished(const Names *files, Error *error) {
    for (size_t i = 0; i < files->count; i++) {
        const char *file = files->name[i];
        Path output = without_suffix(file, ".partial.batch");
        if (!output.text[0])
            output = owner_of_piece(file);
        if (output.text[0] && !is_receipt_of_member(file, files))
            return error_refuse(error,
                                "the join matches '%s', left by a run that has not finished '%s'; "
                                "finish that run first, or narrow the pattern",
                                file, output.text);
    }
    return true;
}

static bool add_matches(Names *members, const char *pattern, Arena *arena, Error *error) {
    Names files = {0};
    bool ok =
        pattern_match_files(pattern, &files, arena, error) && check_all_finished(&files, error);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = is_receipt_of_member(files.name[i], &files) ||
             names_add(members, files.name[i], arena, error);
    free(files.name);
    return ok;
}

bool join_stack_files(Catalog *catalog, Source *whole, const Names *files, Error *error) {
    Joiner joiner = {.catalog = catalog, .join = JOIN_STACK, .whole = whole};
    for (size_t i = 0; i < files->count; i++)
        if (!add_member(&joiner, whole->format, files->name[i], whole->dataset, error))
            return false;
    return composite_finish(whole, error);
}

// The format that takes a stack of these files as a whole, or NULL. To tell each file's format
// would mean opening it, so files with the ending of the first are taken to be like it.
static const Format *format_of_stack(const Catalog *catalog, const Names *files, Error *error) {
    const char *ending = strrchr(basename(files->name[0]), '.');
    for (size_t i = 0; i < files->count; i++)
        if (!ending || !path_has_ending(files->name[i], ending))
            return NULL;
    const Format *format = catalog_find_format(catalog, files->name[0], error);
    return format && format->reading->probe_stack ? format : NULL;
}

static Source *open_stack(Catalog *catalog, const Format *format, const Names *files,
                          const char *dataset, Error *error) {
    const char *first = files->name[0];
    dataset = format->reading->resolve(first, dataset, &catalog->arena, error);
    Source *whole = dataset ? catalog_add_dataset(catalog, format, first, dataset, error) : NULL;
    return whole && format->reading->probe_stack(catalog, whole, files, error) ? whole : NULL;
}

static Source *open_members(Catalog *catalog, const DatasetName *name, const Names *files,
                            Error *error) {
    Joiner joiner = {
        .catalog = catalog, .join = name->join, .whole = catalog_add_source(catalog, error)};
    bool is_mosaic = name->join == JOIN_MOSAIC;
    bool ok =
        joiner.whole && (!is_mosaic || mosaic_begin(catalog, joiner.whole, &name->placing, error));
    for (size_t i = 0; ok && i < files->count; i++)
        ok = add_file(&joiner, files->name[i], name->dataset, error);
    ok = ok && (is_mosaic ? mosaic_finish(catalog, joiner.whole, error)
                          : composite_finish(joiner.whole, error));
    return ok ? joiner.whole : NULL;
}

bool join_list_files(const DatasetName *name, Names *files, Arena *arena, Error *error) {
    for (int i = 0; i < dataset_file_count(name); i++)
        if (!add_matches(files, dataset_file(name, i), arena, error))
            return false;
    return true;
}

Source *join_open(Catalog *catalog, const DatasetName *name, Error *error) {
    Names files = {0};
    bool ok = join_list_files(name, &files, &catalog->arena, error);
    bool is_stack = ok && name->join == JOIN_STACK && files.count > 0;
    const Format *format = is_stack ? format_of_stack(catalog, &files, error) : NULL;
    ok = ok && error->status == STATUS_DONE;
    Source *whole = format ? open_stack(catalog, format, &files, name->dataset, error)
                    : ok   ? open_members(catalog, name, &files, error)
                           : NULL;
    free(files.name);
    return whole;
}
