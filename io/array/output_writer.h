// Writes one output, in any format: a file or a folder that holds one or more arrays.
//
// An OutputWriter looks after what the arrays have in common. It locks the output, begins it or
// takes up what an earlier run left, and at the end gives it its name. The voxels themselves go
// through a Writer (writer.h). The arrays are written in turn, and only one is open at a time.
//
// src/execute and src/synth call it, on the main thread. All ranks must make a collective call
// together, and it then fails on all of them or on none.
#pragma once

#include "core/warnings.h"
#include "core/workers.h"
#include "io/array/output_spec.h"
#include "io/array/writer.h"
#include "parallel/ranks.h"

typedef struct OutputWriter OutputWriter;

// Refuses a `copy` or `follow` that writing in this format would refuse. It writes nothing, and
// does not need MPI.
bool output_writer_check_metadata(const Format *format, const ArraySpec *arrays, int count,
                                  Error *error);

// Whether a run has begun an output of this name, and not seen it to the end.
bool output_writer_was_begun(const char *file);

// Collective. Locks the output, then creates its partial form or takes up an earlier run's. Its
// first array is then open.
OutputWriter *output_writer_open(const OutputSpec *spec, const Ranks *ranks, const Workers *workers,
                                 Warnings *warnings, Error *error);

// The writer of the array that is open. It belongs to the output.
Writer *output_writer_array(OutputWriter *output);

// Whether earlier runs stored every voxel of spec->arrays[index], which need not be open.
bool output_writer_was_stored(const OutputWriter *output, int index);

// Collective, with no write in flight and no scratch array open. Saves and closes the open array,
// and opens the next.
bool output_writer_advance(OutputWriter *output, Error *error);

// Collective, once the arrays that used the scratch arrays numbered below `count` are closed.
// Removes those. From here on, every number of a scratch array or a note names a new one.
bool output_writer_renumber(OutputWriter *output, int count, Error *error);

typedef struct {
    const Format *format; // One whose files hold nothing but voxels.
    int number;
    Shape shape;
    DType type;
    // Where one number serves for different voxels in turn, a hash that tells them apart. What was
    // stored under another is dropped. It is 0 for a number that always means the same voxels.
    uint64_t contents;
} ScratchSpec;

// Collective. Opens a contiguous scratch array that belongs to the output. A later run takes it up
// again under the same number, and it is removed when the output is committed or discarded. Close
// it with writer_close() before the output.
Writer *output_writer_open_scratch(OutputWriter *output, const ScratchSpec *scratch, Error *error);

// Collective. Says whether any run has begun the scratch array of this number.
bool output_writer_has_scratch(const OutputWriter *output, int number, bool *found, Error *error);

// A note is a few bytes that a later run of the same job finds again, such as the statistics of a
// finished pass. All three calls are collective, and it is rank 0's bytes that are saved. A note
// replaces the last one of its number whole or not at all. One that is absent has a size of 0.
bool output_writer_note_size(const OutputWriter *output, int number, size_t *size, Error *error);
bool output_writer_save_note(OutputWriter *output, int number, const void *note, size_t size,
                             Error *error);
bool output_writer_load_note(OutputWriter *output, int number, void *note, size_t size, bool *found,
                             Error *error);

// Collective, once every voxel of the last array is recorded. Finishes and syncs the output, gives
// it its name, and removes the partial files. It adds the stored bytes that this rank moved to do
// so. `losses` are the whole output's: they are kept for the next run, in case this one is killed
// just after the rename.
bool output_writer_commit(OutputWriter *output, const Losses *losses, int64_t *bytes_read,
                          int64_t *bytes_written, Error *error);

// For an output that no run could continue. Closing it then removes its pieces.
void output_writer_abandon(OutputWriter *output);

// Collective, with no write in flight. An output that was not committed stays for the next run,
// unless it holds nothing that could be continued. Accepts NULL, if all ranks pass it.
void output_writer_close(OutputWriter *output);
