// Undoes HDF5's filters on one chunk. It works on bytes alone, on any thread, and trusts none of
// them. A GPU decoder would stand in for chain_decode(): all that it needs is in the arguments.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The numbers are those registered with The HDF Group.
typedef enum {
    FILTER_GZIP = 1,
    FILTER_SHUFFLE = 2,
    FILTER_FLETCHER32 = 3,
    FILTER_LZF = 32000,
    FILTER_BLOSC = 32001,
    FILTER_LZ4 = 32004,
    FILTER_BITSHUFFLE = 32008,
    FILTER_ZSTD = 32015
} FilterId;

enum { FILTER_PARAMETERS = 8, CHAIN_FILTERS = 6 };

typedef struct {
    int id;
    unsigned parameter[FILTER_PARAMETERS]; // Zero where the file gives none.
} Filter;

// In the order of writing.
typedef struct {
    Filter filter[CHAIN_FILTERS];
    int count;
    size_t chunk_bytes;
} CodecChain;

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

// Room for a result. A decoder lowers `size` to what it wrote.
typedef struct {
    uint8_t *data;
    size_t size;
} Room;

// NULL when all is well; otherwise what is wrong with the bytes, or FAULT_NO_MEMORY.
typedef const char *Fault;
extern const char FAULT_NO_MEMORY[];

bool chain_is_built_in(const CodecChain *chain);

size_t chain_scratch_bytes(const CodecChain *chain);

// The most that the decoders allocate for themselves while they work on one chunk.
size_t chain_decoder_bytes(const CodecChain *chain);

// Bit i of `skipped` is set where filter i was not applied. The chunk is decoded into `target`, or
// where that is NULL into whichever of `stored` and `scratch` costs least; `*voxels` says where.
Fault chain_decode(const CodecChain *chain, uint32_t skipped, Bytes stored, uint8_t *scratch,
                   uint8_t *target, const uint8_t **voxels);

// One filter, other than the checksum.
Fault filter_decode(const Filter *filter, Bytes in, Room *out);

// The same as chain_decoder_bytes(), for one filter.
size_t filter_decoder_bytes(const Filter *filter, size_t chunk_bytes);

// The room that a stream of any filter but HDF5's own claims to need; 0 if it names none.
size_t filter_claimed_size(const Filter *filter, Bytes in);
