// Says where boxes of contiguous voxels lie in a file, and writes them there run by run. The
// writers of one contiguous file and of slices share this. Any thread may call it.
#pragma once

#include "core/error.h"
#include "core/view.h"

// A parallel file system wants long writes, so a task that uses pwrite() takes this much.
enum { WRITTEN_TASK_BYTES = 16 << 20 };

typedef struct {
    View voxels;    // The box that the file holds, and its strides there. It has no data.
    int64_t offset; // Of the first voxel.
} FileLayout;

typedef struct {
    int64_t offset, bytes;
} FileRange;

// The bytes from the first voxel of a box with these lengths to the end of its last.
int64_t layout_span(const FileLayout *layout, const int64_t count[AXES]);
FileRange layout_range(const FileLayout *layout, const Box *box);

// The largest tile of `box` that spans at most `bytes` of the file with no gap wider than `gap`.
void layout_choose_stretch(const FileLayout *layout, const Box *box, int64_t bytes, int64_t gap,
                           int64_t tile[AXES]);

// Writes the part `box` of a dense block. `path` is for messages.
bool runs_write(const FileLayout *layout, const View *block, const Box *box, int file,
                const char *path, Error *error);

// For WRITE_LOCKED: makes it safe to write a range, until this descriptor is closed.
bool runs_guard(int file, const FileRange *range, const char *path, Error *error);
