// Adds the chunks of a grid of files (file_grid.h) to a ChunkList, for a device to decode. Only
// their files can say where the chunks lie, so the main thread has the pool's lane for disk reads
// index them, and waits for that. The workers would be busy with earlier blocks.
#pragma once

#include "io/array/read/source.h"

// Adds the chunks behind `into`, or else makes the list unusable.
bool cells_list(ChunkList *list, Source *source, const View *into, Error *error);
