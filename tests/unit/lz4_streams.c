#include "tests/unit/lz4_streams.h"

#include "io/codec/shuffle.h"

#include <lz4.h>
#include <lz4hc.h>
#include <math.h>
#include <string.h>

static uint64_t poisson(Dice *dice, double chance_of_zero) {
    uint64_t count = 0;
    for (double product = dice_real(dice, 0, 1); product > chance_of_zero; count++)
        product *= dice_real(dice, 0, 1);
    return count;
}

static uint64_t sample_value(SampleKind kind, int64_t index, Dice *dice) {
    enum { ROW = 500 };
    int64_t row = index / ROW;
    double wave = sin((double)(index % ROW) / 60 + (double)row / 50);
    switch (kind) {
    case SAMPLE_COUNTS: return poisson(dice, exp(-1.5));
    case SAMPLE_SPARSE: return poisson(dice, exp(-0.02));
    case SAMPLE_SMOOTH: return (uint64_t)(9000 + 8000 * wave + dice_real(dice, 0, 8));
    case SAMPLE_LABELS: return 37 * (uint64_t)(4 + 4 * wave);
    case SAMPLE_ZEROS: return 0;
    default: return dice_bits(dice);
    }
}

static void paste_repeats(Blob *bytes, Dice *dice) {
    for (size_t at = 1; at < bytes->size;) {
        size_t length = (size_t)dice_range(dice, 1, DICE_PICK(dice, int, 8, 8, 8, 24, 24, 600));
        if (dice_chance(dice, 0.002))
            length *= 100;
        int64_t farthest = min_i64((int64_t)at, DICE_PICK(dice, int, 4, 40, 3000, 70000));
        size_t distance = (size_t)dice_range(dice, 1, farthest);
        int action = dice_range(dice, 0, 9);
        for (; length > 0 && at < bytes->size; length--, at++)
            if (action < 7)
                bytes->data[at] = action == 0 ? 255 : bytes->data[at - distance];
    }
}

Blob sample_voxels(SampleKind kind, DType type, int64_t count, Dice *dice) {
    int size = dtype_size(type);
    Blob voxels = {.size = (size_t)(count * size)};
    assert_non_null(voxels.data = malloc(voxels.size));
    for (int64_t i = 0; i < count; i++) {
        uint64_t value = sample_value(kind, i, dice);
        memcpy(voxels.data + i * size, &value, (size_t)size);
    }
    if (kind == SAMPLE_PASTED)
        paste_repeats(&voxels, dice);
    return voxels;
}

static void append(Blob *stream, const void *bytes, size_t size) {
    memcpy(stream->data + stream->size, bytes, size);
    stream->size += size;
}

static void append_big_endian(Blob *stream, uint64_t number, int width) {
    while (width-- > 0)
        stream->data[stream->size++] = (uint8_t)(number >> 8 * width);
}

// This follows the format's definition bit by bit, and shares nothing with the code under test.
static void make_bit_planes(const uint8_t *voxels, size_t bytes, size_t size, uint8_t *planes) {
    size_t count = bytes / size;
    memset(planes, 0, bytes);
    for (size_t i = 0; i < bytes; i++)
        for (size_t bit = 0, at = i % size * 8 * count + i / size; voxels[i] >> bit; bit++)
            planes[(at + bit * count) / 8] |= (uint8_t)((voxels[i] >> bit & 1) << at % 8);
}

static void append_block(Blob *stream, const ChunkCoding *coding, const uint8_t *voxels,
                         size_t bytes, bool is_thorough) {
    int room = LZ4_compressBound((int)bytes);
    char *plain = malloc(bytes + (size_t)room), *packed = plain + bytes;
    assert_non_null(plain);
    if (coding->stream == STREAM_BITSHUFFLE_LZ4)
        make_bit_planes(voxels, bytes, (size_t)dtype_size(coding->type), (uint8_t *)plain);
    else
        memcpy(plain, voxels, bytes);
    size_t size = (size_t)(is_thorough ? LZ4_compress_HC(plain, packed, (int)bytes, room, 4)
                                       : LZ4_compress_default(plain, packed, (int)bytes, room));
    bool is_kept = coding->stream == STREAM_LZ4 && size >= bytes;
    append_big_endian(stream, is_kept ? bytes : size, 4);
    append(stream, is_kept ? plain : packed, is_kept ? bytes : size);
    free(plain);
}

Blob reference_stream(const ChunkCoding *coding, const uint8_t *voxels, Lz4Settings settings) {
    size_t bytes = (size_t)coding_chunk_bytes(coding), packed = 0;
    Blob stream = {malloc(8 * bytes + 64), 0};
    assert_non_null(stream.data);
    if (coding->stream != STREAM_PLAIN) {
        size_t unit = coding->stream == STREAM_LZ4 ? 1 : 8 * (size_t)dtype_size(coding->type);
        packed = bytes / unit * unit;
        append_big_endian(&stream, bytes, 8);
        append_big_endian(&stream, settings.block_bytes, 4);
    }
    for (size_t at = 0; at < packed; at += settings.block_bytes)
        append_block(&stream, coding, voxels + at,
                     (size_t)min_i64((int64_t)settings.block_bytes, (int64_t)(packed - at)),
                     settings.is_thorough);
    append(&stream, voxels + packed, bytes - packed);
    if (coding->has_fletcher32)
        append(&stream, &(uint32_t){fletcher32(stream.data, stream.size)}, 4);
    return stream;
}
