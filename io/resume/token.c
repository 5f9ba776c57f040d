#include "io/resume/token.h"

#include "core/random.h"
#include "io/file/file.h"
#include "io/file/transfer.h"
#include "io/resume/words.h"

#include <fcntl.h>

bool token_create(const char *path, int64_t voxel_bytes, uint64_t *token, Error *error) {
    if (!random_word(token, error))
        return false;
    *token |= 1;
    char word[WORD];
    word_put(word, 0, *token);
    int file = file_open(path, O_WRONLY | O_CREAT, error);
    bool ok = file >= 0 && transfer_write(file, word, WORD, voxel_bytes, path, error);
    return file_close(file, ok, path, error);
}

bool token_read(const char *path, int64_t voxel_bytes, uint64_t *token, Error *error) {
    *token = 0;
    if (file_size(path, error) != voxel_bytes + WORD)
        return error->status == STATUS_DONE;
    char word[WORD];
    int file = file_open(path, O_RDONLY, error);
    bool ok = file >= 0 && transfer_read(file, word, WORD, voxel_bytes, path, error);
    if (ok)
        *token = word_get(word, 0);
    return file_close(file, ok, path, error);
}
