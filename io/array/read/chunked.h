// Reads a chunked source. On the main thread, it has the format locate the chunks of a view in
// batches, and sends each chunk on to the code that can read it.
#pragma once

#include "io/array/read/source.h"

// The staging memory that one chunk holds while it is decoded, by the source's chain.
int64_t chunked_staging_bytes(const Source *source);

// Whether only the wanted part of a stored chunk is read, straight to its place. For any thread.
bool chunked_reads_directly(const Source *source, const CodecChain *chain, const Box *chunk,
                            int64_t stored_bytes);

// Starts to fill the view.
bool chunked_start(Source *source, const View *into, const ReadCall *call, Error *error);
