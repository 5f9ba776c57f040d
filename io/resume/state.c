#include "io/resume/state.h"

#include "io/file/cache.h"
#include "io/file/transfer.h"
#include "io/resume/words.h"

#include <inttypes.h>
#include <stdlib.h>

static const char MAGIC[] = "VPSTATE\n";

// The words of a state, after its magic word. The path of the scratch folder follows them, and then
// a checksum of everything before it.
enum {
    AT_FORMAT = 1,
    AT_RUN,
    AT_JOB,
    AT_INPUT,
    AT_LAYOUT,
    AT_RANKS,
    AT_SCRATCHES,
    AT_NOTES,
    AT_OFFSET,
    AT_BYTES,
    AT_STAMP,
    AT_SATURATED,
    AT_NON_FINITE,
    AT_FOLDER_LENGTH,
    FIXED_WORDS
};

// The words of an appendix, which follows that checksum if the output is a folder or holds several
// arrays. Its own checksum covers the whole state, so the tail of an earlier, longer state is never
// taken for an appendix.
enum { AT_EXTRA_ARRAYS, AT_IS_FOLDER, AT_APPENDIX_CHECKSUM, APPENDIX_WORDS };

enum { FIXED_BYTES = FIXED_WORDS * WORD, APPENDIX_BYTES = APPENDIX_WORDS * WORD };

static uint64_t appendix_checksum(const char *bytes, size_t start) {
    return hash_add(HASH_START, bytes, start + APPENDIX_BYTES - WORD);
}

static void parse_appendix(const char *bytes, size_t size, size_t start, State *state) {
    const char *appendix = bytes + start;
    if (size < start + APPENDIX_BYTES ||
        word_get(appendix, AT_APPENDIX_CHECKSUM) != appendix_checksum(bytes, start) ||
        word_get(appendix, AT_EXTRA_ARRAYS) >= MOST_PIECES)
        return;
    state->extra_arrays = (int64_t)word_get(appendix, AT_EXTRA_ARRAYS);
    state->is_folder = word_get(appendix, AT_IS_FOLDER) != 0;
}

// Gives the size of the whole state.
static size_t add_appendix(char *bytes, size_t start, const State *state) {
    if (state->extra_arrays == 0 && !state->is_folder)
        return start;
    word_put(bytes + start, AT_EXTRA_ARRAYS, (uint64_t)state->extra_arrays);
    word_put(bytes + start, AT_IS_FOLDER, state->is_folder);
    word_put(bytes + start, AT_APPENDIX_CHECKSUM, appendix_checksum(bytes, start));
    return start + APPENDIX_BYTES;
}

static bool is_intact(const char *bytes, size_t size) {
    if (size < FIXED_BYTES + WORD || word_get(bytes, AT_FORMAT) != PIECES_FORMAT)
        return false;
    uint64_t length = word_get(bytes, AT_FOLDER_LENGTH);
    return length < PATH_MAX && FIXED_BYTES + length + WORD <= size &&
           word_get(bytes + FIXED_BYTES + length, 0) ==
               hash_add(HASH_START, bytes, FIXED_BYTES + length) &&
           word_get(bytes, AT_RANKS) < MOST_PIECES && word_get(bytes, AT_SCRATCHES) < MOST_PIECES &&
           word_get(bytes, AT_NOTES) < MOST_PIECES &&
           word_get(bytes, AT_OFFSET) <= word_get(bytes, AT_BYTES) &&
           word_get(bytes, AT_BYTES) <= INT64_MAX;
}

