#include "io/codec/codec.h"

#include "core/blosc_format.h"
#include "io/codec/shuffle.h"

#include <blosc.h>
#include <endian.h>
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

// Making a decoder's state costs as much as decoding a small chunk, so each thread keeps its own.
static _Thread_local struct libdeflate_decompressor *zlib_state;
static _Thread_local ZSTD_DCtx *zstd_state;
static pthread_key_t exit_key;
static bool has_exit_key;

static void free_states(void *unused) {
    (void)unused;
    libdeflate_free_decompressor(zlib_state);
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

// The streams of LZ4 and of compressed bitshuffle have one layout: the whole size, the size of a
// block, and then the blocks, each behind its stored size.
static CodecFault take_header(Bytes *stream, OutBytes *out, size_t *block_bytes) {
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

static CodecFault decode_deflate(CodecKind wrapper, Bytes in, OutBytes *out) {
    if (!zlib_state && free_states_at_thread_exit())
        zlib_state = libdeflate_alloc_decompressor();
    if (!zlib_state)
        return FAULT_NO_MEMORY;
    enum libdeflate_result result =
        (wrapper == CODEC_GZIP ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
            zlib_state, in.data, in.size, out->data, out->size, &out->size);
    return result == LIBDEFLATE_SUCCESS ? NULL : "its gzip stream is invalid";
}

static CodecFault decode_zstd(Bytes in, OutBytes *out) {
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

static CodecFault decode_lz4_block(Bytes in, uint8_t *out, size_t size) {
    bool ok = in.size <= INT_MAX && size <= INT_MAX &&
              LZ4_decompress_safe((const char *)in.data, (char *)out, (int)in.size, (int)size) ==
                  (int)size;
    return ok ? NULL : "its LZ4 stream is invalid";
}

static CodecFault decode_lz4(Bytes in, OutBytes *out) {
    size_t block_bytes = 0;
    CodecFault fault = take_header(&in, out, &block_bytes);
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

static CodecFault decode_sized_lz4(Bytes in, OutBytes *out) {
    Bytes header;
    uint32_t size;
    if (!take_bytes(&in, sizeof size, &header))
        return CUT_SHORT;
    memcpy(&size, header.data, sizeof size);
    if (le32toh(size) > out->size)
        return TOO_LONG;
    out->size = le32toh(size);
    return decode_lz4_block(in, out->data, out->size);
}

// LZF is h5py's own compressor, and few systems have its plugin. A control byte under 32 announces
// that many literal bytes and one more. Any other starts the length and distance of a repeat.
static CodecFault decode_lzf(Bytes in, OutBytes *out) {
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

static CodecFault decode_shuffle(size_t width, Bytes in, OutBytes *out) {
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

static size_t blosc_number(Bytes buffer, size_t offset) {
    uint32_t number;
    memcpy(&number, buffer.data + offset, sizeof number);
    return le32toh(number);
}

// Decodes the one zstd frame of a block, whose offset stands at `entry` in the buffer.
static CodecFault decode_blosc_frame(Bytes buffer, size_t entry, OutBytes room) {
    size_t last = buffer.size - BLOSC_NUMBER_BYTES, size = room.size;
    size_t start = entry <= last ? blosc_number(buffer, entry) : buffer.size;
    if (start > last || blosc_number(buffer, start) > last - start)
        return "its Blosc stream is invalid";
    Bytes frame = {buffer.data + start + BLOSC_NUMBER_BYTES, blosc_number(buffer, start)};
    if (frame.size == size) {
        memcpy(room.data, frame.data, size);
        return NULL;
    }
    CodecFault fault = decode_zstd(frame, &room);
    return fault == FAULT_NO_MEMORY || (!fault && room.size == size)
               ? fault
               : "its Blosc stream is invalid";
}

// c-blosc makes a new zstd decoder for each block, which may be as small as 32 KiB. So the usual
// kind of buffer is decoded here, with the thread's own decoder.
static CodecFault decode_blosc_zstd(Bytes in, size_t width, bool is_shuffled, const OutBytes *out) {
    size_t block_bytes = smaller(blosc_number(in, 8), out->size), entry = BLOSC_HEADER_BYTES;
    if (block_bytes == 0)
        return "its Blosc header is invalid";
    uint8_t *planes = is_shuffled ? malloc(block_bytes) : NULL;
    CodecFault fault = is_shuffled && !planes ? FAULT_NO_MEMORY : NULL;
    for (size_t done = 0; !fault && done < out->size; done += block_bytes) {
        OutBytes block = {out->data + done, smaller(block_bytes, out->size - done)};
        fault = decode_blosc_frame(in, entry, planes ? (OutBytes){planes, block.size} : block);
        if (!fault && planes)
            fault = decode_shuffle(width, (Bytes){planes, block.size}, &block);
        entry += BLOSC_NUMBER_BYTES;
    }
    free(planes);
    return fault;
}

static CodecFault decode_blosc(Bytes in, OutBytes *out) {
    size_t size;
    if (blosc_cbuffer_validate(in.data, in.size, &size) != 0)
        return "its Blosc header is invalid";
    if (size > out->size)
        return TOO_LONG;
    out->size = size;
    uint8_t width = in.data[3];
    bool is_shuffled = in.data[2] & BLOSC_IS_SHUFFLED;
    if (size > 0 && width > 0 && blosc_number(in, 0) == blosc_zstd_signature(width, is_shuffled))
        return decode_blosc_zstd(in, width, is_shuffled && width > 1, out);
    int got = blosc_decompress_ctx(in.data, out->data, size, 1);
    return got >= 0 && (size_t)got == size
               ? NULL
               : "its Blosc stream is invalid, or needs a compressor that this c-blosc lacks";
}

// Gives the next `size` bytes of bit planes: in the stream itself, or decoded into `buffer`.
static CodecFault take_bit_planes(CodecKind compressor, Bytes *stream, uint8_t *buffer, size_t size,
                                  Bytes *planes) {
    if (compressor == CODEC_NONE)
        return take_bytes(stream, size, planes) ? NULL : CUT_SHORT;
    Bytes block;
    if (!take_block(stream, &block))
        return CUT_SHORT;
    *planes = (Bytes){buffer, size};
    if (compressor == CODEC_LZ4)
        return decode_lz4_block(block, buffer, size);
    OutBytes room = {buffer, size};
    CodecFault fault = decode_zstd(block, &room);
    return !fault && room.size != size ? CUT_SHORT : fault;
}

// Elements past the last multiple of 8 are stored as they were.
static CodecFault decode_bit_blocks(CodecKind compressor, size_t width, size_t block_bytes,
                                    Bytes in, const OutBytes *out) {
    size_t shuffled = out->size - out->size % (8 * width);
    block_bytes = smaller(block_bytes, shuffled);
    uint8_t *buffer = malloc(2 * block_bytes + 1);
    CodecFault fault = buffer ? NULL : FAULT_NO_MEMORY;
    for (size_t done = 0; !fault && done < shuffled; done += block_bytes) {
        size_t size = smaller(block_bytes, shuffled - done);
        Bytes planes;
        fault = take_bit_planes(compressor, &in, buffer, size, &planes);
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

// The bitshuffle library aims at blocks of 8 KiB, in multiples of 8 elements and of at least 128.
static size_t default_bit_block(size_t width) {
    size_t elements = 8192 / width / 8 * 8;
    return width * (elements < 128 ? 128 : elements);
}

static CodecFault decode_bitshuffle(const Codec *codec, Bytes in, OutBytes *out) {
    size_t width = codec->element_bytes, block_bytes = codec->block_bytes;
    CodecKind compressor = codec->block_compressor;
    CodecFault fault = NULL;
    if (compressor == CODEC_LZ4 || compressor == CODEC_ZSTD)
        fault = take_header(&in, out, &block_bytes);
    else if (compressor != CODEC_NONE)
        fault = "its bitshuffle filter names an unknown compressor";
    else if (in.size > out->size)
        fault = TOO_LONG;
    else
        out->size = in.size;
    if (fault)
        return fault;
    if (width == 0 || block_bytes % (8 * width) != 0)
        return "its bitshuffle block size is invalid";
    return decode_bit_blocks(compressor, width,
                             block_bytes ? block_bytes : default_bit_block(width), in, out);
}

// Any whole number of rows will do, since the last strip of an image is short.
static CodecFault decode_rows(const Codec *codec, Bytes in, OutBytes *out) {
    size_t count = codec->rows.pixels * codec->rows.samples, width = codec->element_bytes;
    size_t stored_bytes = (count * (size_t)codec->rows.bits + 7) / 8, rows = in.size / stored_bytes;
    if (in.size % stored_bytes != 0 || rows > out->size / (count * width))
        return "it does not decode to the rows of a chunk";
    void (*decode_row)(ImageRows, size_t, const uint8_t *, uint8_t *) =
        codec->kind == CODEC_DIFFERENCES         ? row_add_up_integers
        : codec->kind == CODEC_FLOAT_DIFFERENCES ? row_add_up_floats
                                                 : row_unpack_bits;
    for (size_t row = 0; row < rows; row++)
        decode_row(codec->rows, width, in.data + row * stored_bytes,
                   out->data + row * count * width);
    out->size = rows * count * width;
    return NULL;
}

CodecFault codec_decode(const Codec *codec, Bytes in, OutBytes *out) {
    switch (codec->kind) {
    case CODEC_ZLIB:
    case CODEC_GZIP: return decode_deflate(codec->kind, in, out);
    case CODEC_SIZED_LZ4: return decode_sized_lz4(in, out);
    case CODEC_SHUFFLE: return decode_shuffle(codec->element_bytes, in, out);
    case CODEC_LZF: return decode_lzf(in, out);
    case CODEC_BLOSC: return decode_blosc(in, out);
    case CODEC_LZ4: return decode_lz4(in, out);
    case CODEC_BITSHUFFLE: return decode_bitshuffle(codec, in, out);
    case CODEC_ZSTD: return decode_zstd(in, out);
    case CODEC_DIFFERENCES:
    case CODEC_FLOAT_DIFFERENCES:
    case CODEC_PACKED_BITS: return decode_rows(codec, in, out);
    default: return "its filter is not built in";
    }
}

// Blosc takes three of its blocks, whose size is known only once a chunk is read. It chooses none
// above 1 MiB, and HDF5's filter lets it choose. The gzip and zstd decoders take only the small
// states that each thread keeps, and LZ4 and LZF take nothing.
size_t codec_decoder_bytes(const Codec *codec, size_t chunk_bytes) {
    enum { BLOSC_LARGEST_BLOCK = 1 << 20 };
    if (codec->kind == CODEC_BLOSC)
        return 3 * smaller(chunk_bytes, BLOSC_LARGEST_BLOCK);
    size_t width = codec->element_bytes, block_bytes = codec->block_bytes;
    if (codec->kind == CODEC_BITSHUFFLE && width > 0)
        return 2 * smaller(chunk_bytes, block_bytes ? block_bytes : default_bit_block(width));
    return 0;
}

size_t codec_claimed_size(const Codec *codec, Bytes in) {
    size_t size = 0;
    if (codec->kind == CODEC_ZSTD) {
        unsigned long long claimed = ZSTD_getFrameContentSize(in.data, in.size);
        return claimed < ZSTD_CONTENTSIZE_ERROR ? (size_t)claimed : 0;
    }
    if (codec->kind == CODEC_BLOSC)
        return blosc_cbuffer_validate(in.data, in.size, &size) == 0 ? size : 0;
    if (codec->kind == CODEC_BITSHUFFLE && codec->block_compressor == CODEC_NONE)
        return in.size;
    bool has_header = codec->kind == CODEC_LZ4 || codec->kind == CODEC_BITSHUFFLE;
    return has_header && take_big_endian(&in, 8, &size) ? size : 0;
}
