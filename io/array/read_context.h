// What all the readers of one context share: the way to tell an input's format, the user's wish
// about locked inputs, and bounded caches of open files and of their indices. Whoever owns the
// context makes one, and passes it to every call that reads. It is for the main thread, and no call
// is collective.
#pragma once

#include "io/array/format.h"
#include "io/file/open_files.h"

// Says which format the file or folder at `path` has, or gives NULL after a failure. The
// registry in io/formats provides one.
typedef const Format *(*FormatFinder)(const char *path, Error *error);

typedef struct ReadContext {
    FormatFinder find_format;
    // If this is set, an input that another program has open for writing is refused. Otherwise it
    // is read as it is.
    bool heeds_locks;
    OpenFiles open_files;
    struct IndexCache *indices; // See read/file_index.h.
    // Set only while several ranks open the same inputs. See findings.h.
    struct Findings *findings;
} ReadContext;

ReadContext *read_context_new(FormatFinder find_format, bool heeds_locks, Error *error);

// Close its readers first. Accepts NULL.
void read_context_free(ReadContext *context);

// Fails if a file changed while any reader was reading it. Call it once a group of reads has
// finished, before their voxels are trusted.
bool read_context_check_files(ReadContext *context, Error *error);
