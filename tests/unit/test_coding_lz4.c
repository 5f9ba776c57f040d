// The device's decoders of LZ4 and bitshuffle-LZ4, and its check of Fletcher32, against the LZ4
// library and the cores' decoders.
#include "tests/unit/coding_oracle.h"
#include "tests/unit/lz4_streams.h"

#include <string.h>

enum { MUTANTS = 48 };

static DType random_type(Dice *dice) {
    return DICE_PICK(dice, DType, DTYPE_U8, DTYPE_U16, DTYPE_U32, DTYPE_U64);
}

// Decodes streams on the device, and fails unless each is declined or is what the cores give.
// Returns how many were declined that the cores accept, and counts those that the cores reject.
static int compare_with_cores(void **state, const ChunkCoding *coding, const Blob *streams,
                              int count, int *rejected) {
    size_t bytes = (size_t)coding_chunk_bytes(coding);
    uint8_t *voxels = malloc((size_t)(count + 1) * bytes), *expected = voxels + count * bytes;
    assert_non_null(voxels);
    bool is_declined[MUTANTS];
    assert_in_range(count, 1, MUTANTS);
    rig_decode_chunks(state, coding, voxels, count, streams, is_declined);
    int needless = 0;
    for (int i = 0; i < count; i++) {
        bool is_valid = cores_decode(coding, (Bytes){streams[i].data, streams[i].size}, expected);
        if (!is_declined[i] && (!is_valid || memcmp(voxels + i * bytes, expected, bytes) != 0))
            fail_msg("stream %d of %zu bytes %s", i, bytes, is_valid ? "differs" : "is invalid");
        needless += is_valid && is_declined[i];
        *rejected += !is_valid;
    }
    free(voxels);
    return needless;
}

static void assert_decodes_every_sample(void **state, ChunkCoding coding, Lz4Settings settings,
                                        Dice *dice) {
    Blob streams[SAMPLE_KINDS];
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        Blob voxels = sample_voxels((SampleKind)kind, coding.type, coding.chunk[LAST_AXIS], dice);
        streams[kind] = reference_stream(&coding, voxels.data, settings);
        free(voxels.data);
    }
    coding.is_shuffled = dice_chance(dice, 0.3); // The same streams then stand for other voxels.
    int rejected = 0;
    assert_int_equal(compare_with_cores(state, &coding, streams, SAMPLE_KINDS, &rejected), 0);
    assert_int_equal(rejected, 0);
    blobs_free(streams, SAMPLE_KINDS);
}

static Lz4Settings random_settings(const ChunkCoding *coding, Dice *dice) {
    size_t bytes = coding->stream == STREAM_LZ4
                       ? DICE_PICK(dice, size_t, 1 << 30, 1 << 30, 20001, 4096, 333)
                       : DICE_PICK(dice, size_t, 8192, 8192, 1 << 20, 20032, 320);
    if (coding->stream == STREAM_LZ4 && coding_chunk_bytes(coding) <= 128 && bytes < 8192)
        bytes = 3; // As in the example file of the filter itself.
    return (Lz4Settings){bytes, dice_chance(dice, 0.3)};
}

static ChunkCoding random_coding(int number, int64_t most_bytes, Dice *dice) {
    DType type = random_type(dice);
    return row_coding(number % 2 ? STREAM_LZ4 : STREAM_BITSHUFFLE_LZ4, type,
                      dice_range(dice, 1, most_bytes / dtype_size(type)));
}

static void valid_streams_are_decoded(void **state) {
    for (int number = 0; number < 60; number++) {
        Dice dice = dice_seeded((uint64_t)number);
        ChunkCoding coding = random_coding(number, number < 30 ? 16 + 4 * number : 40000, &dice);
        coding.has_fletcher32 = dice_chance(&dice, 0.3);
        assert_decodes_every_sample(state, coding, random_settings(&coding, &dice), &dice);
    }
}

// They span many windows and tiles, and their matches reach as far back as LZ4 allows.
static void large_chunks_are_decoded(void **state) {
    Dice dice = dice_seeded(1);
    assert_decodes_every_sample(state, row_coding(STREAM_BITSHUFFLE_LZ4, DTYPE_U16, 70003),
                                (Lz4Settings){8192, false}, &dice);
    assert_decodes_every_sample(state, row_coding(STREAM_LZ4, DTYPE_U32, 50001),
                                (Lz4Settings){1 << 30, true}, &dice);
}

