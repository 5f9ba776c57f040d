#include "core/pattern.h"

#include "core/path.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char ANY_DEPTH[] = "**/", STORE_ENDING[] = ".zarr";

// The search for one pattern's matches.
typedef struct {
    const char *pattern;
    bool takes_files, takes_folders;
    bool marks_folders; // Their names end in a slash.
    Names *matches;
    Arena *arena;
    Error *error;
} Globber;

bool pattern_has_wildcards(const char *text) {
    return strpbrk(text, "*?[") != NULL;
}

bool path_is_pattern(const char *path) {
    return pattern_has_wildcards(path) && access(path, F_OK) != 0;
}

// Tells glob() to fail at a folder that exists but cannot be listed, since it may hold matches.
static int is_unreadable(const char *folder, int code) {
    (void)folder;
    return code != ENOENT && code != ENOTDIR;
}

bool pattern_takes(const char *pattern, bool folders) {
    return path_has_ending(pattern, STORE_ENDING) || path_has_ending(pattern, "/") == folders;
}

// A pattern for `rest` within a folder, whose own name may hold wildcards.
static Path pattern_within(const char *folder, const char *rest) {
    char escaped[2 * sizeof(Path)];
    size_t used = 0;
    for (; *folder && used < sizeof escaped - 2; folder++) {
        if (strchr("*?[\\", *folder))
            escaped[used++] = '\\';
        escaped[used++] = *folder;
    }
    return path_printf("%.*s%s", (int)used, escaped, rest);
}

static bool add_globbed(const Globber *search, const char *pattern) {
    glob_t found = {0};
    int code = glob(pattern, GLOB_MARK | GLOB_NOSORT, is_unreadable, &found);
    bool ok = code == 0 || code == GLOB_NOMATCH ||
              error_refuse(search->error, "cannot list the matches of '%s': %s", search->pattern,
                           strerror(errno));
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (path_has_ending(path, "/") ? search->takes_folders : search->takes_files)
            ok = names_add(search->matches, search->marks_folders ? path : path_trimmed(path).text,
                           search->arena, search->error);
    }
    globfree(&found);
    return ok;
}

static bool starts_at_any_depth(const char *pattern) {
    return strncmp(pattern, ANY_DEPTH, strlen(ANY_DEPTH)) == 0;
}

// ** goes no deeper than a link, which could lead in a circle, or than a store, which may have a
// million folders.
static bool ends_descent(const char *folder) {
    Path name = path_trimmed(folder);
    struct stat status;
    return path_has_ending(name.text, STORE_ENDING) || lstat(name.text, &status) != 0 ||
           S_ISLNK(status.st_mode);
}

// A user's own folder may end in .partial too, but it has no run's state beside it.
static bool is_unfinished_output(const char *folder) {
    return path_has_ending(folder, ".partial/") &&
           access(path_printf("%s.state", path_trimmed(folder).text).text, F_OK) == 0;
}

static bool add_matches(const Globber *search, const char *folder, const char *pattern);

// Adds the matches of `rest` in `folder`, and in all folders below it.
static bool add_at_any_depth(const Globber *search, const char *folder, const char *rest) {
    Names below = {0};
    Globber lister = {search->pattern, false, true, true, &below, search->arena, search->error};
    bool ok = add_matches(search, folder, rest) &&
              add_globbed(&lister, pattern_within(folder, "*/").text);
    for (size_t i = 0; ok && i < below.count; i++)
        if (!is_unfinished_output(below.name[i]))
            ok = ends_descent(below.name[i]) ? add_matches(search, below.name[i], rest)
                                             : add_at_any_depth(search, below.name[i], rest);
    free(below.name);
    return ok;
}

// `folder` is a name, not a pattern. It is empty or ends in a slash.
static bool add_matches(const Globber *search, const char *folder, const char *pattern) {
    const char *stars = pattern;
    while (*stars && !starts_at_any_depth(stars))
        stars = path_next_part(stars);
    if (!*stars)
        return add_globbed(search, pattern_within(folder, pattern).text);
    if (stars == pattern)
        return add_at_any_depth(search, folder, path_next_part(stars));
    Names tops = {0};
    Globber lister = {search->pattern, false, true, true, &tops, search->arena, search->error};
    bool ok =
        add_matches(&lister, folder, path_printf("%.*s", (int)(stars - pattern), pattern).text);
    for (size_t i = 0; ok && i < tops.count; i++)
        ok = add_at_any_depth(search, tops.name[i], path_next_part(stars));
    free(tops.name);
    return ok;
}

static bool list_sorted(const Globber *search) {
    bool ok = add_matches(search, "", search->pattern);
    names_sort_distinct(search->matches); // With ** twice, a file can match in two ways.
    return ok;
}

bool pattern_list(const char *pattern, Names *matches, Arena *arena, Error *error) {
    return list_sorted(&(Globber){pattern, pattern_takes(pattern, false),
                                  pattern_takes(pattern, true), false, matches, arena, error});
}

bool pattern_list_folders(const char *pattern, Names *folders, Arena *arena, Error *error) {
    bool is_all_stars = true; // Then the working directory matches, which glob() has no name for.
    for (const char *part = pattern; *part; part = path_next_part(part))
        is_all_stars = is_all_stars && starts_at_any_depth(part);
    return (!is_all_stars || names_add(folders, "", arena, error)) &&
           list_sorted(&(Globber){pattern, false, true, true, folders, arena, error});
}

static bool part_fits(const char *pattern, const char *path) {
    return fnmatch(path_printf("%.*s", (int)strcspn(pattern, "/"), pattern).text,
                   path_printf("%.*s", (int)strcspn(path, "/"), path).text, FNM_PERIOD) == 0;
}

// With `leaves_rest`, some of the pattern must be left over when the path ends.
static bool parts_fit(const char *pattern, const char *path, bool leaves_rest) {
    if (!*path && (leaves_rest || !starts_at_any_depth(pattern)))
        return (*pattern != '\0') == leaves_rest;
    if (starts_at_any_depth(pattern) && parts_fit(path_next_part(pattern), path, leaves_rest))
        return true;
    return *path && *pattern && part_fits(pattern, path) &&
           parts_fit(starts_at_any_depth(pattern) ? pattern : path_next_part(pattern),
                     path_next_part(path), leaves_rest);
}

bool pattern_fits(const char *pattern, const char *path) {
    return parts_fit(pattern, path, false);
}

bool pattern_enters(const char *pattern, const char *folder) {
    return parts_fit(pattern, folder, true);
}

bool pattern_refuse_unmatched(const char *pattern, Error *error) {
    return error_refuse(error, "no file matches '%s'; paths start at the working directory%s",
                        pattern,
                        path_has_ending(pattern, "*")
                            ? ", and a pattern matches folders only if it ends in / or .zarr"
                            : "");
}

bool pattern_match_files(const char *pattern, Names *matches, Arena *arena, Error *error) {
    if (!path_is_pattern(pattern))
        return names_add(matches, pattern, arena, error);
    Names found = {0};
    bool ok = pattern_list(pattern, &found, arena, error) &&
              (found.count > 0 || pattern_refuse_unmatched(pattern, error));
    for (size_t i = 0; ok && i < found.count; i++)
        ok = names_add(matches, found.name[i], arena, error);
    free(found.name);
    return ok;
}
