// The journal and the state, which a crash may leave in any condition. Each input is parsed as it
// is, and again with its checksums made right, or no mutation would reach the checks behind them.
#include "io/resume/records.h"
#include "io/resume/state.h"
#include "io/resume/words.h"

#include <stdlib.h>

static const JournalKey KEY = {
    .identity = 1, .rank = 2, .whole = {.count = {1, 1, 2, 5, 7, 200}}, .chunk_count = 70};

static void require(bool holds) {
    if (!holds)
        abort();
}

static void check_journal(const void *bytes, size_t size) {
    StoredWork work = {0};
    Error error = {0};
    size_t valid = 0;
    (void)records_parse(&KEY, bytes, size, &work, &valid, &error);
    stored_work_coalesce(&work);
    int64_t voxels = 0;
    for (size_t i = 0; i < work.box_count; i++) {
        Box inside = box_intersect(&work.boxes[i], &KEY.whole);
        require(memcmp(&inside, &work.boxes[i], sizeof inside) == 0);
        voxels += box_voxels(&inside);
    }
    require(valid <= size && voxels == work.voxels && voxels <= box_voxels(&KEY.whole));
    for (size_t i = 0; i < work.chunk_count; i++) {
        const ChunkPlace *place = &work.chunks[i];
        require(place->number >= 0 && place->number < KEY.chunk_count && place->home >= 0 &&
                place->home <= KEY.rank + 1 && place->offset + place->bytes > 0);
    }
    stored_work_free(&work);
}

// Each 15 bytes make a record: small numbers, or else ones at the ends of the range.
static void check_sealed_journal(const uint8_t *data, size_t size) {
    enum { FIELDS = 15, MOST_RECORDS = 64 };
    unsigned char bytes[(1 + MOST_RECORDS) * sizeof(JournalRecord)];
    JournalRecord record = records_header(&KEY);
    memcpy(bytes, record.bytes, record.size);
    size_t used = record.size;
    for (size_t i = 0; i < size / FIELDS && i < MOST_RECORDS; i++, data += FIELDS) {
        int64_t value[FIELDS];
        for (int j = 0; j < FIELDS; j++)
            value[j] = data[j] == 255 ? INT64_MAX : data[j] == 254 ? INT64_MIN : data[j] - 1;
        Box box;
        memcpy(box.start, value + 1, sizeof box.start);
        memcpy(box.count, value + 1 + AXES, sizeof box.count);
        record = data[0] & 1
                     ? records_box(&KEY, &box, &(Losses){value[13], value[14]})
                     : records_chunk(&KEY, &(ChunkPlace){value[1], value[2], value[3], value[4]});
        memcpy(bytes + used, record.bytes, record.size);
        used += record.size;
    }
    check_journal(bytes, used);
}

static void check_state(const void *bytes, size_t size) {
    State state;
    if (state_parse(bytes, size, &state) == STATE_VALID)
        require(state.ranks >= 0 && state.scratches >= 0 && state.notes >= 0 && state.offset >= 0 &&
                state.offset <= state.bytes && state.scratch_folder.text[PATH_MAX - 1] == '\0');
}

static void check_sealed_state(const uint8_t *data, size_t size) {
    char *bytes = malloc(size + WORD);
    require(bytes != NULL);
    memcpy(bytes, data, size);
    word_put(bytes + size, 0, hash_add(HASH_START, bytes, size));
    check_state(bytes, size + WORD);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_journal(data, size);
    check_sealed_journal(data, size);
    check_state(data, size);
    check_sealed_state(data, size);
    return 0;
}
