// An array while it is being written: one of an output's own, or a scratch array. This is what all
// parts of the writer need to know of it. The main thread sets it up before any block is written,
// and after that the pool's tasks read it too.
#pragma once

#include "io/array/format_writing.h"
#include "io/array/write/extents.h"
#include "io/array/write/method.h"
#include "io/file/huge_pages.h"
#include "io/file/uncached.h"
#include "io/resume/journal.h"

// What rank 0 finds out or decides as it prepares an array. It then tells the other ranks.
typedef struct {
    WriteMethod method;
    int64_t offset;        // Where in the file the first voxel or chunk is.
    int64_t created_bytes; // The size that the file was created with.
    uint64_t token;        // Of a scratch array: see io/resume/token.h.
    bool is_continued;     // Of a spread array: its files may include some from a killed run.
    bool is_stored;        // Of an output's array: earlier runs stored every voxel.
} ArraySetup;

typedef struct PartialArray {
    ArrayFile file;
    const FormatWriting *format;
    const State *state; // The output's.
    int number;         // See io/resume/partial_files.h.
    uint64_t contents;  // Of a scratch array: see ScratchSpec.
    // What the array's head and spools are named after. Where the output is one file, its name.
    Path stem;
    const struct PartialArray *served; // Of a scratch array: the output's array that is open.
    ArraySetup setup;

    // The file that this rank writes to, which is the array's own or else this rank's spool.
    Path target;
    int descriptor;          // Or -1.
    atomic_llong *end;       // Where in the target the next chunk goes, if chunks are appended.
    Extents *extents;        // In place of `end`, for WRITE_EXTENTS.
    HugePages *huge;         // Or NULL.
    DiskAlignment alignment; // For WRITE_UNCACHED.
    Journal *journal;        // NULL where nothing is journalled.

    // Only for a spread array, whose target is its folder. Either may be NULL.
    void *outline; // The format's: see FolderWriting.
    struct Shards *shards;
} PartialArray;

bool array_is_scratch(const PartialArray *array);

// Whether it lies in many files of a folder: see spread/grid.h.
bool array_is_spread(const PartialArray *array);

// Whether chunks whose bits are all zero are left out.
bool array_omits_zeros(const PartialArray *array);

// Whether ranks on more than one node write it.
bool array_spans_nodes(const PartialArray *array);

// Whether chunks are appended to one file as they come, and indexed at the end.
bool array_appends(const PartialArray *array);

// A hash that tells one shape, type and storage from another. Partial outputs store it.
uint64_t array_layout(const ArraySpec *array);

JournalledArray array_journalled(const PartialArray *array);

// Journals the chunks of a batch that has been written at this place, on any thread.
bool array_journal_batch(const PartialArray *array, const EncodedBatch *batch, int64_t home,
                         int64_t offset, Error *error);
