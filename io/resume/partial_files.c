#include "io/resume/partial_files.h"

#include "io/file/cache.h"
#include "io/file/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

Path partial_data(const char *output) {
    return path_printf("%s.partial", output);
}

Path partial_state(const char *output) {
    return path_printf("%s.partial.state", output);
}

Path partial_head(const char *output) {
    return path_printf("%s.partial.head", output);
}

Path partial_extents(const char *output) {
    return path_printf("%s.partial.extents", output);
}

Path partial_spool(const char *output, int64_t rank) {
    return path_printf("%s.partial.spool.%" PRId64, output, rank);
}

Path partial_rebuilt(const char *output) {
    return path_printf("%s.partial.rebuilt", output);
}

Path partial_arrays(const char *output) {
    return path_printf("%s.partial.arrays", output);
}

Path partial_note(const char *output, int64_t number) {
    return path_printf("%s.partial.note.%" PRId64, output, number);
}

Path partial_draft(const char *output) {
    return path_printf("%s.partial.note.new", output);
}

Path partial_link(const char *output, const State *state) {
    return path_printf("%s/.volproc-%016" PRIx64, path_folder(output).text, state->run);
}

Path partial_older(const char *output, const State *state) {
    return path_printf("%s.older-%016" PRIx64, output, state->run);
}

Path partial_replaced(const char *output, const State *state) {
    return path_printf("%s.partial.old-%016" PRIx64, output, state->run);
}

Path partial_journal(const char *output, int64_t array, int64_t rank) {
    if (array == ARRAY_OUTPUT)
        return path_printf("%s.partial.journal.%" PRId64, output, rank);
    if (partial_is_scratch(array))
        return path_printf("%s.partial.scratch.%" PRId64 ".journal.%" PRId64, output, array, rank);
    return path_printf("%s.partial.array.%" PRId64 ".journal.%" PRId64, output,
                       ARRAY_OUTPUT - array, rank);
}

// The run's number keeps apart outputs of one name that share a scratch folder.
Path partial_scratch(const char *output, const State *state, int64_t number) {
    if (!state->scratch_folder.text[0])
        return path_printf("%s.partial.scratch.%" PRId64, output, number);
    return path_printf("%s/%s.partial.%016" PRIx64 ".scratch.%" PRId64, state->scratch_folder.text,
                       basename(output), state->run, number);
}

bool partial_exists(const char *output) {
    Path state = partial_state(output);
    cache_forget_name(state.text);
    return access(state.text, F_OK) == 0;
}

// A file that cannot be examined counts as holding bytes, so that no work is removed in doubt.
static bool holds_bytes(const char *path) {
    cache_forget_name(path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno != ENOENT;
    bool holds = lseek(file, 0, SEEK_END) != 0;
    (void)close(file); // Only read.
    return holds;
}

bool partial_holds_work(const char *output, const State *state) {
    for (int64_t array = ARRAY_OUTPUT - state->extra_arrays; array < state->scratches; array++)
        for (int64_t rank = 0; rank < state->ranks; rank++)
            if (holds_bytes(partial_journal(output, array, rank).text))
                return true;
    for (int64_t number = 0; number < state->notes; number++)
        if (holds_bytes(partial_note(output, number).text))
            return true;
    return false;
}

static bool remove_each(Path (*piece)(const char *, int64_t), const char *output, int64_t count,
                        Error *error) {
    for (int64_t i = 0; i < count; i++)
        if (!file_remove(piece(output, i).text, error))
            return false;
    return true;
}

static bool remove_journals(const char *output, const State *state, int64_t array, Error *error) {
    for (int64_t rank = 0; rank < state->ranks; rank++)
        if (!file_remove(partial_journal(output, array, rank).text, error))
            return false;
    return true;
}

bool partial_remove_spools(const char *output, const State *state, Error *error) {
    return remove_each(partial_spool, output, state->ranks, error);
}

// A journal is always removed before the bytes that it describes, in case a kill comes in between.
bool partial_remove_scratch_range(const char *output, const State *state, int64_t first,
                                  int64_t end, Error *error) {
    for (int64_t number = first; number < min_i64(end, state->scratches); number++)
        if (!remove_journals(output, state, number, error) ||
            !file_remove(partial_scratch(output, state, number).text, error))
            return false;
    return true;
}

bool partial_remove_scratch(const char *output, const State *state, Error *error) {
    return partial_remove_scratch_range(output, state, 0, state->scratches, error);
}

static bool is_numbered_piece(const char *entry, const char *name) {
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 &&
           fnmatch(".partial+(.@(array|journal|spool|note|scratch).+([0-9]))", entry + length,
                   FNM_EXTMATCH) == 0;
}

bool partial_sweep(const char *output, Error *error) {
    Path folder = path_folder(output);
    DIR *listing = opendir(folder.text);
    if (!listing) // The pieces then stay, but their checksums keep any run from using them.
        return true;
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));)
        if (is_numbered_piece(entry->d_name, basename(output)))
            ok = file_remove(path_printf("%s/%s", folder.text, entry->d_name).text, error);
    (void)closedir(listing); // Only read.
    return ok;
}

// A folder is removed only where the state says that a run made it.
static bool remove_data(const char *output, const State *state, Error *error) {
    if (!state->is_folder)
        return file_remove(partial_rebuilt(output).text, error) &&
               file_remove(partial_data(output).text, error);
    return file_remove_tree(partial_replaced(output, state).text, error) &&
           file_remove_tree(partial_arrays(output).text, error) &&
           file_remove_tree(partial_data(output).text, error);
}

bool partial_remove(const char *output, const State *state, Error *error) {
    for (int64_t i = 0; i <= state->extra_arrays; i++)
        if (!remove_journals(output, state, ARRAY_OUTPUT - i, error))
            return false;
    return partial_remove_scratch(output, state, error) &&
           remove_each(partial_note, output, state->notes, error) &&
           file_remove(partial_draft(output).text, error) &&
           partial_remove_spools(output, state, error) &&
           file_remove(partial_link(output, state).text, error) &&
           file_remove(partial_extents(output).text, error) &&
           file_remove(partial_head(output).text, error) && remove_data(output, state, error);
}
