#include "src/batch/file_use.h"

#include <stdlib.h>
#include <string.h>

size_t file_use_first_write_from(const FileUse *file_use, const char *text) {
    size_t low = 0, high = file_use->write_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(file_use->writes[middle].place, text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const FileWrite *file_use_find_write(const FileUse *file_use, const char *place) {
    size_t at = file_use_first_write_from(file_use, place);
    bool is_found = at < file_use->write_count && strcmp(file_use->writes[at].place, place) == 0;
    return is_found ? &file_use->writes[at] : NULL;
}

void file_use_free(FileUse *file_use) {
    free(file_use->outputs);
    free(file_use->writes);
    arena_free(&file_use->arena);
}

const char *file_use_find_unmade(const FileUse *file_use, int64_t number, const bool *is_unmade) {
    const PlannedOutput *reader = &file_use->outputs[number];
    for (int i = 0; i < reader->read_count; i++) {
        const FileRead *read = reader->reads[i];
        for (size_t k = 0; k < read->write_count; k++)
            if (is_unmade[read->writes[k]->output_number])
                return read->writes[k]->path;
    }
    return NULL;
}
