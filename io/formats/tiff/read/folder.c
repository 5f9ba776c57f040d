#include "io/formats/tiff/read/folder.h"

#include "core/path.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_tiff_name(const char *name) {
    return name[0] != '.' && (path_has_ending(name, ".tif") || path_has_ending(name, ".tiff"));
}

// It is NULL at the end of the folder, where errno is zero, and after a failure.
static const char *next_slice(DIR *folder) {
    const struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(folder);
    } while (entry && (entry->d_type == DT_DIR || !is_tiff_name(entry->d_name)));
    return entry ? entry->d_name : NULL;
}

static bool refuse_listing(const char *folder, Error *error) {
    return error_refuse(error, "cannot list the folder '%s': %s", folder, strerror(errno));
}

bool folder_has_slices(const char *folder, Error *error) {
    DIR *entries = opendir(folder);
    bool has_slices = entries && next_slice(entries);
    if (!has_slices && errno != 0)
        (void)refuse_listing(folder, error);
    if (entries)
        (void)closedir(entries);
    return has_slices;
}

bool folder_list_slices(const char *folder, Names *slices, Arena *arena, Error *error) {
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/", *name;
    DIR *entries = opendir(folder);
    bool ok = true;
    while (ok && entries && (name = next_slice(entries)))
        ok = names_add(slices, path_printf("%s%s%s", folder, slash, name).text, arena, error);
    if (ok && errno != 0)
        ok = refuse_listing(folder, error);
    if (entries)
        (void)closedir(entries);
    names_sort(slices);
    return ok && (slices->count > 0 ||
                  error_refuse(error, "the folder '%s' holds no TIFF files", folder));
}

// How far the number rises from one name to the next, or zero unless they differ in just a number.
static unsigned long long numbering_step(const char *name, const char *next) {
    size_t same = 0;
    while (name[same] && name[same] == next[same])
        same++;
    while (same > 0 && isdigit((unsigned char)name[same - 1]))
        same--;
    if (!isdigit((unsigned char)name[same]) || !isdigit((unsigned char)next[same]))
        return 0;
    char *rest, *next_rest;
    unsigned long long number = strtoull(name + same, &rest, 10);
    unsigned long long step = strtoull(next + same, &next_rest, 10) - number;
    return strcmp(rest, next_rest) == 0 ? step : 0;
}

// Every tenth slice is as regular as every one, so a gap is any step that exceeds the least.
void slices_check_numbering(const Names *slices, Warnings *warnings) {
    const char **name = slices->name;
    unsigned long long least = ULLONG_MAX;
    size_t stray = 0;
    for (size_t i = 1; i < slices->count; i++) {
        unsigned long long step = numbering_step(name[i - 1], name[i]);
        least = step > 0 && step < least ? step : least;
        stray = step == 0 && stray == 0 ? i : stray;
    }
    if (stray > 0)
        warnings_add(warnings,
                     "'%.900s' is stacked after '%.900s', but they are not numbered as one series; "
                     "to choose among the files, use a pattern with join = \"stack\"",
                     name[stray], name[stray - 1]);
    for (size_t i = 1; i < slices->count; i++) {
        if (numbering_step(name[i - 1], name[i]) > least) {
            warnings_add(warnings,
                         "the numbering of the slices has a gap between '%.900s' and '%.900s'",
                         name[i - 1], name[i]);
            break;
        }
    }
}
