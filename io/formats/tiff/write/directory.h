// The bytes of a TIFF's header and of its directories, each of which describes one page. libtiff
// cannot make these for strips that it has not written itself. They are in this machine's byte
// order, as voxels are. Nothing here touches a file, so any thread may call it.
#pragma once

#include "core/dataset.h"
#include "core/tiff_page.h"
#include "io/resume/records.h"

// The header of a BigTIFF. A classic one is shorter.
enum { TIFF_HEADER_BYTES = 16 };

// Pixels for each unit. A numerator of 0 stands for an unknown density.
typedef struct {
    uint32_t numerator, denominator;
} PixelDensity;

// What all pages of a file have in common.
typedef struct {
    PageShape page;
    int64_t strip_rows; // They divide the height.
    DType type;
    Compression compression;
    bool predictor;
    PixelDensity density_x, density_y;
    bool is_per_centimeter;  // Otherwise the tags name no unit.
    const char *description; // These two go in the first directory. The second may be NULL.
    const char *job_text;
} PageTags;

// One directory, and its place in the file.
typedef struct {
    const PageTags *tags;
    bool is_big, is_first;
    const ChunkPlace *strips; // From the top of the page down.
    int64_t offset, next;     // `next` is 0 in the last.
} DirectorySpec;

// The nearest density that the tags can hold, or an unknown one if the size is 0 or out of their
// range.
PixelDensity density_of_size(double size);

void header_encode(bool is_big, int64_t first_directory, uint8_t header[TIFF_HEADER_BYTES]);

// A directory's size, with the values that follow it. It is even, and does not depend on `strips`,
// `offset` or `next`.
int64_t directory_bytes(const DirectorySpec *directory);

void directory_encode(const DirectorySpec *directory, uint8_t *to);
