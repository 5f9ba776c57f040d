// An output of one array, which output_writer.c is built on.
#pragma once

#include "io/array/output_writer.h"

// What it points to must outlive the writer.
typedef struct {
    const char *file;
    const char *dataset;
    Shape shape;
    DType type;
    Storage storage;
    IoMode io;
    const char *const *hints; // For MPI-IO: key, value, key, value...
    int hint_count;           // Of pairs.
    bool overwrite;
    const char *scratch_folder; // NULL: beside the output.
    // A partial output is continued only if both are what they were.
    uint64_t job_fingerprint, input_fingerprint;
    const MetadataSpec *metadata; // NULL: none.
} WriterSpec;

Writer *writer_open(const WriterSpec *spec, const Ranks *ranks, const Workers *workers,
                    Warnings *warnings, Error *error);
bool writer_has_pieces(const char *file);
Writer *writer_open_scratch(Writer *output, int number, const Shape *shape, DType type,
                            Error *error);
bool writer_commit(Writer *output, const Losses *losses, int64_t *bytes_read,
                   int64_t *bytes_written, Error *error);
