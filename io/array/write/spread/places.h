// Sorts the journalled chunks of a spread array (grid.h) by their files. A run that continues
// checks each file against its chunks, and a commit indexes them. Any thread may call these.
#pragma once

#include "io/array/output_spec.h"
#include "io/resume/records.h"

// Places whose numbers are those of grid_chunk_position(), in rising order. If a kill cut a block
// short, a chunk may have several, of which one in the shard itself comes first.
typedef struct {
    ChunkPlace *places;
    int64_t count;
} SortedPlaces;

// Renumbers and sorts the chunks of `work`, which keeps the memory.
SortedPlaces places_sort(const ArraySpec *array, StoredWork *work);

// Those that belong to the files from `first` up to `end`.
SortedPlaces places_of_files(const ArraySpec *array, const SortedPlaces *all, int64_t first,
                             int64_t end);

// For the places of one file: the end of the last chunk that lies in it and not in a spool, or 0.
int64_t places_end_in_file(const SortedPlaces *places);
