#include "src/batch/file_use.h"

#include "core/path.h"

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

const FileWrite *file_use_find_write_around(const FileUse *file_use, const char *place) {
    Path folder = path_printf("%s", place);
    const FileWrite *write = NULL;
    for (char *slash; !write && (slash = strrchr(folder.text, '/'));) {
        *slash = '\0';
        write = file_use_find_write(file_use, folder.text);
    }
    return write;
}

void file_use_free(FileUse *file_use) {
    free(file_use->outputs);
    free(file_use->writes);
    arena_free(&file_use->arena);
}

const char *file_use_find_unmade(const FileUse *file_use, int64_t number, const bool *is_unmade) {
    const PlannedOutput *reader = &file_use->outputs[number];
    for (int i = 0; i < reader->read_count; i++) {
        for (const Overlap *overlap = reader->reads[i]->overlaps; overlap; overlap = overlap->next)
            if (is_unmade[overlap->write->output_number])
                return overlap->write->path;
    }
    return NULL;
}
