// Describes an array that lies in very many files, as a Zarr array or a folder of slices does. A
// regular grid cuts the array into *cells*, and each cell is one file with one or more chunks.
//
// No list of the files is kept, and none is opened to plan. A worker that needs a cell opens its
// file, has the format say where the chunks lie, and reads them (see cell_file.h). A format fills
// in a FileGrid while it probes, and the functions here are for the main thread.
#pragma once

#include "core/path.h"
#include "io/array/read/catalog.h"
#include "io/array/read/file_index.h"

typedef struct FileGrid {
    // All the files lie in or below this. It is NULL if the format has added every file to the
    // catalog itself, and has set `stored_bytes`. Several cells may then share a file.
    const char *folder;
    int64_t cell[AXES];  // What one file holds. The last cell of an axis may overhang the array.
    bool may_lack_files; // A cell with no file has the fill value. Otherwise it is an error.
    bool owns_folder;    // Nothing else lives in the folder, so any change to it is one of ours.

    // Workers call these three, several at a time, so they must not change the source.

    // The name of a cell's file, relative to the folder if there is one.
    Path (*name)(const Source *source, const Box *cell);

    // Says how an open file holds its cell, in an index from file_index_new(). It must refuse a
    // file that does not suit the array. It is NULL where each file is nothing but one chunk.
    FileIndex *(*index)(const Source *source, const InputFile *file, int descriptor,
                        const Box *cell, Error *error);

    // Only for files whose index has `needs_library`. Fills a view that lies within the cell, and
    // that may have any positive strides.
    bool (*read)(const Source *source, const InputFile *file, int descriptor, const Box *cell,
                 const View *into, Error *error);

    // file_grid_attach() sets the rest.
    uint64_t serial;        // Tells this grid's indices from others in the cache.
    struct timespec opened; // Zero on a network disk, whose clock may differ from this node's.
    IndexCache *indices;
} FileGrid;

// Makes a source read from a copy of `grid`. The source must have all else that a chunked source
// has, but for `stored_bytes` and `staging_bytes`. Its `chunk` and `chain` are those of a typical
// file, and its `file` is one that describes it. Where files are not compressed, `chunk` may stay
// all 1, and the planner then treats them as contiguous.
//
// A bounded sample of a folder's files joins the catalog, and so the fingerprint and the last check
// for changes. The stored size is estimated from that sample too.
bool file_grid_attach(Catalog *catalog, Source *source, const FileGrid *grid, Error *error);

// Cells are numbered in C order. Any thread may call these four.
int64_t file_grid_count(const Source *source);
Box file_grid_cell(const Source *source, int64_t number);
int64_t file_grid_number(const Source *source, const Box *cell);

Path file_grid_path(const Source *source, const Box *cell);

// Whether the existing file or folder at `path` is one of the cells' files, or holds them all.
bool file_grid_uses(const Source *source, const char *path);

// Evicts all the files from this node's page cache.
bool file_grid_drop_cache(const Source *source, Error *error);