StateKind state_parse(const void *bytes, size_t size, State *state) {
    *state = (State){0};
    if (size == 0)
        return STATE_EMPTY;
    if (size < (size_t)2 * WORD || memcmp(bytes, MAGIC, WORD) != 0)
        return STATE_DAMAGED;
    if (word_get(bytes, AT_FORMAT) > PIECES_FORMAT) {
        state->format = word_get(bytes, AT_FORMAT);
        return STATE_NEWER;
    }
    if (!is_intact(bytes, size))
        return STATE_DAMAGED;
    *state = (State){.format = PIECES_FORMAT,
                     .run = word_get(bytes, AT_RUN),
                     .job = word_get(bytes, AT_JOB),
                     .input = word_get(bytes, AT_INPUT),
                     .layout = word_get(bytes, AT_LAYOUT),
                     .ranks = (int64_t)word_get(bytes, AT_RANKS),
                     .scratches = (int64_t)word_get(bytes, AT_SCRATCHES),
                     .notes = (int64_t)word_get(bytes, AT_NOTES),
                     .offset = (int64_t)word_get(bytes, AT_OFFSET),
                     .bytes = (int64_t)word_get(bytes, AT_BYTES),
                     .stamp = word_get(bytes, AT_STAMP),
                     .losses = {(int64_t)word_get(bytes, AT_SATURATED),
                                (int64_t)word_get(bytes, AT_NON_FINITE)}};
    size_t length = word_get(bytes, AT_FOLDER_LENGTH);
    memcpy(state->scratch_folder.text, (const char *)bytes + FIXED_BYTES, length);
    parse_appendix(bytes, size, FIXED_BYTES + length + WORD, state);
    return STATE_VALID;
}

bool state_load(int file, const char *path, State *state, StateKind *kind, Error *error) {
    size_t size = 0;
    void *bytes = cache_forget_file(path, error) ? transfer_load(file, path, &size, error) : NULL;
    if (!bytes)
        return false;
    *kind = state_parse(bytes, size, state);
    free(bytes);
    return true;
}

// The state is overwritten in place, since it carries the lock. That takes one write within one
// page, which a kill cannot tear.
bool state_save(int file, const char *path, const State *state, Error *error) {
    char bytes[FIXED_BYTES + PATH_MAX + WORD + APPENDIX_BYTES];
    size_t length = strlen(state->scratch_folder.text);
    memcpy(bytes, MAGIC, WORD);
    word_put(bytes, AT_FORMAT, PIECES_FORMAT);
    word_put(bytes, AT_RUN, state->run);
    word_put(bytes, AT_JOB, state->job);
    word_put(bytes, AT_INPUT, state->input);
    word_put(bytes, AT_LAYOUT, state->layout);
    word_put(bytes, AT_RANKS, (uint64_t)state->ranks);
    word_put(bytes, AT_SCRATCHES, (uint64_t)state->scratches);
    word_put(bytes, AT_NOTES, (uint64_t)state->notes);
    word_put(bytes, AT_OFFSET, (uint64_t)state->offset);
    word_put(bytes, AT_BYTES, (uint64_t)state->bytes);
    word_put(bytes, AT_STAMP, state->stamp);
    word_put(bytes, AT_SATURATED, (uint64_t)state->losses.saturated);
    word_put(bytes, AT_NON_FINITE, (uint64_t)state->losses.non_finite);
    word_put(bytes, AT_FOLDER_LENGTH, length);
    memcpy(bytes + FIXED_BYTES, state->scratch_folder.text, length);
    word_put(bytes + FIXED_BYTES + length, 0, hash_add(HASH_START, bytes, FIXED_BYTES + length));
    size_t size = add_appendix(bytes, FIXED_BYTES + length + WORD, state);
    return transfer_write(file, bytes, (int64_t)size, 0, path, error);
}

uint64_t state_correct_fingerprint(uint64_t input_fingerprint) {
    return hash_word(input_fingerprint, DTYPE_F64);
}

bool state_refuse_format(const char *path, uint64_t format, Error *error) {
    return error_refuse(error,
                        "'%s' is in journal format %" PRIu64 ", and this volproc knows format %d; "
                        "continue with the newer volproc that wrote it, or start again with "
                        "--overwrite",
                        path, format, PIECES_FORMAT);
}
