#include "io/formats/zarr/read/document.h"

#include "core/memory.h"
#include "io/file/file_error.h"
#include "io/file/transfer.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_word_letter(char letter) {
    return isalnum((unsigned char)letter) || letter == '-' || letter == '+' || letter == '.';
}

// The length of a string with its quotes, of a word or number, or else of one character.
static size_t token_length(const char *text, size_t size) {
    size_t length = 1;
    if (*text != '"') {
        while (is_word_letter(*text) && length < size && is_word_letter(text[length]))
            length++;
        return length;
    }
    while (length < size && text[length] != '"')
        length += text[length] == '\\' ? 2 : 1;
    return length < size ? length + 1 : size;
}

static bool token_is(const char *token, size_t length, const char *word) {
    return length == strlen(word) && memcmp(token, word, length) == 0;
}

// An integer of fewer than 19 digits always fits int64.
static bool needs_quotes(const char *token, size_t length) {
    size_t sign = *token == '-', end = sign;
    while (end < length && isdigit((unsigned char)token[end]))
        end++;
    return (end == length && length - sign >= 19) || token_is(token, length, "NaN") ||
           token_is(token + sign, length - sign, "Infinity");
}

// `quoted` has room for twice the size, since no token that gets quotes is shorter than they are.
static size_t add_quotes(const char *text, size_t size, char *quoted) {
    size_t used = 0;
    for (size_t done = 0, length; done < size; done += length) {
        length = token_length(text + done, size - done);
        size_t quotes = needs_quotes(text + done, length);
        memset(quoted + used, '"', length + 2 * quotes);
        memcpy(quoted + used + quotes, text + done, length);
        used += length + 2 * quotes;
    }
    return used;
}

// When an allocation fails, Jansson may drop a character or blame the text, and does not say so.
static _Thread_local bool lacks_memory;

static void *allocate(size_t size) {
    void *memory = malloc(size);
    lacks_memory |= !memory;
    return memory;
}

void document_watch_allocations(void) {
    json_set_alloc_funcs(allocate, free);
}

json_t *document_parse(const char *text, size_t size, const char *path, Error *error) {
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    char *quoted = memory_new(size, 2, error);
    if (!quoted)
        return NULL;
    json_error_t fault;
    lacks_memory = false;
    json_t *document = json_loadb(quoted, add_quotes(text + mark, size - mark, quoted),
                                  JSON_ALLOW_NUL | JSON_DECODE_ANY, &fault);
    free(quoted);
    if (json_is_object(document) && !lacks_memory)
        return document;
    if (lacks_memory)
        error_set(error, STATUS_FAILED, "out of host memory while reading '%s'", path);
    else if (document)
        error_set(error, STATUS_REFUSED, "'%s' is not a JSON object, as Zarr's metadata must be",
                  path);
    else
        error_set(error, STATUS_REFUSED,
                  "'%s' is not valid JSON: %s on line %d; restore it from a good copy", path,
                  fault.text, fault.line);
    json_decref(document);
    return NULL;
}

static bool check_size(int file, const char *path, Error *error) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return error_fail(error, "cannot read '%s': %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_refuse(error, "cannot read '%s': it is not a file", path);
    return status.st_size <= MOST_DOCUMENT_BYTES ||
           error_refuse(error, "'%s' is larger than %s, the limit for Zarr's metadata", path,
                        size_text(MOST_DOCUMENT_BYTES).text);
}

json_t *document_load(const char *path, Error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        error_set(error, file_error_is_absent(errno) ? STATUS_REFUSED : STATUS_FAILED,
                  "cannot open '%s': %s", path, strerror(errno));
        return NULL;
    }
    size_t size = 0;
    char *text = check_size(file, path, error) ? transfer_load(file, path, &size, error) : NULL;
    (void)close(file);
    json_t *document = text ? document_parse(text, size, path, error) : NULL;
    free(text);
    return document;
}

const char *document_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

Text document_quote(const json_t *value) {
    Text quoted = {""};
    if (!value)
        return (Text){"missing"};
    size_t room = sizeof quoted.text - sizeof "...";
    if (json_dumpb(value, quoted.text, room, JSON_ENCODE_ANY | JSON_ENSURE_ASCII) > room)
        memcpy(quoted.text + strlen(quoted.text), "...", sizeof "...");
    return quoted;
}