// The header and the end of a stream have the most rules, so they get most of the damage.
static Blob mutated(const Blob *stream, Dice *dice) {
    int64_t last = (int64_t)stream->size - 1;
    Blob mutant = {calloc(stream->size + 8, 1), stream->size};
    assert_non_null(mutant.data);
    memcpy(mutant.data, stream->data, stream->size);
    int at = DICE_PICK(dice, int, dice_range(dice, 0, last), dice_range(dice, 0, last),
                       dice_range(dice, 0, min_i64(last, 24)),
                       dice_range(dice, max_i64(0, last - 16), last));
    switch (dice_range(dice, 0, 6)) {
    case 0: mutant.size = (size_t)at; break;
    case 1: mutant.size += (size_t)dice_range(dice, 1, 8); break;
    case 2: memset(mutant.data + at, 255, (size_t)dice_range(dice, 1, last + 1 - at)); break;
    case 3: mutant.data[at] += DICE_PICK(dice, uint8_t, 1, 255, 16, 240); break;
    case 4: mutant.data[at] = DICE_PICK(dice, uint8_t, 0, 15, 240, 255); break;
    default: mutant.data[at] ^= (uint8_t)(1 << dice_range(dice, 0, 7));
    }
    return mutant;
}

static int compare_mutants(void **state, const ChunkCoding *coding, SampleKind kind, Dice *dice,
                           int *rejected) {
    Blob voxels = sample_voxels(kind, coding->type, coding->chunk[LAST_AXIS], dice);
    Blob stream = reference_stream(coding, voxels.data, random_settings(coding, dice));
    Blob mutants[MUTANTS];
    for (int i = 0; i < MUTANTS; i++)
        mutants[i] = mutated(&stream, dice);
    int needless = compare_with_cores(state, coding, mutants, MUTANTS, rejected);
    blobs_free(mutants, MUTANTS);
    blobs_free((Blob[]){voxels, stream}, 2);
    return needless;
}

static void mutated_streams_are_declined_or_decoded_as_on_the_cores(void **state) {
    enum { CASES = 8 * SAMPLE_KINDS };
    int rejected = 0, needless = 0;
    for (int number = 0; number < CASES; number++) {
        Dice dice = dice_seeded((uint64_t)number);
        ChunkCoding coding = random_coding(number, number < CASES / 2 ? 400 : 20000, &dice);
        needless +=
            compare_mutants(state, &coding, (SampleKind)(number % SAMPLE_KINDS), &dice, &rejected);
    }
    assert_in_range(rejected, CASES * MUTANTS / 4, CASES * MUTANTS * 9 / 10);
    assert_in_range(needless, 0, CASES * MUTANTS / 50);
}

// A stream of many blocks is walked in parts, from guesses at where blocks start. Blocks that are
// stored as they are can hold false chains, which look just like the true one.
static void long_chains_of_blocks_are_followed(void **state) {
    enum { BYTES = 40000 };
    static uint8_t voxels[BYTES];
    ChunkCoding coding = row_coding(STREAM_LZ4, DTYPE_U8, BYTES);
    Dice dice = dice_seeded(1);
    for (int at = 0; at < BYTES; at++)
        voxels[at] = (uint8_t)(at % 16 < 3 ? 0 : at % 16 == 3 ? 12 : dice_bits(&dice));
    Blob streams[8] = {reference_stream(&coding, voxels, (Lz4Settings){192, false})};
    for (int i = 1; i < 8; i++)
        streams[i] = mutated(&streams[0], &dice);
    int rejected = 0;
    assert_int_equal(compare_with_cores(state, &coding, streams, 1, &rejected), 0);
    assert_int_equal(rejected, 0);
    assert_int_equal(compare_with_cores(state, &coding, streams, 8, &rejected), 0);
    blobs_free(streams, 8);
    coding = row_coding(STREAM_BITSHUFFLE_LZ4, DTYPE_U16, BYTES / 2);
    assert_decodes_every_sample(state, coding, (Lz4Settings){192, false}, &dice);
}

// One block of 32 bytes: a match from `start` to `end`, with literals before and after it.
static Blob stream_with_match(uint8_t *room, int start, int end, int distance) {
    memset(room, 0, 64);
    room[7] = room[11] = 32;
    uint8_t *at = room + 16;
    *at++ = (uint8_t)(min_i64(start, 15) << 4 | min_i64(end - start - 4, 15));
    if (start >= 15)
        *at++ = (uint8_t)(start - 15);
    at = (uint8_t *)memset(at, 'a', (size_t)start) + start;
    *at = (uint8_t)distance;
    at += 2;
    if (end - start >= 19)
        *at++ = (uint8_t)(end - start - 19);
    *at++ = (uint8_t)((32 - end) << 4);
    at = (uint8_t *)memset(at, 'z', (size_t)(32 - end)) + 32 - end;
    room[15] = (uint8_t)(at - room - 16);
    return (Blob){room, (size_t)(at - room)};
}

