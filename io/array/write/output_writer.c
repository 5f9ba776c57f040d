#include "io/array/output_writer.h"

#include "core/memory.h"
#include "io/array/format_writing.h"
#include "io/array/write/single.h"

#include <stdlib.h>

struct OutputWriter {
    Writer *array;
};

bool output_writer_check_metadata(const Format *format, const MetadataSpec *metadata,
                                  Error *error) {
    return format->writing->check_metadata(metadata, error);
}

bool output_writer_was_begun(const char *file) {
    return writer_has_pieces(file);
}

OutputWriter *output_writer_open(const OutputSpec *spec, const Ranks *ranks, const Workers *workers,
                                 Warnings *warnings, Error *error) {
    const ArraySpec *array = spec->arrays;
    WriterSpec single = {spec->file,           array->dataset,        array->shape,
                         array->type,          array->storage,        spec->io,
                         spec->hints,          spec->hint_count,      spec->overwrite,
                         spec->scratch_folder, spec->job_fingerprint, spec->input_fingerprint,
                         array->metadata};
    OutputWriter *output = memory_new(1, sizeof *output, error);
    if (ranks_agree(ranks, output != NULL, error) &&
        (output->array = writer_open(&single, ranks, workers, warnings, error)))
        return output;
    free(output);
    return NULL;
}

Writer *output_writer_array(OutputWriter *output, int index) {
    return index == 0 ? output->array : NULL;
}

Writer *output_writer_open_scratch(OutputWriter *output, const Format *format, int number,
                                   const Shape *shape, DType type, Error *error) {
    (void)format;
    return writer_open_scratch(output->array, number, shape, type, error);
}

bool output_writer_note_size(const OutputWriter *output, int number, size_t *size, Error *error) {
    return writer_note_size(output->array, number, size, error);
}

bool output_writer_save_note(OutputWriter *output, int number, const void *note, size_t size,
                             Error *error) {
    return writer_save_note(output->array, number, note, size, error);
}

bool output_writer_load_note(OutputWriter *output, int number, void *note, size_t size, bool *found,
                             Error *error) {
    return writer_load_note(output->array, number, note, size, found, error);
}

bool output_writer_commit(OutputWriter *output, const Losses *losses, int64_t *bytes_read,
                          int64_t *bytes_written, Error *error) {
    return writer_commit(output->array, losses, bytes_read, bytes_written, error);
}

void output_writer_close(OutputWriter *output) {
    if (output)
        writer_close(output->array);
    free(output);
}
