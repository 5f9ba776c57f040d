// Reads through a format's own library, which is the fallback for what our codecs cannot decode.
// Such a library fills only dense arrays and may not be safe on other threads, so this works on the
// main thread, in slabs where it must.
#pragma once

#include "io/array/read/source.h"

// How much is read at once into a buffer on the way to a view.
enum { LIBRARY_SLAB_BYTES = 4 << 20 };

// Fills the view, and has finished when it returns.
bool library_read(Source *source, const View *into, const ReadCall *call, Error *error);

// Chooses a tile of whole chunks, so that none is decoded twice when `box` is read a tile at a
// time. Returns the box that the tiles cut up.
Box library_choose_slabs(const Source *source, const Box *box, int64_t tile[AXES]);

// Accounts for a read that started at the time `began`. A library does not say how many stored
// bytes it read, so the voxels' share of the whole is counted.
void library_account(const Source *source, int64_t voxels, double began, const ReadCall *call);
