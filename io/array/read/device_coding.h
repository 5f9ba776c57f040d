// Translates a source's chain of codecs into the terms of a device's decoders
// (kernels/codec/coding.h), which take only the usual orders of codecs. The reader calls this on
// the main thread.
#pragma once

#include "io/array/read/source.h"
#include "kernels/codec/coding.h"

// False if no coding describes the source's chunks that went through this chain.
bool device_coding_of_chain(const Source *source, const CodecChain *chain, ChunkCoding *coding);

// The same for any source. A composite has the coding of its first piece that has one.
bool device_coding_of_source(const Source *source, ChunkCoding *coding);

bool device_codings_are_equal(const ChunkCoding *a, const ChunkCoding *b);
