// Helps a format to look through a folder that --overwrite is to replace, for anything that is no
// part of an older output (see FolderWriting.check_replaceable). It is for rank 0's main thread.
#pragma once

#include "core/error.h"

// A symbolic link is neither a file nor a folder, since no output has one.
typedef enum { ENTRY_FILE, ENTRY_FOLDER, ENTRY_OTHER } EntryKind;

typedef struct {
    const char *name, *path;
    EntryKind kind;
} FolderEntry;

typedef bool (*EntryCheck)(const void *context, const FolderEntry *entry, Error *error);

// Checks each entry of a folder, until one fails. Memory does not grow with their number.
bool older_folder_visit(const char *folder, EntryCheck check, const void *context, Error *error);

// Refuses to replace `output` because of what is at `path`. Always false.
bool older_folder_refuse(const char *output, const char *path, const char *format, Error *error);
