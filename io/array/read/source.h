// A source is one array that can be read: a stored dataset, or a mosaic of other sources, which is
// what a virtual dataset and a join both are. Its voxels arrive in the type that its user wants.
#pragma once

#include "core/view.h"
#include "io/codec/chain.h"
#include "io/file/input_files.h"
#include "io/formats/hdf5/util.h"
#include "io/workers.h"

typedef enum {
    SOURCE_UNWRITTEN,
    SOURCE_CONTIGUOUS,
    SOURCE_CHUNKED,
    SOURCE_MOSAIC,
    SOURCE_LIBRARY // Left to H5Dread(), on the main thread.
} SourceKind;

// A stretch of external storage.
typedef struct {
    const InputFile *file;
    int64_t offset, size;
} Segment;

typedef struct Source {
    struct Source *older;
    const char *holder, *dataset; // What it is opened by.
    const InputFile *file;        // Where it is, behind any links.
    SourceKind kind;
    Shape shape;
    DType type;
    LabelKind label;
    uint64_t label_hash; // Of an enum's names and values.
    bool swapped;        // Stored in the other byte order.
    char fill[8];
    int64_t chunk[AXES];
    bool filtered;
    int64_t stored_bytes, staging_bytes;

    int64_t offset;             // Contiguous, in `file`.
    const Segment *segments;    // Contiguous, in other files.
    const char *segment_folder; // Where those with relative names were found.

    CodecChain chain;
    bool has_raw_edges; // Filters skip the chunks that overhang the dataset.

    struct Mosaic *mosaic;
    const Member *members; // Of a join.

    // See handles.h.
    int descriptor;
    hid_t handle;
    int64_t users, last_use;
    bool is_unchecked;
} Source;

// One call of reader_start().
typedef struct {
    Workers workers;
    TaskGroup *group;
} Reading;

// An empty source that the catalog owns.
Source *source_new(Catalog *catalog, Error *error);

// Probes a dataset. `parent` is the virtual dataset that it is a source of, if any.
Source *source_open(Catalog *catalog, const char *holder, const char *dataset, const Source *parent,
                    int depth, Error *error);

// Refuses a shape whose size in bytes would overflow.
bool source_check_size(const Source *source, Error *error);

// Closes every source, and frees the catalog's memory.
void catalog_close(Catalog *catalog);

// Each starts to fill a view, which may have any positive strides.
bool source_start(Source *source, const View *into, const Reading *reading, Error *error);
bool fill_start(const Source *source, const View *into, const Reading *reading, Error *error);
bool chunked_start(Source *source, const View *into, const Reading *reading, Error *error);
// The voxels of `stored` lie in C order from `offset`.
bool contiguous_start(Source *source, const Box *stored, int64_t offset, const View *into,
                      const Reading *reading, Error *error);

// Both have finished when they return. The second reads the voxels that `inner` selects in the
// source to where `outer` selects, as far as that is within the view.
bool library_read(Source *source, const View *into, const Reading *reading, Error *error);
bool library_read_selection(Source *source, hid_t inner, hid_t outer, const View *into,
                            const Reading *reading, Error *error);

// What one chunk holds while it is decoded.
int64_t chunked_staging_bytes(const Source *source);

bool view_is_dense(const View *view);
void view_swap_bytes(const View *view);
