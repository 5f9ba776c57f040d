// Encodes each chunk as one zstd frame (RFC 8878), in which each segment is a block. Blocks are
// made side by side, so none relies on the tables or the distances of an earlier one.
//
// For Blosc, each of its own, much larger blocks becomes a frame, and blosc_wrap.c does the rest.
#include "kernels/codec/coders.h"
#include "kernels/codec/teams/far_distance.h"
#include "kernels/codec/teams/zstd_literals.h"
#include "kernels/codec/teams/zstd_sequences.h"

enum {
    WINDOW_LOG = 19, // How far back a match may reach. It is that of libzstd's level 1.
    FRAME_HEADER_BYTES = 10,
    BLOCK_HEADER_BYTES = 3,
    MOST_FRAGMENT_BYTES =
        BLOSC_NUMBER_BYTES + FRAME_HEADER_BYTES + BLOCK_HEADER_BYTES + ZSTD_SEGMENT_BYTES,
    // Bounds on the parts of a compressed block, so that no more than these need be cleared.
    MOST_TABLE_BYTES = 512,
    MOST_SEQUENCE_BYTES = 8
};

typedef enum { BLOCK_RAW, BLOCK_REPEATED, BLOCK_COMPRESSED } BlockType;

typedef struct {
    SplitSummary summary;
    union {
        MatchFinder finder;
        LiteralsCoder literals;
        SequencesCoder sequences;
    } stage;
    uint32_t votes; // For far_distance().
} ZstdShared;

// The distance between rows, or 0 if there is none that a match can use.
TEAM_FUNCTION uint32_t row_distance(const CodingTask *task, uint32_t near_distance) {
    int64_t voxels = 1;
    TEAM_UNROLL
    for (int axis = LAST_AXIS; axis >= 0; axis--)
        voxels = voxels == 1 ? task->coding.chunk[axis] : voxels;
    int64_t distance = voxels * near_distance;
    bool has_rows = voxels < extent_voxels(task->coding.chunk);
    return has_rows && distance <= 1 << WINDOW_LOG ? (uint32_t)distance : 0;
}

// Appends the content of a block, and returns its type.
TEAM_FUNCTION BlockType block_append_content(ZstdShared *shared, const PlainSegment *segment,
                                             const uint32_t *distance, uint8_t *work,
                                             ZstdBlock *block) {
    const uint32_t *counts = shared->summary.literal_counts;
    matches_survey(&shared->stage.finder, &shared->summary, segment, distance);
    if (counts[segment->data[0]] == segment->bytes) {
        block_append_bytes(block, segment->data, 1);
        return BLOCK_REPEATED;
    }
    SplitSegment split = matches_split(&shared->stage.finder, &shared->summary, segment, work);
    bool is_noise = literals_are_noise(shared->stage.literals.sums, counts, split.literal_count);
    if (!is_noise || split.literal_count < worthwhile_bytes(segment->bytes)) {
        uint32_t most_bytes =
            MOST_TABLE_BYTES + split.literal_count + MOST_SEQUENCE_BYTES * split.match_count;
        uint32_t room = (uint32_t)min_i64(most_bytes, worthwhile_bytes(segment->bytes));
        ZstdBlock compressed = {block->words, block->bytes,
                                block->bytes - BLOCK_HEADER_BYTES + room};
        team_clear(compressed.words, compressed.room, ZSTD_THREADS);
        literals_append(&shared->stage.literals, &split, counts, is_noise, &compressed);
        SequenceSource source = {split.matches, split.match_count, &shared->summary,
                                 distance[MATCH_NEAR], distance[MATCH_ROW]};
        sequences_append(&shared->stage.sequences, &source, &compressed);
        if (block_fits(&compressed)) {
            block->bytes = compressed.bytes;
            return BLOCK_COMPRESSED;
        }
    }
    block_append_bytes(block, segment->data, segment->bytes);
    return BLOCK_RAW;
}

