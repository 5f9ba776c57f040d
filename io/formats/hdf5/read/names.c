#include "io/formats/hdf5/read/names.h"

#include "io/formats/hdf5/opening.h"
#include "io/formats/hdf5/read/listing.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

// One part of a pattern, matched against the links of one group.
typedef struct {
    hid_t file;
    const char *path;
    Names *matches;
    Arena *arena;
    Error *error;
    const char *group;
    const char *part, *rest;
} Matcher;

static bool match_below(Matcher matcher, const char *group, const char *pattern);

// A broken link counts as a match, so that it is refused and does not shorten the join.
static bool match_link(const Matcher *matcher, const char *name) {
    const char *full = arena_printf(matcher->arena, matcher->error, "%s/%s", matcher->group, name);
    if (!full)
        return false;
    hid_t object = H5Oopen(matcher->file, full, H5P_DEFAULT);
    H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    hdf5_release(object);
    if (kind == H5I_BADID || (kind == H5I_DATASET && !*matcher->rest))
        return names_add(matcher->matches, full, matcher->arena, matcher->error);
    return kind != H5I_GROUP || !*matcher->rest || match_below(*matcher, full, matcher->rest);
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group, (void)link;
    const Matcher *matcher = context;
    return fnmatch(matcher->part, name, 0) != 0 || match_link(matcher, name) ? 0 : -1;
}

static bool match_below(Matcher matcher, const char *group, const char *pattern) {
    pattern += strspn(pattern, "/");
    int length = (int)strcspn(pattern, "/");
    matcher.group = group;
    matcher.rest = pattern + length + strspn(pattern + length, "/");
    matcher.part = arena_printf(matcher.arena, matcher.error, "%.*s", length, pattern);
    if (!matcher.part)
        return false;
    hid_t handle = H5Gopen2(matcher.file, *group ? group : "/", H5P_DEFAULT);
    htri_t exact = handle < 0 ? -1 : H5Lexists(handle, matcher.part, H5P_DEFAULT);
    bool ok = exact > 0 ? match_link(&matcher, matcher.part)
                        : exact == 0 && H5Literate(handle, H5_INDEX_NAME, H5_ITER_NATIVE, NULL,
                                                   visit_link, &matcher) >= 0;
    if (!ok)
        error_set(matcher.error, STATUS_REFUSED, "cannot list '%s/' in '%s': %s", group,
                  matcher.path, hdf5_cause().text);
    hdf5_release(handle);
    return ok;
}

const char *dataset_resolve(const char *path, const char *dataset, Arena *arena, Error *error) {
    if (!dataset)
        dataset = dataset_choose(path, arena, error);
    return dataset ? hdf5_normalise(dataset, arena, error) : NULL;
}

static bool list_matches(const char *path, const char *pattern, Names *matches, Arena *arena,
                         Error *error) {
    Matcher matcher = {hdf5_open_to_read(path, error), path, matches, arena, .error = error};
    bool ok = matcher.file >= 0 && match_below(matcher, "", pattern);
    hdf5_release(matcher.file);
    return ok;
}

bool datasets_hold(const char *path, const char *pattern, Error *error) {
    Arena arena = {0};
    Names matches = {0};
    bool is_found = list_matches(path, pattern, &matches, &arena, error) && matches.count > 0;
    free(matches.name);
    arena_free(&arena);
    return is_found;
}

bool datasets_match(const char *path, const char *pattern, Names *matches, Arena *arena,
                    Error *error) {
    bool ok = list_matches(path, pattern, matches, arena, error);
    if (ok && matches->count == 0) {
        ok = error_refuse(error, "no dataset in '%s' matches '%s'", path, pattern);
        datasets_suggest(path, error);
    }
    names_sort(matches);
    return ok;
}
