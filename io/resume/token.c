#include "io/resume/token.h"

#include "io/file/transfer.h"
#include "io/resume/words.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>

bool token_create(Array *array, Error *error) {
    if (getrandom(&array->token, WORD, 0) != WORD)
        return error_fail(error, "cannot draw a random number: %s", strerror(errno));
    array->token |= 1;
    char word[WORD];
    word_put(word, 0, array->token);
    const char *path = array->path.text;
    int file = disk_open(path, O_WRONLY | O_CREAT, error);
    bool ok = file >= 0 && posix_write(file, word, WORD, array_bytes(array), path, error);
    return disk_close(file, ok, path, error);
}

bool token_read(const Array *array, uint64_t *token, Error *error) {
    const char *path = array->path.text;
    *token = 0;
    if (disk_size(path, error) != array_bytes(array) + WORD)
        return error->status == STATUS_DONE;
    char word[WORD];
    int file = disk_open(path, O_RDONLY, error);
    bool ok = file >= 0 && posix_read(file, word, WORD, array_bytes(array), path, error);
    if (ok)
        *token = word_get(word, 0);
    return disk_close(file, ok, path, error);
}
