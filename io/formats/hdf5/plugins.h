// Makes filters known to HDF5 itself, for what is read or written through HDF5's own pipeline. It
// is called on the main thread when the library is started.
#pragma once

#include "core/error.h"

// Registers LZF, Blosc, LZ4, bitshuffle and zstd, which need no plugin then. Those that outputs
// use also encode. Points HDF5 at the folders where this system keeps other filters. Unless it
// `replaces`, it leaves any filter that HDF5 has already, or finds in a plugin.
bool plugins_register(bool replaces, Error *error);
