#include "io/array/write/siblings.h"

#include "io/resume/partial_files.h"

static void name_files(PartialArray *array) {
    ArrayFile *file = &array->file;
    const char *name = file->output->file;
    if (array_is_spread(array)) {
        file->path = array_folder(&file->array, partial_data(name).text);
        array->stem = path_printf("%s/%d", partial_arrays(name).text, file->index);
    } else {
        file->path = partial_data(name);
        file->link = partial_link(name, array->state);
        file->rebuilt = partial_rebuilt(name);
        file->head = partial_head(name);
        array->stem = path_printf("%s", name);
    }
}

PartialArray array_sibling(const PartialArray *array, int index) {
    PartialArray sibling = {.file = array->file,
                            .format = array->format,
                            .state = array->state,
                            .number = ARRAY_OUTPUT - index,
                            .descriptor = -1};
    sibling.file.array = array->file.output->arrays[index];
    sibling.file.index = index;
    name_files(&sibling);
    return sibling;
}

int array_sibling_count(const PartialArray *array) {
    return array->file.output->array_count;
}
