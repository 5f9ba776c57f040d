// The stream format of each built-in filter.
#include "io/codec/chain.h"
#include "io/codec/shuffle.h"

#include <blosc.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

const char FAULT_NO_MEMORY[] = "out of host memory";
static const char TOO_LONG[] = "it decodes to more bytes than a chunk holds";
static const char CUT_SHORT[] = "its stream is cut short";

enum { BITSHUFFLE_PLAIN = 0, BITSHUFFLE_LZ4 = 2, BITSHUFFLE_ZSTD = 3 };

// Making a decoder's state costs as much as decoding a small chunk, so each thread keeps its own.
static _Thread_local struct libdeflate_decompressor *gzip_state;
static _Thread_local ZSTD_DCtx *zstd_state;
static pthread_key_t exit_key;
static bool has_exit_key;

static void free_states(void *unused) {
    (void)unused;
    libdeflate_free_decompressor(gzip_state);
    (void)ZSTD_freeDCtx(zstd_state);
}

static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, free_states) == 0;
}

static bool free_states_at_thread_exit(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return pthread_once(&once, make_exit_key) == 0 && has_exit_key &&
           pthread_setspecific(exit_key, &once) == 0;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool take_bytes(Bytes *stream, size_t size, Bytes *taken) {
    if (size > stream->size)
        return false;
    *taken = (Bytes){stream->data, size};
    *stream = (Bytes){stream->data + size, stream->size - size};
    return true;
}

static bool take_big_endian(Bytes *stream, size_t width, size_t *number) {
    Bytes digits;
    if (!take_bytes(stream, width, &digits))
        return false;
    *number = 0;
    for (size_t i = 0; i < width; i++)
        *number = *number << 8 | digits.data[i];
    return true;
}

// LZ4 and bitshuffle frame alike: the whole size, the size of a block, then blocks behind their
// stored sizes.
static Fault take_header(Bytes *stream, Room *out, size_t *block_bytes) {
    size_t total;
    if (!take_big_endian(stream, 8, &total) || !take_big_endian(stream, 4, block_bytes))
        return CUT_SHORT;
    if (total > out->size)
        return TOO_LONG;
    out->size = total;
    return NULL;
}

static bool take_block(Bytes *stream, Bytes *block) {
    size_t size;
    return take_big_endian(stream, 4, &size) && take_bytes(stream, size, block);
}

static Fault decode_gzip(Bytes in, Room *out) {
    if (!gzip_state && free_states_at_thread_exit())
        gzip_state = libdeflate_alloc_decompressor();
    if (!gzip_state)
        return FAULT_NO_MEMORY;
    enum libdeflate_result result =
        libdeflate_zlib_decompress(gzip_state, in.data, in.size, out->data, out->size, &out->size);
    return result == LIBDEFLATE_SUCCESS ? NULL : "its gzip stream is invalid";
}

static Fault decode_zstd(Bytes in, Room *out) {
    if (!zstd_state && free_states_at_thread_exit())
        zstd_state = ZSTD_createDCtx();
    if (!zstd_state)
        return FAULT_NO_MEMORY;
    size_t size = ZSTD_decompressDCtx(zstd_state, out->data, out->size, in.data, in.size);
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
        return FAULT_NO_MEMORY;
    if (ZSTD_isError(size))
        return "its zstd stream is invalid";
    out->size = size;
    return NULL;
}

static Fault decode_blosc(Bytes in, Room *out) {
    size_t size;
    if (blosc_cbuffer_validate(in.data, in.size, &size) != 0)
        return "its Blosc header is invalid";
    if (size > out->size)
        return TOO_LONG;
    out->size = size;
    int got = blosc_decompress_ctx(in.data, out->data, size, 1);
    return got >= 0 && (size_t)got == size
               ? NULL
               : "its Blosc stream is invalid, or needs a compressor that this c-blosc lacks";
}

static Fault decode_lz4_block(Bytes in, uint8_t *out, size_t size) {
    bool ok = in.size <= INT_MAX && size <= INT_MAX &&
              LZ4_decompress_safe((const char *)in.data, (char *)out, (int)in.size, (int)size) ==
                  (int)size;
    return ok ? NULL : "its LZ4 stream is invalid";
}

static Fault decode_lz4(Bytes in, Room *out) {
    size_t block_bytes = 0;
    Fault fault = take_header(&in, out, &block_bytes);
    if (!fault && block_bytes == 0)
        return "its LZ4 header is invalid";
    for (size_t done = 0; !fault && done < out->size; done += block_bytes) {
        size_t size = smaller(block_bytes, out->size - done);
        Bytes block;
        if (!take_block(&in, &block))
            return CUT_SHORT;
        if (block.size == size) // Stored as it was, since it would not shrink.
            memcpy(out->data + done, block.data, size);
        else
            fault = decode_lz4_block(block, out->data + done, size);
    }
    return fault;
}

// h5py's own compressor, whose plugin few systems have. A byte under 32 announces that many literal
// bytes and one more. Any other starts the length and distance of a repeat.
static Fault decode_lzf(Bytes in, Room *out) {
    size_t done = 0, control;
    while (take_big_endian(&in, 1, &control)) {
        size_t more = 0, near = 0;
        Bytes literals = {0};
        if (control < 32 ? !take_bytes(&in, control + 1, &literals)
                         : (control >> 5 == 7 && !take_big_endian(&in, 1, &more)) ||
                               !take_big_endian(&in, 1, &near))
            return CUT_SHORT;
        size_t length = literals.data ? literals.size : (control >> 5) + more + 2;
        size_t distance = (control & 31) * 256 + near + 1;
        if (length > out->size - done)
            return TOO_LONG;
        if (!literals.data && distance > done)
            return "its LZF stream is invalid";
        const uint8_t *from = literals.data ? literals.data : out->data + done - distance;
        if (literals.data || distance >= length)
            memcpy(out->data + done, from, length);
        else
            for (size_t i = 0; i < length; i++)
                out->data[done + i] = from[i];
        done += length;
    }
    out->size = done;
    return NULL;
}

static Fault decode_shuffle(size_t width, Bytes in, Room *out) {
    if (width == 0)
        return "its shuffle filter names no element size";
    if (in.size > out->size)
        return TOO_LONG;
    size_t whole = in.size / width * width;
    unshuffle_bytes(in.data, out->data, in.size / width, width);
    memcpy(out->data + whole, in.data + whole, in.size - whole);
    out->size = in.size;
    return NULL;
}

// Gives the next `size` bytes of bit planes: in the stream itself, or decoded into `buffer`.
static Fault take_bit_planes(unsigned codec, Bytes *stream, uint8_t *buffer, size_t size,
                             Bytes *planes) {
    if (codec == BITSHUFFLE_PLAIN)
        return take_bytes(stream, size, planes) ? NULL : CUT_SHORT;
    Bytes block;
    if (!take_block(stream, &block))
        return CUT_SHORT;
    *planes = (Bytes){buffer, size};
    if (codec == BITSHUFFLE_LZ4)
        return decode_lz4_block(block, buffer, size);
    Room room = {buffer, size};
    Fault fault = decode_zstd(block, &room);
    return !fault && room.size != size ? CUT_SHORT : fault;
}

// Elements past the last multiple of 8 are stored as they were.
static Fault decode_bit_blocks(unsigned codec, size_t width, size_t block_bytes, Bytes in,
                               const Room *out) {
    size_t shuffled = out->size - out->size % (8 * width);
    block_bytes = smaller(block_bytes, shuffled);
    uint8_t *buffer = malloc(2 * block_bytes + 1);
    Fault fault = buffer ? NULL : FAULT_NO_MEMORY;
    for (size_t done = 0; !fault && done < shuffled; done += block_bytes) {
        size_t size = smaller(block_bytes, shuffled - done);
        Bytes planes;
        fault = take_bit_planes(codec, &in, buffer, size, &planes);
        if (!fault)
            unshuffle_bits(planes.data, out->data + done, buffer + size, size / width, width);
    }
    free(buffer);
    if (!fault && in.size < out->size - shuffled)
        return CUT_SHORT;
    if (!fault)
        memcpy(out->data + shuffled, in.data, out->size - shuffled);
    return fault;
}

static size_t default_bit_block(size_t width) {
    size_t elements = 8192 / width / 8 * 8;
    return width * (elements < 128 ? 128 : elements);
}

static Fault decode_bitshuffle(const Filter *filter, Bytes in, Room *out) {
    size_t width = filter->parameter[2], block_bytes = width * filter->parameter[3];
    unsigned codec = filter->parameter[4];
    Fault fault = NULL;
    if (codec == BITSHUFFLE_LZ4 || codec == BITSHUFFLE_ZSTD)
        fault = take_header(&in, out, &block_bytes);
    else if (codec != BITSHUFFLE_PLAIN)
        fault = "its bitshuffle filter names an unknown compressor";
    else if (in.size > out->size)
        fault = TOO_LONG;
    else
        out->size = in.size;
    if (fault)
        return fault;
    if (width == 0 || block_bytes % (8 * width) != 0)
        return "its bitshuffle block size is invalid";
    return decode_bit_blocks(codec, width, block_bytes ? block_bytes : default_bit_block(width), in,
                             out);
}

Fault filter_decode(const Filter *filter, Bytes in, Room *out) {
    switch (filter->id) {
    case FILTER_GZIP: return decode_gzip(in, out);
    case FILTER_SHUFFLE: return decode_shuffle(filter->parameter[0], in, out);
    case FILTER_LZF: return decode_lzf(in, out);
    case FILTER_BLOSC: return decode_blosc(in, out);
    case FILTER_LZ4: return decode_lz4(in, out);
    case FILTER_BITSHUFFLE: return decode_bitshuffle(filter, in, out);
    case FILTER_ZSTD: return decode_zstd(in, out);
    default: return "its filter is not built in";
    }
}

// Blosc takes three of its blocks, whose size is known only once a chunk is read. It chooses none
// above 1 MiB, and HDF5's filter lets it choose. The gzip and zstd decoders take only the small
// states that each thread keeps, and LZ4 and LZF take nothing.
size_t filter_decoder_bytes(const Filter *filter, size_t chunk_bytes) {
    enum { BLOSC_LARGEST_BLOCK = 1 << 20 };
    if (filter->id == FILTER_BLOSC)
        return 3 * smaller(chunk_bytes, BLOSC_LARGEST_BLOCK);
    size_t width = filter->parameter[2], block_bytes = width * filter->parameter[3];
    if (filter->id == FILTER_BITSHUFFLE && width > 0)
        return 2 * smaller(chunk_bytes, block_bytes ? block_bytes : default_bit_block(width));
    return 0;
}

size_t filter_claimed_size(const Filter *filter, Bytes in) {
    size_t size = 0;
    if (filter->id == FILTER_ZSTD) {
        unsigned long long claimed = ZSTD_getFrameContentSize(in.data, in.size);
        return claimed < ZSTD_CONTENTSIZE_ERROR ? (size_t)claimed : 0;
    }
    if (filter->id == FILTER_LZF) // The chunk's size, which an earlier filter may have added to.
        return (size_t)filter->parameter[2] + filter->parameter[2] / 8 + 4096;
    if (filter->id == FILTER_BLOSC)
        return blosc_cbuffer_validate(in.data, in.size, &size) == 0 ? size : 0;
    if (filter->id == FILTER_BITSHUFFLE && filter->parameter[4] == BITSHUFFLE_PLAIN)
        return in.size;
    return take_big_endian(&in, 8, &size) ? size : 0;
}