// The header gives the size of the content, which HDF5's zstd filter needs. There is no trailer.
TEAM_FUNCTION uint8_t frame_header_byte(uint32_t content_bytes, int i) {
    enum { HAS_FOUR_BYTE_SIZE = 2 << 6, LEAST_WINDOW_LOG = 10, FIXED_BYTES = 6 };
    uint64_t fixed = 0xfd2fb528 | (uint64_t)HAS_FOUR_BYTE_SIZE << 32 |
                     (uint64_t)(WINDOW_LOG - LEAST_WINDOW_LOG) << 43;
    return (uint8_t)(i < FIXED_BYTES ? fixed >> 8 * i : content_bytes >> 8 * (i - FIXED_BYTES));
}

// The frame that a segment belongs to.
typedef struct {
    uint32_t start, bytes; // In the chunk.
    // Where the segment's block starts in its fragment. The first comes after the frame's header.
    uint32_t block_offset;
} SegmentFrame;

TEAM_FUNCTION SegmentFrame frame_of_segment(const CodingTask *task, uint32_t start) {
    bool is_blosc = stream_is_blosc(task->coding.stream);
    SegmentFrame frame = {is_blosc ? start / BLOSC_BLOCK_BYTES * BLOSC_BLOCK_BYTES : 0,
                          (uint32_t)task->chunk_bytes, 0};
    if (is_blosc)
        frame.bytes = (uint32_t)min_i64(BLOSC_BLOCK_BYTES, task->chunk_bytes - frame.start);
    if (start == frame.start)
        frame.block_offset = (is_blosc ? BLOSC_NUMBER_BYTES : 0) + FRAME_HEADER_BYTES;
    return frame;
}

TEAM_FUNCTION void zstd_encode(const CodingTask *task, int64_t team, ZstdShared *shared) {
    uint32_t chunk = (uint32_t)team / (uint32_t)task->segment_count;
    uint32_t number = (uint32_t)team % (uint32_t)task->segment_count;
    uint32_t start = number * ZSTD_SEGMENT_BYTES;
    SegmentFrame frame = frame_of_segment(task, start);
    PlainSegment segment = {task_plain(task, chunk) + start,
                            (uint32_t)min_i64(ZSTD_SEGMENT_BYTES, task->chunk_bytes - start),
                            start - frame.start};
    uint32_t near_distance = task->coding.is_shuffled ? 1 : dtype_size(task->coding.type);
    RepeatDistances distances = {(int)near_distance, (int)row_distance(task, near_distance),
                                 1 << WINDOW_LOG};
    uint32_t distance[MATCH_KINDS] = {
        near_distance,
        (uint32_t)far_distance(&task->coding, &segment, distances, ZSTD_THREADS, &shared->votes)};
    uint8_t *fragment = task_fragment_data(task, chunk, number + 1);
    uint32_t content = frame.block_offset + BLOCK_HEADER_BYTES;
    ZstdBlock block = {(uint32_t *)fragment, content, content + segment.bytes};
    BlockType type =
        block_append_content(shared, &segment, distance, task_work(task, chunk) + start, &block);
    uint32_t size = type == BLOCK_COMPRESSED ? block.bytes - content : segment.bytes;
    uint32_t header = (segment.history + segment.bytes == frame.bytes) | type << 1 | size << 3;
    EACH_THREAD(t, ZSTD_THREADS) {
        if (t < BLOCK_HEADER_BYTES)
            fragment[frame.block_offset + t] = (uint8_t)(header >> 8 * t);
        if (t < FRAME_HEADER_BYTES && frame.block_offset > 0)
            fragment[frame.block_offset - FRAME_HEADER_BYTES + t] =
                frame_header_byte(frame.bytes, t);
        if (t == 0)
            task_fragment(task, chunk, number + 1)->bytes = block.bytes;
        if (t < 2 && number == 0) // The stream has no header or trailer beside the frame's.
            task_fragment(task, chunk, t * (task->segment_count + 1))->bytes = 0;
    }
}

TEAM_KERNEL(zstd_encode, ZstdShared, ZSTD_THREADS, one_team_a_segment);

#ifndef __CUDACC__
const StreamEncoder zstd_encoder = {
    {KERNEL_zstd_encode}, ZSTD_SEGMENT_BYTES, MOST_FRAGMENT_BYTES, coding_chunk_bytes};
const StreamEncoder blosc_zstd_encoder = {{KERNEL_zstd_encode, KERNEL_blosc_wrap},
                                          ZSTD_SEGMENT_BYTES,
                                          MOST_FRAGMENT_BYTES,
                                          coding_chunk_bytes};
#endif
