// A note is its bytes and a checksum that ties them to the run, so a torn one is simply not found.
#include "io/array/write/internal.h"

#include "io/file/transfer.h"
#include "io/resume/partial_files.h"
#include "io/resume/words.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t note_checksum(const Writer *output, int number, const void *note, size_t size) {
    uint64_t hash = hash_word(hash_word(HASH_START, output->claim.state.run), (uint64_t)number);
    return hash_add(hash_release(hash), note, size);
}

static bool save_note(Writer *output, int number, const void *note, size_t size, Error *error) {
    if (!claim_save(&output->claim, error))
        return false;
    Path path = piece_draft(output->spec.file), final = piece_note(output->spec.file, number);
    char checksum[WORD];
    word_put(checksum, 0, note_checksum(output, number, note, size));
    int file = disk_open(path.text, O_WRONLY | O_CREAT | O_TRUNC, error);
    bool ok = file >= 0 && posix_write(file, note, (int64_t)size, 0, path.text, error) &&
              posix_write(file, checksum, WORD, (int64_t)size, path.text, error) &&
              disk_sync(file, path.text, error);
    return disk_close(file, ok, path.text, error) &&
           (rename(path.text, final.text) == 0 || posix_fail_write(final.text, errno, error));
}

bool writer_save_note(Writer *output, int number, const void *note, size_t size, Error *error) {
    const Ranks *ranks = output->array.ranks;
    output->claim.state.notes = max_i64(output->claim.state.notes, number + 1);
    return ranks_agree(ranks, ranks->rank != 0 || save_note(output, number, note, size, error),
                       error);
}

bool writer_note_size(const Writer *output, int number, size_t *size, Error *error) {
    const Ranks *ranks = output->array.ranks;
    int64_t bytes = 0;
    if (ranks->rank == 0)
        bytes = disk_size(piece_note(output->spec.file, number).text, error) - WORD;
    mpi_check(MPI_Bcast(&bytes, 1, MPI_INT64_T, 0, ranks->comm),
              "looking for an earlier run's results");
    *size = bytes > 0 && bytes <= INT_MAX ? (size_t)bytes : 0;
    return ranks_agree(ranks, error->status == STATUS_DONE, error);
}

static bool load_note(const Writer *output, int number, void *note, size_t size, bool *found,
                      Error *error) {
    Path path = piece_note(output->spec.file, number);
    if (disk_size(path.text, error) != (int64_t)(size + WORD))
        return error->status == STATUS_DONE;
    int file = disk_open(path.text, O_RDONLY, error);
    size_t stored = 0;
    char *bytes = file >= 0 ? disk_load(file, path.text, &stored, error) : NULL;
    *found = bytes && stored == size + WORD &&
             word_get(bytes + size, 0) == note_checksum(output, number, bytes, size);
    if (*found)
        memcpy(note, bytes, size);
    bool ok = disk_close(file, bytes != NULL, path.text, error);
    free(bytes);
    return ok;
}

bool writer_load_note(Writer *output, int number, void *note, size_t size, bool *found,
                      Error *error) {
    const Ranks *ranks = output->array.ranks;
    *found = false;
    if (!ranks_agree(ranks, ranks->rank != 0 || load_note(output, number, note, size, found, error),
                     error))
        return false;
    const char *what = "sharing an earlier run's results";
    mpi_check(MPI_Bcast(found, sizeof *found, MPI_BYTE, 0, ranks->comm), what);
    if (*found)
        mpi_check(MPI_Bcast(note, (int)size, MPI_BYTE, 0, ranks->comm), what);
    return true;
}
