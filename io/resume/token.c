#include "io/resume/token.h"

#include "core/random.h"
#include "io/file/disk.h"
#include "io/file/transfer.h"
#include "io/resume/words.h"

#include <fcntl.h>

bool token_create(const char *path, int64_t voxel_bytes, uint64_t *token, Error *error) {
    if (!random_word(token, error))
        return false;
    *token |= 1;
    char word[WORD];
    word_put(word, 0, *token);
    int file = disk_open(path, O_WRONLY | O_CREAT, error);
    bool ok = file >= 0 && posix_write(file, word, WORD, voxel_bytes, path, error);
    return disk_close(file, ok, path, error);
}

bool token_read(const char *path, int64_t voxel_bytes, uint64_t *token, Error *error) {
    *token = 0;
    if (disk_size(path, error) != voxel_bytes + WORD)
        return error->status == STATUS_DONE;
    char word[WORD];
    int file = disk_open(path, O_RDONLY, error);
    bool ok = file >= 0 && posix_read(file, word, WORD, voxel_bytes, path, error);
    if (ok)
        *token = word_get(word, 0);
    return disk_close(file, ok, path, error);
}
