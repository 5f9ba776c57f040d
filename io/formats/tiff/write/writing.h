// Writes an array as one TIFF, or as one OME-TIFF. The general writers store the voxels or the
// strips, and these tables add the outline (outline.h) around them.
#pragma once

#include "io/array/format_writing.h"

extern const FormatWriting tiff_writing, ome_tiff_writing;
