#include "io/resume/state.h"

#include "io/file/transfer.h"
#include "io/resume/words.h"

#include <inttypes.h>
#include <stdlib.h>

static const char MAGIC[] = "VPSTATE\n";

// Words, in the order of the file. The folder's bytes follow, then a checksum of all before it.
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

enum { FIXED_BYTES = FIXED_WORDS * WORD, MOST_PIECES = 1 << 24 };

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
    memcpy(state->scratch_folder.text, (const char *)bytes + FIXED_BYTES,
           word_get(bytes, AT_FOLDER_LENGTH));
    return STATE_VALID;
}

bool state_load(int file, const char *path, State *state, StateKind *kind, Error *error) {
    size_t size = 0;
    void *bytes = disk_refresh(path, error) ? disk_load(file, path, &size, error) : NULL;
    if (!bytes)
        return false;
    *kind = state_parse(bytes, size, state);
    free(bytes);
    return true;
}

// One write within one page, which a kill cannot tear.
bool state_save(int file, const char *path, const State *state, Error *error) {
    char bytes[FIXED_BYTES + PATH_MAX + WORD];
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
    return posix_write(file, bytes, (int64_t)(FIXED_BYTES + length + WORD), 0, path, error);
}

uint64_t state_widen_fingerprint(uint64_t input_fingerprint) {
    return hash_word(input_fingerprint, DTYPE_F64);
}

bool state_refuse_format(const char *path, uint64_t format, Error *error) {
    return error_refuse(error,
                        "'%s' is in journal format %" PRIu64 ", and this volproc knows format %d; "
                        "continue with the newer volproc that wrote it, or start again with "
                        "--overwrite",
                        path, format, PIECES_FORMAT);
}
