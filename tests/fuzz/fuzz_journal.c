// The journal and the state, which a crash may leave in any condition. Each input is parsed as it
// is, and again with its checksums made right, or no mutation would reach the checks behind them.
#include "io/resume/journal.h"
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
    Journalled progress = {0};
    Error error = {0};
    size_t valid = 0;
    (void)journal_parse(&KEY, bytes, size, &progress, &valid, &error);
    journalled_coalesce(&progress);
    int64_t voxels = 0;
    for (size_t i = 0; i < progress.box_count; i++) {
        Box inside = box_intersect(&progress.boxes[i], &KEY.whole);
        require(memcmp(&inside, &progress.boxes[i], sizeof inside) == 0);
        voxels += box_voxels(&inside);
    }
    require(valid <= size && voxels == progress.voxels && voxels <= box_voxels(&KEY.whole));
    for (size_t i = 0; i < progress.chunk_count; i++) {
        const ChunkPlace *place = &progress.chunks[i];
        require(place->number >= 0 && place->number < KEY.chunk_count && place->home >= 0 &&
                place->home <= KEY.rank + 1 && place->offset + place->bytes > 0);
    }
    journalled_free(&progress);
}

// Each 15 bytes make a record: small numbers, or else ones at the ends of the range.
static void check_sealed_journal(const uint8_t *data, size_t size) {
    enum { FIELDS = 15, MOST_RECORDS = 64 };
    unsigned char bytes[(1 + MOST_RECORDS) * sizeof(Record)];
    Record record = journal_header(&KEY);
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
                     ? journal_box(&KEY, &box, &(Losses){value[13], value[14]})
                     : journal_chunk(&KEY, &(ChunkPlace){value[1], value[2], value[3], value[4]});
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
