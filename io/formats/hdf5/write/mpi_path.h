// Finds a name for an array's file that MPI-IO can take. ROMIO reads whatever comes before a colon
// as the type of the file system, and Open MPI overflows a buffer on a path of about 240 bytes.
//
// Such a path is replaced by /proc/self/fd/FOLDER/LINK, where FOLDER is a descriptor of the
// output's folder and LINK a symbolic link in it. The file's own descriptor would not do, since
// Open MPI makes files of its own beside the name that it is given. For the main thread.
#pragma once

#include "io/array/format_writing.h"

// Starts zeroed.
typedef struct {
    Path path;
    bool holds_folder;
    int folder;
} MpiPath;

// Rank 0 makes the link, so the other ranks must wait for it before they use the path. The array's
// file need not exist yet. The link is removed with the other partial files.
bool mpi_path_open(MpiPath *name, const ArrayFile *file, Error *error);

// After MPI-IO has closed the file. Accepts a name that is not open.
void mpi_path_close(MpiPath *name);
