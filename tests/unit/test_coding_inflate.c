// The device's gzip decoder takes what zlib, libdeflate and the device's encoder make. Of a damaged
// stream it gives exactly what libdeflate gives, or declines it.
#include "tests/unit/lz4_streams.h"

#include <arpa/inet.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MOST_STREAMS = 64 };

// Beyond the usual samples: bytes whose codewords are all equally long, nearly so, or up to 15
// bits.
enum { BYTES_EVEN = SAMPLE_KINDS, BYTES_NEARLY_EVEN, BYTES_SKEWED, BYTE_KINDS };

static Blob sample_bytes(int kind, size_t size, unsigned seed) {
    Dice dice = dice_seeded(seed);
    Blob bytes = sample_voxels(kind < SAMPLE_KINDS ? (SampleKind)kind : SAMPLE_ZEROS, DTYPE_U8,
                               (int64_t)size, &dice);
    for (size_t i = 0; kind >= SAMPLE_KINDS && i < size; i++) {
        int draw = rand_r(&seed);
        bytes.data[i] = (uint8_t)(kind == BYTES_EVEN          ? draw % 127
                                  : kind == BYTES_NEARLY_EVEN ? draw % 140
                                                              : __builtin_ctz(draw | 1 << 20));
    }
    return bytes;
}

typedef struct {
    int level, strategy, memory_level; // The last sets the size of a block.
    size_t flush_bytes;                // If it is set, a block also ends after so many bytes.
} ZlibSettings;

static const ZlibSettings ZLIB_SETTINGS[] = {{0, Z_DEFAULT_STRATEGY, 8, 0},
                                             {1, Z_DEFAULT_STRATEGY, 8, 0},
                                             {4, Z_DEFAULT_STRATEGY, 8, 0},
                                             {6, Z_FILTERED, 9, 0},
                                             {6, Z_HUFFMAN_ONLY, 9, 0},
                                             {6, Z_RLE, 8, 0},
                                             {2, Z_FIXED, 8, 0},
                                             {9, Z_DEFAULT_STRATEGY, 4, 0},
                                             {3, Z_DEFAULT_STRATEGY, 8, 7001}};

static Blob zlib_stream(Blob plain, ZlibSettings settings) {
    static const int flushes[] = {Z_SYNC_FLUSH, Z_PARTIAL_FLUSH, Z_BLOCK, Z_FULL_FLUSH};
    size_t room = 16 * plain.size + 64;
    z_stream z = {.next_in = plain.data, .next_out = malloc(room), .avail_out = (uInt)room};
    Blob stream = {z.next_out, 0};
    assert_int_equal(deflateInit2(&z, settings.level, Z_DEFLATED, MAX_WBITS, settings.memory_level,
                                  settings.strategy),
                     Z_OK);
    for (int i = 0; settings.flush_bytes && z.total_in + settings.flush_bytes < plain.size; i++) {
        z.avail_in = (uInt)settings.flush_bytes;
        assert_int_equal(deflate(&z, flushes[i % COUNT_OF(flushes)]), Z_OK);
    }
    z.avail_in = (uInt)(plain.size - z.total_in);
    assert_int_equal(deflate(&z, Z_FINISH), Z_STREAM_END);
    stream.size = z.total_out;
    assert_int_equal(deflateEnd(&z), Z_OK);
    return stream;
}

static Blob libdeflate_stream(Blob plain, int level) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    size_t room = libdeflate_zlib_compress_bound(compressor, plain.size);
    Blob stream = {malloc(room), 0};
    stream.size = libdeflate_zlib_compress(compressor, plain.data, plain.size, stream.data, room);
    assert_true(stream.size > 0);
    libdeflate_free_compressor(compressor);
    return stream;
}

