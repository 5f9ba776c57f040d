#include "io/resume/notes.h"

#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/file/transfer.h"
#include "io/resume/partial_files.h"
#include "io/resume/words.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t note_checksum(const Claim *claim, int number, const void *note, size_t size) {
    uint64_t hash = hash_word(hash_word(HASH_START, claim->state.run), (uint64_t)number);
    return hash_add(hash_numbering(hash), note, size);
}

static bool save_note(Claim *claim, int number, const void *note, size_t size, Error *error) {
    if (!claim_save(claim, error)) // The state lists the note before it exists.
        return false;
    Path path = partial_draft(claim->spec.output), final = partial_note(claim->spec.output, number);
    char checksum[WORD];
    word_put(checksum, 0, note_checksum(claim, number, note, size));
    int file = file_open(path.text, O_WRONLY | O_CREAT | O_TRUNC, error);
    bool ok = file >= 0 && transfer_write(file, note, (int64_t)size, 0, path.text, error) &&
              transfer_write(file, checksum, WORD, (int64_t)size, path.text, error) &&
              file_sync(file, path.text, error);
    return file_close(file, ok, path.text, error) &&
           (rename(path.text, final.text) == 0 || file_error_write(final.text, errno, error));
}

bool note_save(Claim *claim, const Ranks *ranks, int number, const void *note, size_t size,
               Error *error) {
    claim->state.notes = max_i64(claim->state.notes, number + 1);
    return ranks_agree(ranks, ranks->rank != 0 || save_note(claim, number, note, size, error),
                       error);
}

bool note_size(const Claim *claim, const Ranks *ranks, int number, size_t *size, Error *error) {
    int64_t bytes = 0;
    if (ranks->rank == 0)
        bytes = file_size(partial_note(claim->spec.output, number).text, error) - WORD;
    ranks_broadcast(ranks, &bytes, sizeof bytes, "looking for an earlier run's results");
    *size = bytes > 0 && bytes <= INT_MAX ? (size_t)bytes : 0;
    return ranks_agree(ranks, error->status == STATUS_DONE, error);
}

static bool load_note(const Claim *claim, int number, void *note, size_t size, bool *found,
                      Error *error) {
    Path path = partial_note(claim->spec.output, number);
    if (file_size(path.text, error) != (int64_t)(size + WORD))
        return error->status == STATUS_DONE;
    int file = file_open(path.text, O_RDONLY, error);
    size_t stored = 0;
    char *bytes = file >= 0 ? transfer_load(file, path.text, &stored, error) : NULL;
    *found = bytes && stored == size + WORD &&
             word_get(bytes + size, 0) == note_checksum(claim, number, bytes, size);
    if (*found)
        memcpy(note, bytes, size);
    bool ok = file_close(file, bytes != NULL, path.text, error);
    free(bytes);
    return ok;
}

bool note_load(const Claim *claim, const Ranks *ranks, int number, void *note, size_t size,
               bool *found, Error *error) {
    *found = false;
    if (!ranks_agree(ranks, ranks->rank != 0 || load_note(claim, number, note, size, found, error),
                     error))
        return false;
    const char *what = "sharing an earlier run's results";
    ranks_broadcast(ranks, found, sizeof *found, what);
    if (*found)
        ranks_broadcast(ranks, note, size, what);
    return true;
}
