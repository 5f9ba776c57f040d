// The half of a Format that writes: what a format must do so that the writer can do the rest.
//
// The writer locks the output, keeps journals, chooses how ranks share a file, encodes chunks and
// publishes the result. A format only makes the file around an array's voxels:
//
// - A contiguous array gets its whole file from create(), and the writer fills in the voxels.
// - A chunked array gets a *head* from create(), which holds all that comes before the chunks.
//   Encoded chunks are appended through put(), in any order. At the end the writer copies the head
//   in front of them, and finish() adds the index that says where each chunk lies. The head is kept
//   apart so that, after a kill, the last step can simply be done again.
// - A file may hold several arrays, all contiguous or all chunked. They share one head.
// - An array in a folder lies in many files, which the writer makes: see FolderWriting.
//
// io/array/write calls these on the main thread, unless a function says otherwise. Only summarise()
// and the calls in CollectiveWriting are collective.
#pragma once

#include "core/path.h"
#include "core/view.h"
#include "core/warnings.h"
#include "core/workers.h"
#include "io/array/output_spec.h"
#include "io/resume/records.h"
#include "parallel/ranks.h"

// One array of an output, or a scratch array, and the file that it is written to.
typedef struct {
    const OutputSpec *output;
    ArraySpec array;
    int index; // Its place among the output's arrays.
    const Ranks *ranks;
    const Workers *workers;
    Warnings *warnings;
    Path path; // The array's file or folder, while the output is partial.
    // Further files that the format may make, and that the writer removes. Only an output that is
    // one file has them.
    Path head;
    Path link;    // A symbolic link with a short name, for a library that cannot take `path`.
    Path rebuilt; // See rebuild().
} ArrayFile;

// All chunks of an array, once they lie in its file.
typedef struct {
    const ChunkPlace *places; // One for each chunk, in the order of their numbers.
    int64_t count;
    int64_t start, end; // The part of the file that holds all arrays' chunks. It must not change.
} PlacedChunks;

// Writing through a format's own library, with all ranks together, for file systems on which ranks
// cannot safely write by themselves. Each call but suits() is collective, and fails on all ranks or
// on none.
typedef struct {
    // Whether an array that is stored like this should ever be written in this way.
    bool (*suits)(const Storage *storage);
    // Gives a session for the other calls, or NULL. `descriptor` is this rank's own, for the same
    // file, and stays open as long as the session. `bytes` is the file's size.
    void *(*open)(const ArrayFile *file, int descriptor, int64_t bytes, Error *error);
    // `block` is dense, or NULL on a rank that has nothing to write.
    bool (*write)(void *session, const View *block, Error *error);
    // Any rank may have written any other's bytes, so only after this may a rank journal its boxes.
    bool (*sync)(void *session, Error *error);
    // Ends the session, even if it fails. It comes after sync(), so it has little left to do.
    bool (*close)(void *session, Error *error);
} CollectiveWriting;

// One of the many files of an array in a folder.
typedef struct {
    const ArrayFile *array;
    const void *outline; // From open_outline(), or NULL.
    int descriptor;
    const char *path; // For messages.
    // NULL for contiguous voxels. Otherwise it lists the chunks that are stored, numbered in C
    // order within the file, and the file ends with them.
    const PlacedChunks *chunks;
} SpreadFile;

// For a format whose outputs are folders. Each array lies in many files (see Storage.per_file), in
// its array_folder(). A file's *outline* is all of it but its voxels, such as a header or an index.
// Such a format has no create() and no finish(), and syncs nothing.
typedef struct {
    // The path of a file from the array's folder, on any thread. Files are numbered in C order. The
    // writer makes any folders on the way.
    Path (*file_name)(const ArrayFile *array, int64_t number);

    // For each rank. Works out what the array's outlines share, and sets `offset` to where voxels
    // or chunks start in each file, which must be the same in every run. Both are NULL where there
    // is nothing to share and the offset is 0.
    void *(*open_outline)(const ArrayFile *array, int64_t *offset, Error *error);
    void (*close_outline)(void *outline);

    // On any thread. For a shard it comes after all chunks. For contiguous voxels it comes at any
    // time, sets the file's size and leaves the voxels alone. A file of one chunk has no outline.
    bool (*write_outline)(const SpreadFile *file, Error *error);

    // For rank 0. Writes the output's metadata into the folder `root`, over any that is there. The
    // arrays' folders exist. It may be NULL.
    bool (*describe)(const OutputSpec *spec, const char *root, Error *error);

    // For rank 0. Refuses to let --overwrite replace the folder spec->file, unless it holds such an
    // output and nothing else.
    bool (*check_replaceable)(const OutputSpec *spec, Error *error);

    // A chunk whose bits are all zero is not stored, and nor is a shard that has only those.
    bool omits_empty_chunks;
} FolderWriting;

struct Appender; // See io/array/write/appender.h.

typedef struct FormatWriting {
    // Refuses metadata that create() could not carry over. NULL if the format carries none.
    bool (*check_metadata)(const ArraySpec *arrays, int count, Error *error);

    // For rank 0. Creates `path` at its full size, and sets `offsets` to where the contiguous
    // voxels of each array start in it. If chunks are `appended`, it creates `head` instead, and
    // need do nothing else. `file` describes the first array.
    bool (*create)(const ArrayFile *file, bool appended, int64_t *offsets, Error *error);

    // For rank 0. Finds those offsets again, in a file of several arrays that an earlier run made.
    // NULL in a format whose file holds one array.
    bool (*find_offsets)(const ArrayFile *file, int64_t *offsets, Error *error);

    // The next three are NULL in a format that has no chunks.

    // Stores a batch of encoded chunks, on any thread of any rank. A format that keeps chunks just
    // as they were encoded names appender_put() here.
    bool (*put)(struct Appender *appender, const EncodedBatch *batch, Error *error);

    // For rank 0. Adds an array's chunk index to `path`, which is open as `descriptor`, and syncs
    // it. A format that has rebuild() may set `must_rebuild` instead.
    bool (*finish)(const ArrayFile *file, int descriptor, const PlacedChunks *chunks,
                   bool *must_rebuild, Error *error);

    // For rank 0, for each array in turn. Adds its chunks and their index to a fresh file at
    // `rebuilt`, and syncs it. That file then gets the output's name.
    bool (*rebuild)(const ArrayFile *file, int descriptor, const PlacedChunks *chunks,
                    Error *error);

    // Collective, once every voxel of a contiguous array is synced and all nodes see it. Writes and
    // syncs whatever depends on those voxels, such as their statistics. After a kill it is called
    // again. NULL if the format has no such thing.
    bool (*summarise)(const ArrayFile *file, Error *error);

    const FolderWriting *folder;         // NULL if an output is one file.
    const CollectiveWriting *collective; // NULL if the format has no such way.
} FormatWriting;
