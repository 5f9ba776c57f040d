// Writes Zarr of version 2 or 3. The general writer makes the files of chunks and shards, and this
// gives it their names, the shards' indices and the metadata.
#pragma once

#include "io/array/format_writing.h"
#include "io/formats/zarr/write/replaceable.h"

// An output that is one array, at the root of its folder.
extern const FormatWriting zarr_writing;

// As in FolderWriting.
Path zarr_file_name(const ArrayFile *array, int64_t number);
bool zarr_write_shard_index(const SpreadFile *shard, Error *error);

// The members of a FolderWriting that all kinds of Zarr output share, which is all but `describe`.
#define ZARR_FILES                                                                                 \
    .file_name = zarr_file_name, .write_outline = zarr_write_shard_index,                          \
    .check_replaceable = zarr_check_replaceable, .omits_empty_chunks = true
