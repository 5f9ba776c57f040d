// Says what one page of a TIFF file holds and how it is stored, and refuses what we could not read
// exactly. A page's strips or tiles are its *chunks*. Any thread may call this.
#pragma once

#include "core/dtype.h"
#include "io/codec/chain.h"
#include "io/formats/tiff/read/library.h"

// The axes of a page, in the order in which it is stored. An RGB page has three planes if it is
// planar, and otherwise three samples.
enum { PAGE_PLANES, PAGE_Y, PAGE_X, PAGE_SAMPLES, PAGE_AXES };

typedef struct {
    int64_t length[PAGE_AXES];
    DType type;
    int bits;                   // Fewer than the type has, where samples are packed.
    int compression, predictor; // By TIFF's numbers.
    bool is_swapped, is_tiled;
    bool needs_library; // Our own codecs cannot decompress it.
    int64_t chunk[PAGE_AXES], chunk_count;
    int64_t stored_bytes;
    // Where the voxels start if they lie in C order with nothing to decode, and otherwise zero.
    int64_t contiguous_at;
} TiffPage;

// The bytes of one chunk in the file. A tile that was never written has none.
typedef struct {
    int64_t offset, size;
} PageChunk;

// Opens the page in libtiff, and describes it. Close the handle whether this succeeds or not.
bool page_open(LibtiffHandle *handle, const TiffInput *input, const TiffDirectory *directory,
               TiffPage *page, Error *error);

// Only describes it.
bool page_read(const TiffInput *input, const TiffDirectory *directory, TiffPage *page,
               Error *error);

// Chunks are numbered in C order. All of them lie within the file.
PageChunk page_chunk(const LibtiffHandle *handle, const TiffPage *page, int64_t number);

// The size of a chunk once it is decompressed, and before it is unpacked. The last strip of a plane
// may be shorter than the others.
int64_t page_chunk_bytes(const TiffPage *page, int64_t number);

// The size of all its voxels in memory.
int64_t page_bytes(const TiffPage *page);

// The codecs that turn a chunk into voxels. Where the page needs libtiff, they are those that
// remain after it. `*swapped` says whether the result is still in the other byte order.
CodecChain page_chain(const TiffPage *page, bool *swapped);

bool pages_agree(const TiffPage *a, const TiffPage *b);

// The name of its type, which is "bool" for single bits.
const char *page_type_name(const TiffPage *page);

// Such as "512 x 512 x 3, uint8".
Text page_text(const TiffPage *page);

// Such as "predictor, lzw", or empty.
Text page_codecs_text(const TiffPage *page);
