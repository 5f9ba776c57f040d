// Finds how large a chunk that another coder has encoded would be if the cores had encoded it. The
// workers call this on samples of what a GPU makes, but any thread may.
#pragma once

#include "io/codec/codec.h"
#include "io/codec/encoder.h"

// The encoding must compress. `workspace` must have the encoder_workspace_bytes() for one chunk,
// and `file` is for messages. Gives 0 after a failure, as when the stream cannot be decoded.
int64_t recoded_size(const Encoding *encoding, Bytes stream, void *workspace, const char *file,
                     Error *error);