// If libdeflate decodes the stream's blocks to fill `plain`, this gives it the checksum of those.
static bool mend_checksum(Blob stream, Blob plain) {
    struct libdeflate_decompressor *cores = libdeflate_alloc_decompressor();
    size_t used;
    bool decodes = stream.size > 6 && libdeflate_deflate_decompress_ex(
                                          cores, stream.data + 2, stream.size - 6, plain.data,
                                          plain.size, &used, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(cores);
    if (decodes)
        memcpy(stream.data + 2 + used,
               &(uint32_t){htonl(libdeflate_adler32(1, plain.data, plain.size))}, 4);
    return decodes;
}

// Returns the chunks, one after another.
static uint8_t *decode(void **state, size_t size, const Blob *streams, int count,
                       bool *is_declined) {
    ChunkCoding coding = row_coding(STREAM_GZIP, DTYPE_U8, (int64_t)size);
    uint8_t *chunks = malloc(size * (size_t)count);
    rig_decode_chunks(state, &coding, chunks, count, streams, is_declined);
    return chunks;
}

// Frees the streams and the plain bytes.
static void assert_all_give(void **state, Blob *streams, int count, Blob plain, int kind) {
    bool is_declined[MOST_STREAMS];
    uint8_t *chunks = decode(state, plain.size, streams, count, is_declined);
    for (int i = 0; i < count; i++)
        if (is_declined[i] || memcmp(chunks + i * plain.size, plain.data, plain.size) != 0)
            fail_msg("stream %d of %zu bytes of kind %d is %s", i, plain.size, kind,
                     is_declined[i] ? "declined" : "wrong");
    blobs_free(streams, count);
    free(plain.data);
    free(chunks);
}

static void streams_of_every_encoder_decode(void **state) {
    static const size_t sizes[] = {1, 17, 4096, 70001};
    for (int kind = 0; kind < BYTE_KINDS; kind++)
        for (int i = 0; i < COUNT_OF(sizes); i++) {
            Blob plain = sample_bytes(kind, sizes[i], 100 * kind + i), streams[MOST_STREAMS];
            ChunkCoding coding = row_coding(STREAM_GZIP, DTYPE_U8, (int64_t)plain.size);
            rig_encode_chunks(state, &coding, plain.data, 1, streams);
            int count = 1;
            for (int k = 0; k < COUNT_OF(ZLIB_SETTINGS); k++)
                streams[count++] = zlib_stream(plain, ZLIB_SETTINGS[k]);
            for (int level = 1; level <= 11; level += 5)
                streams[count++] = libdeflate_stream(plain, level);
            assert_all_give(state, streams, count, plain, kind);
        }
}

// One span of these yields many tiles.
static void large_and_nearly_empty_chunks_decode(void **state) {
    static const int kinds[] = {SAMPLE_ZEROS, SAMPLE_SPARSE, SAMPLE_LABELS};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        Blob plain = sample_bytes(kinds[i], 600007, i);
        Blob streams[] = {zlib_stream(plain, ZLIB_SETTINGS[2]), libdeflate_stream(plain, 4)};
        assert_all_give(state, streams, COUNT_OF(streams), plain, kinds[i]);
    }
}

static void tiny_blocks_decode_unless_they_are_too_many(void **state) {
    Blob plain = sample_bytes(SAMPLE_COUNTS, 9000, 1);
    Blob crumbs = zlib_stream(plain, (ZlibSettings){6, Z_DEFAULT_STRATEGY, 8, 1});
    bool is_declined;
    free(decode(state, plain.size, &crumbs, 1, &is_declined));
    assert_true(is_declined);
    free(crumbs.data);
    Blob streams[] = {zlib_stream(plain, (ZlibSettings){6, Z_DEFAULT_STRATEGY, 8, 40}),
                      zlib_stream(plain, (ZlibSettings){6, Z_HUFFMAN_ONLY, 1, 0})};
    assert_all_give(state, streams, COUNT_OF(streams), plain, SAMPLE_COUNTS);
}

typedef struct {
    uint8_t *data;
    size_t bits;
} BitWriter;

static void put_bits(BitWriter *writer, unsigned value, int count) {
    for (int i = 0; i < count; i++, writer->bits++)
        writer->data[writer->bits / 8] |= (uint8_t)((value >> i & 1) << writer->bits % 8);
}

// Both codes below have 16 symbols. In rising order, their codewords are 0, 10, 110 and so on, and
// the last two have 15 bits.
static void put_ladder_codeword(BitWriter *writer, int rung) {
    put_bits(writer, (1U << rung) - 1, rung < 15 ? rung + 1 : 15);
}

// The symbols are the literals 243 to 255, the block's end, and the lengths 283 and 284; and the
// distances 14 to 29. The precode gives each code length 4 bits.
static void put_ladder_header(BitWriter *writer) {
    put_bits(writer, 1 | 2 << 1 | (285 - 257) << 3 | (30 - 1) << 8 | (19 - 4) << 13, 17);
    for (int i = 0; i < 19; i++)
        put_bits(writer, i < 3 ? 0 : 4, 3);
    for (int i = 0; i < 285 + 30; i++) {
        int length = i >= 243 && i <= 256 ? i - 242 : i == 283 || i == 284 ? 15 : 0;
        length = i >= 285 + 14 ? (int)min_i64(15, i - (285 + 13)) : length;
        for (int bit = 3; bit >= 0; bit--)
            put_bits(writer, (unsigned)length >> bit, 1);
    }
}

// No encoder gives its commonest tokens the longest codewords, so this block is written by hand. It
// follows 32 KiB of stored bytes. Returns the size of the chunk, and leaves the checksum unset.
static size_t put_longest_tokens(BitWriter *writer, unsigned seed) {
    const unsigned history = 32768;
    put_bits(writer, 0x9c78, 24);
    put_bits(writer, history | ~history << 16, 32);
    for (unsigned i = 0; i < history; i++)
        put_bits(writer, (unsigned)rand_r(&seed), 8);
    put_ladder_header(writer);
    size_t size = history;
    for (int i = 0; i < 600; i++) {
        int extra = rand_r(&seed) % 32, distance_rung = i % 4 ? 15 : rand_r(&seed) % 16;
        if (rand_r(&seed) % 3 == 0) {
            put_ladder_codeword(writer, rand_r(&seed) % 13);
            size++;
        }
        put_ladder_codeword(writer, 15);
        put_bits(writer, (unsigned)extra, 5);
        put_ladder_codeword(writer, distance_rung);
        put_bits(writer, i == 0 || i % 7 == 1 ? ~0U : (unsigned)rand_r(&seed),
                 6 + distance_rung / 2);
        size += 227 + (size_t)extra;
    }
    put_ladder_codeword(writer, 13);
    return size;
}

