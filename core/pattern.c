#include "core/pattern.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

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

bool pattern_list(const char *pattern, bool wants_folders, Names *matches, Arena *arena,
                  Error *error) {
    glob_t found = {0};
    int code = glob(pattern, GLOB_MARK | GLOB_NOSORT, is_unreadable, &found);
    bool ok = code == 0 || code == GLOB_NOMATCH ||
              error_refuse(error, "cannot list the matches of '%s': %s", pattern, strerror(errno));
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if ((path[strlen(path) - 1] == '/') == wants_folders)
            ok = names_add(matches, path, arena, error);
    }
    globfree(&found);
    names_sort(matches);
    return ok;
}

bool pattern_refuse_unmatched(const char *pattern, Error *error) {
    return error_refuse(error, "no file matches '%s'; paths start at the working directory",
                        pattern);
}

bool pattern_match_files(const char *pattern, Names *matches, Arena *arena, Error *error) {
    if (!path_is_pattern(pattern))
        return names_add(matches, pattern, arena, error);
    return pattern_list(pattern, false, matches, arena, error) &&
           (matches->count > 0 || pattern_refuse_unmatched(pattern, error));
}
