// What a format provides so that its files can be read. A format only says what an array is and
// where its bytes lie. The code in io/array/read does the rest for all formats: it joins datasets,
// keeps files open, and fetches and decodes chunks on the workers within the memory budget.
//
// To add a format, fill in this table in a folder under io/formats, and name the format in
// io/formats/registry.c. All of these are called on the main thread, and none is collective.
#pragma once

#include "core/names.h"
#include "io/array/read/chunk_batch.h"
#include "io/array/read/source.h"

struct Catalog;        // See read/catalog.h.
struct FileHead;       // See io/file/peek.h.
struct Listing;        // See listing.h.
struct CompositePiece; // See read/composite.h.

typedef struct FormatReading {
    // These six are about a whole file. A format that is not in the registry's list of inputs
    // needs only `resolve`.

    // Whether the file or folder has this format. A failure to find out sets the error.
    bool (*recognises)(const struct FileHead *head, Error *error);

    // Lists the file's datasets, for `volproc info`.
    bool (*list)(const char *path, struct Listing *listing, Error *error);

    // The full name of `dataset`, or of the file's default dataset where that is NULL.
    const char *(*resolve)(const char *path, const char *dataset, Arena *arena, Error *error);

    // Adds the datasets that a pattern with wildcards matches, in natural order, and refuses if
    // there are none.
    bool (*match)(const char *path, const char *pattern, Names *matches, Arena *arena,
                  Error *error);

    // Whether `match` would find anything for a name or a pattern, be it only a broken link. A
    // failure to find out sets the error. It is NULL where `resolve` refuses all that is absent.
    bool (*holds)(const char *path, const char *pattern, Error *error);

    // As provenance_read_job() in reader.h. It is NULL if the format stores no job.
    const char *(*read_job)(const char *path, const char *dataset, Arena *arena, Error *error);

    // While this is on, the file that was opened last may stay open for the next call, as long as
    // it does not change. It is NULL where opening costs little.
    void (*reuse_openings)(bool is_wanted);

    // Fills in a source that has only its names, and adds the files behind it to the catalog. It
    // refuses what could not be read in full. The kind of source that it chooses decides which of
    // the functions below are needed; the others may be NULL.
    bool (*probe)(struct Catalog *catalog, Source *source, Error *error);

    // As `probe`, for a stack of `files` that each hold one dataset. A format provides it if it can
    // describe the stack without opening every file. Otherwise it is NULL, and they are joined.
    bool (*probe_stack)(struct Catalog *catalog, Source *source, const Names *files, Error *error);

    // Only the first rank opens a file to probe it, and the others take its findings (findings.h).
    bool shares_findings;

    // For SOURCE_CHUNKED. Says where each chunk of the batch lies, given its number. It reads no
    // voxels. The source's own file is open.
    bool (*locate)(Source *source, ChunkBatch *batch, Error *error);

    // For SOURCE_LIBRARY and CHUNK_LIBRARY. Fills a dense view through the format's own library,
    // and has finished when it returns. The source's own file is open.
    bool (*read)(Source *source, const View *into, Error *error);

    // For a SOURCE_COMPOSITE with irregular pieces. Reads the part of such a piece that lies in the
    // view, leaves the view's other voxels alone, and has finished when it returns.
    bool (*read_piece)(const struct CompositePiece *piece, const View *into, const ReadCall *call,
                       Error *error);

    // Releases what `probe` kept in the source's `format_state`, also after it has failed.
    void (*release)(Source *source);
} FormatReading;
