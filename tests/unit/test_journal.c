#include "io/resume/records.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static const JournalKey KEY = {
    .identity = 77, .rank = 1, .whole = {.count = {1, 1, 1, 4, 6, 8}}, .chunk_count = 4};

typedef struct {
    unsigned char bytes[1024];
    size_t size;
} Journal;

static size_t add(Journal *journal, JournalRecord record) {
    memcpy(journal->bytes + journal->size, record.bytes, record.size);
    return journal->size += record.size;
}

static Box rows(int64_t z, int64_t y, int64_t count) {
    return (Box){{0, 0, 0, z, y, 0}, {1, 1, 1, 1, count, 8}};
}

static JournalRecord box_record(Box box) {
    return records_box(&KEY, &box, &(Losses){2, 3});
}

static JournalRecord chunk_record(int64_t number, int64_t home, int64_t offset, int64_t bytes) {
    return records_chunk(&KEY, &(ChunkPlace){number, home, offset, bytes});
}

// A header, then a chunk and a box twice over. `ends` gets where each of the five ends.
static Journal sample(size_t ends[5]) {
    Journal journal = {0};
    ends[0] = add(&journal, records_header(&KEY));
    for (int i = 0; i < 2; i++) {
        ends[1 + 2 * i] = add(&journal, chunk_record(i, 2, 100 + i, 50));
        ends[2 + 2 * i] = add(&journal, box_record(rows(i, 0, 6)));
    }
    return journal;
}

// The number of records that count.
static size_t parse(const JournalKey *key, const Journal *journal, size_t *valid) {
    StoredWork work = {0};
    Error error = {0};
    assert_true(records_parse(key, journal->bytes, journal->size, &work, valid, &error));
    size_t count = work.box_count + work.chunk_count;
    stored_work_free(&work);
    return count;
}

static void records_come_back(void **state) {
    (void)state;
    size_t ends[5], valid = 0;
    Journal journal = sample(ends);
    StoredWork work = {0};
    Error error = {0};
    assert_true(records_parse(&KEY, journal.bytes, journal.size, &work, &valid, &error));
    Box box = rows(1, 0, 6);
    ChunkPlace place = {1, 2, 101, 50};
    assert_int_equal(valid, journal.size);
    assert_int_equal(work.voxels, 96);
    assert_int_equal(work.losses.saturated, 4);
    assert_int_equal(work.losses.non_finite, 6);
    assert_memory_equal(&work.boxes[1], &box, sizeof box);
    assert_memory_equal(&work.chunks[1], &place, sizeof place);
    stored_work_free(&work);
}

static void a_cut_or_a_flipped_bit_keeps_just_the_records_before_it(void **state) {
    (void)state;
    size_t ends[5], valid = 0;
    const Journal whole = sample(ends);
    for (size_t at = ends[0], kept = 0; at < whole.size; at++) {
        kept += at == ends[kept + 1];
        Journal cut = whole, flipped = whole;
        cut.size = at;
        flipped.bytes[at] ^= (unsigned char)(1U << at % 7);
        assert_int_equal(parse(&KEY, &cut, &valid), kept);
        assert_int_equal(valid, kept ? ends[kept] : 0);
        assert_int_equal(parse(&KEY, &flipped, &valid), kept);
    }
}

static void another_runs_journal_holds_nothing(void **state) {
    (void)state;
    size_t ends[5], valid = 1;
    Journal journal = sample(ends);
    JournalKey other = KEY;
    other.identity++;
    assert_int_equal(parse(&other, &journal, &valid), 0);
    assert_int_equal(valid, 0);
    memcpy(journal.bytes, records_header(&other).bytes, ends[0]);
    assert_int_equal(parse(&other, &journal, &valid), 0);
}

static void impossible_records_end_the_journal(void **state) {
    (void)state;
    const JournalRecord impossible[] = {
        box_record(rows(4, 0, 1)), box_record(rows(-1, 0, 1)), box_record(rows(0, 1, 6)),
        box_record(rows(0, 0, 0)), box_record(KEY.whole),      chunk_record(4, 0, 0, 1),
        chunk_record(0, 3, 0, 1),  chunk_record(0, 0, -1, 1),  chunk_record(0, 0, 0, 0)};
    for (int i = 0; i < COUNT_OF(impossible); i++) {
        size_t ends[5], valid = 0;
        Journal journal = sample(ends);
        add(&journal, impossible[i]);
        add(&journal, box_record(rows(3, 0, 6)));
        assert_int_equal(parse(&KEY, &journal, &valid), 4);
        assert_int_equal(valid, ends[4]);
    }
}

static void a_torn_header_is_an_empty_journal(void **state) {
    (void)state;
    size_t ends[5], valid = 0;
    Journal journal = sample(ends);
    for (size_t at = ends[0]; at-- > 0;) {
        journal.bytes[at] = 0xee;
        assert_int_equal(parse(&KEY, &journal, &valid), 0);
        assert_int_equal(valid, 0);
    }
}

static void boxes_join_only_into_boxes(void **state) {
    (void)state;
    Box boxes[] = {rows(1, 3, 3), rows(3, 0, 6), rows(0, 0, 6), rows(1, 0, 3), rows(2, 0, 5)};
    StoredWork work = {.boxes = boxes, .box_count = COUNT_OF(boxes)};
    stored_work_coalesce(&work);
    int64_t voxels_from_slice[4] = {0};
    for (size_t i = 0; i < work.box_count; i++)
        voxels_from_slice[boxes[i].start[3]] += box_voxels(&boxes[i]);
    const int64_t expected[4] = {96, 0, 40, 48};
    assert_int_equal(work.box_count, 3);
    assert_memory_equal(voxels_from_slice, expected, sizeof expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back),
        cmocka_unit_test(a_cut_or_a_flipped_bit_keeps_just_the_records_before_it),
        cmocka_unit_test(another_runs_journal_holds_nothing),
        cmocka_unit_test(impossible_records_end_the_journal),
        cmocka_unit_test(a_torn_header_is_an_empty_journal),
        cmocka_unit_test(boxes_join_only_into_boxes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