static void the_longest_tokens_and_distances_decode(void **state) {
    for (unsigned seed = 0; seed < 3; seed++) {
        BitWriter writer = {calloc(1, 1 << 16), 0};
        size_t size = put_longest_tokens(&writer, seed);
        Blob plain = {malloc(size), size}, stream = {writer.data, (writer.bits + 7) / 8 + 4};
        assert_true(mend_checksum(stream, plain));
        assert_all_give(state, &stream, 1, plain, SAMPLE_NOISE);
    }
}

static void a_stream_of_another_length_is_declined(void **state) {
    Blob plain = sample_bytes(SAMPLE_COUNTS, 4097, 2), streams[6];
    for (int i = 0; i < COUNT_OF(streams); i++)
        streams[i] = zlib_stream((Blob){plain.data, 4095 + i % 3}, ZLIB_SETTINGS[i / 3]);
    bool is_declined[COUNT_OF(streams)];
    free(decode(state, 4096, streams, COUNT_OF(streams), is_declined));
    for (int i = 0; i < COUNT_OF(streams); i++)
        assert_int_equal(is_declined[i], i % 3 != 1);
    blobs_free(streams, COUNT_OF(streams));
    free(plain.data);
}

// Headers are short, so half of the damage is aimed at the start.
static Blob damage(Blob stream, unsigned *seed) {
    Blob copy = {malloc(stream.size), stream.size};
    memcpy(copy.data, stream.data, stream.size);
    size_t at = (size_t)rand_r(seed) % (rand_r(seed) % 2 || stream.size < 40 ? stream.size : 40);
    switch (rand_r(seed) % 8) {
    case 0: copy.size = at; break;
    case 1: copy.size -= 1 + at % 6; break;
    case 2: memset(copy.data + at, rand_r(seed) % 2 ? 0 : 255, stream.size - at); break;
    case 3: copy.data[at] = (uint8_t)rand_r(seed); break;
    default: copy.data[at] ^= (uint8_t)(1 << rand_r(seed) % 8);
    }
    return copy;
}

// Returns how many damaged copies were accepted. `room` is as large as a chunk.
static int judge_damaged_copies(void **state, Blob stream, Blob room, unsigned seed) {
    struct libdeflate_decompressor *cores = libdeflate_alloc_decompressor();
    Blob copies[MOST_STREAMS];
    for (int i = 0; i < MOST_STREAMS; i++) {
        copies[i] = damage(stream, &seed);
        if (i % 4) // A wrong checksum would hide every other difference.
            (void)mend_checksum(copies[i], room);
    }
    bool is_declined[MOST_STREAMS];
    uint8_t *chunks = decode(state, room.size, copies, MOST_STREAMS, is_declined);
    int accepted = 0;
    for (int i = 0; i < MOST_STREAMS; i++) {
        uLongf size = room.size;
        bool zlib_accepts = uncompress(room.data, &size, copies[i].data, copies[i].size) == Z_OK;
        assert_int_equal(!is_declined[i], zlib_accepts && size == room.size);
        if (is_declined[i])
            continue;
        assert_int_equal(libdeflate_zlib_decompress(cores, copies[i].data, copies[i].size,
                                                    room.data, room.size, NULL),
                         LIBDEFLATE_SUCCESS);
        assert_memory_equal(chunks + i * room.size, room.data, room.size);
        accepted++;
    }
    libdeflate_free_decompressor(cores);
    blobs_free(copies, MOST_STREAMS);
    free(chunks);
    return accepted;
}

static void damaged_streams_are_declined_or_decode_as_on_the_cores(void **state) {
    int accepted = 0;
    for (int i = 0; i < 2 * BYTE_KINDS; i++) {
        Blob plain = sample_bytes(i % BYTE_KINDS, i == SAMPLE_PASTED ? 20000 : 300 + 100 * i, i);
        Blob stream = zlib_stream(plain, ZLIB_SETTINGS[i % COUNT_OF(ZLIB_SETTINGS)]);
        accepted += judge_damaged_copies(state, stream, plain, i);
        free(stream.data);
        free(plain.data);
    }
    assert_in_range(accepted, 20, BYTE_KINDS * MOST_STREAMS);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CODING_TESTS(streams_of_every_encoder_decode),
        CODING_TESTS(large_and_nearly_empty_chunks_decode),
        CODING_TESTS(tiny_blocks_decode_unless_they_are_too_many),
        CODING_TESTS(the_longest_tokens_and_distances_decode),
        CODING_TESTS(a_stream_of_another_length_is_declined),
        CODING_TESTS(damaged_streams_are_declined_or_decode_as_on_the_cores)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
