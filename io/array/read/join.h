// Makes one composite or mosaic of the datasets that a join's patterns match, whatever their
// formats. A reader calls this on the main thread, when it is opened.
#pragma once

#include "core/names.h"
#include "io/array/read/catalog.h"

// Adds the files of a join, in order. The caller frees the list.
bool join_list_files(const DatasetName *name, Names *files, Arena *arena, Error *error);

// The source has the names of the join's first member.
Source *join_open(Catalog *catalog, const DatasetName *name, Error *error);

// Makes `whole` a stack of files that have its format and the name of its dataset.
bool join_stack_files(Catalog *catalog, Source *whole, const Names *files, Error *error);