static void the_rules_for_a_match_hold_to_the_byte(void **state) {
    static const struct {
        int start, end, distance;
        bool is_valid;
    } cases[] = {{20, 27, 20, true}, {21, 27, 1, false}, {20, 28, 1, false}, {20, 27, 21, false},
                 {1, 27, 1, true},   {20, 27, 0, false}, {0, 27, 1, false},  {4, 32, 1, false}};
    uint8_t room[COUNT_OF(cases)][64], voxels[COUNT_OF(cases)][32];
    Blob streams[COUNT_OF(cases)];
    bool is_declined[COUNT_OF(cases)];
    for (int i = 0; i < COUNT_OF(cases); i++)
        streams[i] = stream_with_match(room[i], cases[i].start, cases[i].end, cases[i].distance);
    ChunkCoding coding = row_coding(STREAM_LZ4, DTYPE_U8, 32);
    rig_decode_chunks(state, &coding, voxels, COUNT_OF(cases), streams, is_declined);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(is_declined[i], !cases[i].is_valid);
        if (cases[i].is_valid)
            assert_memory_equal(voxels[i], "aaaaaaaaaaaaaaaaaaaaaaaaaaazzzzz", 32);
    }
}

static void a_stream_of_too_many_blocks_is_declined(void **state) {
    static const uint8_t zeros[4096];
    ChunkCoding coding = row_coding(STREAM_BITSHUFFLE_LZ4, DTYPE_U8, sizeof zeros);
    Blob stream = reference_stream(&coding, zeros, (Lz4Settings){8, false});
    assert_int_equal(compare_with_cores(state, &coding, &stream, 1, &(int){0}), 1);
    free(stream.data);
}

static void checksums_are_judged_as_on_the_cores(void **state) {
    for (int number = 0; number < 3 * SAMPLE_KINDS; number++) {
        Dice dice = dice_seeded((uint64_t)number);
        ChunkCoding coding = row_coding(STREAM_PLAIN, DTYPE_U8, dice_range(&dice, 1, 80));
        coding.chunk[LAST_AXIS] += number % 5 == 4 ? 140000 : 0;
        coding.has_fletcher32 = true;
        int rejected = 0;
        SampleKind kind = (SampleKind)(number % SAMPLE_KINDS);
        if (number % 5 == 4)
            assert_decodes_every_sample(state, coding, (Lz4Settings){0}, &dice);
        else
            assert_int_equal(compare_mutants(state, &coding, kind, &dice, &rejected), 0);
    }
}

// Sums of 0 and 65535 are told apart, and old files have the bytes of each half swapped.
static void checksums_have_hdf5s_peculiarities(void **state) {
    uint8_t stored[][6] = {{0, 0, 0, 0, 0, 0},         {255, 255, 255, 255, 255, 255},
                           {1, 2, 2, 1, 2, 1},         {1, 2, 1, 2, 1, 2},
                           {0, 0, 255, 255, 255, 255}, {255, 255, 0, 0, 0, 0},
                           {1, 2, 1, 2, 2, 1}};
    Blob streams[COUNT_OF(stored)];
    for (int i = 0; i < COUNT_OF(stored); i++)
        streams[i] = (Blob){stored[i], sizeof stored[i]};
    ChunkCoding coding = row_coding(STREAM_PLAIN, DTYPE_U8, 2);
    coding.has_fletcher32 = true;
    int rejected = 0;
    assert_int_equal(compare_with_cores(state, &coding, streams, COUNT_OF(stored), &rejected), 0);
    assert_int_equal(rejected, 3);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        CODING_TESTS(valid_streams_are_decoded),
        CODING_TESTS(large_chunks_are_decoded),
        CODING_TESTS(mutated_streams_are_declined_or_decoded_as_on_the_cores),
        CODING_TESTS(long_chains_of_blocks_are_followed),
        CODING_TESTS(the_rules_for_a_match_hold_to_the_byte),
        CODING_TESTS(a_stream_of_too_many_blocks_is_declined),
        CODING_TESTS(checksums_are_judged_as_on_the_cores),
        CODING_TESTS(checksums_have_hdf5s_peculiarities)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
