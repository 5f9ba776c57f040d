// The writer, for the files that implement io/array/writer.h.
#pragma once

#include "io/array/write/allocator.h"
#include "io/array/write/appender.h"
#include "io/array/write/single.h"
#include "io/formats/hdf5/write/collective.h"
#include "io/resume/claim.h"

struct Writer {
    Array array;
    Resumed resumed;
    Box *resumed_boxes;
    int64_t recorded_voxels; // By this rank, in this run.
    bool is_writing;         // On all ranks: what is recorded can still be synced and journalled.
    Journal *journal;        // NULL where nothing is journalled.
    Allocator allocator;

    // Of the output only.
    WriterSpec spec;
    Warnings *warnings;
    Claim claim;
    Appender appender;
    Collective collective;
};

// For the first rank. Takes up what earlier runs stored of an array, or else creates its file, and
// sets its method, offset and resumed boxes. `output` may be `writer` itself.
bool writer_prepare(Writer *writer, Writer *output, Error *error);
