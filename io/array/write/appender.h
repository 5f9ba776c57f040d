// Places encoded chunks: appends each batch to the array's file as it comes, and journals where its
// chunks went. For an array in many files, it hands the batch to spread/put.h. It does not matter
// who encoded the batch, or in what order batches come.
//
// Whoever encodes a block opens an appender for it on the main thread. Any threads may then put
// batches at once, through the format's put(). No call is collective.
#pragma once

#include "io/array/write/partial_array.h"
#include "io/file/mapping.h"

typedef struct Appender {
    const PartialArray *array;
    TaskGroup *group; // The stored bytes are accounted to it.
    Mapping *mapping; // Of the part of the file that the block's chunks are likely to go to.
} Appender;

bool appender_open(Appender *appender, const PartialArray *array, TaskGroup *group, Error *error);

// The batch's memory is free again when this returns.
bool appender_put(Appender *appender, const EncodedBatch *batch, Error *error);

// From any thread, after the last put.
void appender_close(Appender *appender);
