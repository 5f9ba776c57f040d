// A source is one array that can be read: a stored dataset, a composite of other sources, as a
// stack or a virtual dataset is, or a mosaic. A format describes it once, on the main thread, and
// the rest of this folder reads by that description, which the workers may also look at.
#pragma once

#include "core/dataset.h"
#include "core/view.h"
#include "core/workers.h"
#include "io/array/chunk_list.h"
#include "io/array/format.h"
#include "io/array/read/meanings.h"
#include "io/codec/chain.h"
#include "io/file/open_files.h"
#include "io/file/uncached.h"

typedef enum {
    SOURCE_UNWRITTEN,  // Every voxel has the fill value.
    SOURCE_CONTIGUOUS, // The voxels lie in C order, in `segments`.
    SOURCE_CHUNKED,    // The format locates chunks, and our own codecs decode them.
    SOURCE_FILE_GRID,  // It lies in many files, which only the workers open. See file_grid.h.
    SOURCE_COMPOSITE,  // It is made of pieces of other sources.
    SOURCE_MOSAIC,     // It is blended from other sources, and is never part of one.
    SOURCE_LIBRARY     // Only the format's own library can read it, on the main thread.
} SourceKind;

// A run of bytes in a file. Contiguous voxels may go on in further segments, in any files.
typedef struct Segment {
    const InputFile *file;
    int64_t offset, size;
    const struct Segment *next;
} Segment;

// What route.c last found out about a source's file and the page cache.
typedef struct {
    DiskAlignment alignment; // All zero unless the cache is to be bypassed.
    int64_t bytes_left;      // It looks again once this many more have been read.
} CacheAnswer;

typedef struct Source {
    struct Source *older;       // The source that the catalog made before this one.
    const Format *format;       // NULL for a join.
    const char *path, *dataset; // The names that it is opened by.
    OpenFile open;              // Its own file, in the cache of open files.
    const Member *members;      // Of a join.
    const char *odd_member;     // Of a join. See DatasetInfo.
    bool is_member;             // It is one of the datasets of a join.
    CacheAnswer cache_answer;

    // The format fills in the rest.
    SourceKind kind;
    const InputFile *file; // The file that describes it, behind any links.
    Shape shape;
    int64_t padding[AXES];   // What is stored beyond the shape on each axis, and never read.
    DType type;              // The type in which its voxels arrive.
    bool has_other_sign;     // Their bits mean the type of the other sign (see core/sign.h).
    const Meaning *meanings; // Only a member of a join needs these.
    // As far as the file tells. An image's thickness goes on the axis before its first, where only
    // a stack of such images will find it.
    Axes axes;
    const char *heading; // Of a table.
    LabelKind label;
    uint64_t label_hash;  // A hash of an enum's names and values.
    bool swapped;         // It is stored in the other byte order.
    char fill[8];         // The value of unwritten voxels, in this machine's byte order.
    int64_t chunk[AXES];  // All 1 unless it has chunks.
    bool filtered;        // Its chunks went through codecs.
    bool has_short_edges; // A chunk may end after its last voxel within the array, as strips do.
    // In a transposed chunk, the axes lie in the order of `stored_axis`, with the fastest last.
    bool is_transposed;
    int stored_axis[AXES];
    int64_t stored_bytes;
    int64_t staging_bytes; // Held while one chunk is decoded. See chunked_staging_bytes().
    Segment segments;      // Of a contiguous source.
    CodecChain chain;      // Of a chunked source. If its chunks differ, this is the costliest.
    struct Composite *composite;
    struct PlacedTiles *placed; // Of a mosaic.
    const struct FileGrid *grid;
    void *format_state; // Whatever else the format needs to keep.
} Source;

// One call of reader_start(): who does the work, and the group that its tasks belong to. A call
// of reader_list_chunks() has only the list.
typedef struct {
    Workers workers;
    TaskGroup *group;
    ChunkList *list;
    bool may_bypass_cache; // See reader_bypass_cache().
} ReadCall;

// Refuses a shape whose size in bytes would overflow.
bool source_check_size(const Source *source, Error *error);

// How many bytes the chunk at this box may lack at its end. See `has_short_edges`.
int64_t source_spare_bytes(const Source *source, const Box *chunk);

// Opens the source's own file if it is closed. It stays open until another source's is opened.
bool source_open_file(Source *source, Error *error);

// Fails if the source's own file has changed. Any thread that keeps it open may call this.
bool source_check_unchanged(const Source *source, Error *error);

// Always false. Says that the chunk at `box`, which lies in `file`, has the `problem` (such as "is
// corrupt"), unless the source has changed, which is then the likelier cause.
bool source_fail_chunk(const Source *source, const InputFile *file, const Box *box,
                       const char *problem, const char *cause, Error *error);
