// Decodes one LZ4 block of any size with a whole team, a window of sequences at a time.
//
// A window's output is made in *tiles*, of which each thread has 8 bytes. A byte is known at once
// if it is a literal, or a copy from before the tile. Any other refers to an earlier byte of the
// tile. References are followed in rounds, each of which cuts every chain of them to a quarter.
#pragma once

#include "kernels/codec/teams/lz4_sequences.h"

enum {
    THREAD_BYTES = 8,
    TILE_BYTES = THREAD_BYTES * THREADS,
    // A *cell* under this is a byte's value. Any other is this plus a position in the tile.
    FIRST_REFERENCE = 256,
    ROUND_STEPS = 3
};

typedef struct {
    uint32_t cell[THREAD_BYTES];
} ThreadCells;

typedef uint16_t __attribute__((may_alias)) SharedCell;

// Each round reads one copy of the cells, and writes the other.
typedef struct {
    SixteenBytes cells[2][THREADS];
    uint32_t last_round_due; // Rounds are counted through all the tiles of a window.
} TileCells;

typedef struct {
    WindowSequences found;
    union {
        TokenLinks links;
        TileCells tile;
    };
} Lz4Expansion;

// A tile's bytes are `out[start]` up to `out[end]`. Its first cell stands for `out[origin]`, which
// is up to 7 bytes earlier, so that each thread's bytes make an aligned word.
typedef struct {
    uint8_t *out;
    int32_t origin, start, end;
    uint32_t window_start; // Where the output of the window's first sequence starts.
} Lz4Tile;

TEAM_FUNCTION uint32_t sequence_holding(const WindowSequences *found, uint32_t position) {
    uint32_t low = 0, high = found->count - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (found->sequence[middle].end > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// Where a thread stands in the window's sequences.
typedef struct {
    uint32_t number;
    Lz4Sequence sequence;
    uint32_t literal_shift; // From a literal's position as decoded to its position as stored.
    // A match that overlaps itself repeats the `distance` bytes before it. The next byte's source
    // is taken from among those, at this place, so that a long run makes no chain of references.
    uint32_t phase;
} SequenceCursor;

TEAM_FUNCTION SequenceCursor cursor_at(const WindowSequences *found, uint32_t window_start,
                                       uint32_t position) {
    uint32_t n = sequence_holding(found, position);
    SequenceCursor cursor = {n, found->sequence[n], 0, 0};
    const Lz4Sequence *sequence = &cursor.sequence;
    cursor.literal_shift = sequence->literals - (n ? found->sequence[n - 1].end : window_start);
    if (position > sequence->match_start) {
        cursor.phase = position - sequence->match_start;
        if (cursor.phase >= sequence->distance)
            cursor.phase %= sequence->distance;
    }
    return cursor;
}

TEAM_FUNCTION uint32_t cursor_source(const SequenceCursor *cursor) {
    return cursor->sequence.match_start - cursor->sequence.distance + cursor->phase;
}

TEAM_FUNCTION uint32_t next_phase(const SequenceCursor *cursor) {
    return cursor->phase + 1 == cursor->sequence.distance ? 0 : cursor->phase + 1;
}

// The quick way, for 8 bytes of one match that started before the tile.
TEAM_FUNCTION ThreadCells cells_of_long_match(SequenceCursor cursor, const Lz4Tile *tile) {
    ThreadCells cells;
    TEAM_UNROLL
    for (int i = 0; i < THREAD_BYTES; i++) {
        cells.cell[i] = tile->out[cursor_source(&cursor)];
        cursor.phase = next_phase(&cursor);
    }
    return cells;
}

// The general way. A cell outside the tile gets some valid content, which is never used. There are
// no branches, so that the loads from device memory are all under way at once.
TEAM_FUNCTION ThreadCells cells_of_sequences(const PackedRange *block, const WindowSequences *found,
                                             SequenceCursor cursor, const Lz4Tile *tile,
                                             int32_t first) {
    ThreadCells cells;
    const uint8_t *known[THREAD_BYTES];
    TEAM_UNROLL
    for (int i = 0; i < THREAD_BYTES; i++) {
        int32_t at = first + i < tile->end ? first + i : tile->end - 1;
        uint32_t position = (uint32_t)(at > tile->start ? at : tile->start);
        if (position == cursor.sequence.end) {
            cursor.sequence = found->sequence[++cursor.number];
            cursor.literal_shift = cursor.sequence.literals - position;
            cursor.phase = 0;
        }
        bool is_literal = position < cursor.sequence.match_start;
        uint32_t source = is_literal ? position + cursor.literal_shift : cursor_source(&cursor);
        bool is_reference = !is_literal && source >= (uint32_t)tile->start;
        known[i] = (is_literal ? block->stored : tile->out) + source;
        cells.cell[i] = is_reference ? FIRST_REFERENCE + source - (uint32_t)tile->origin : 0;
        cursor.phase = is_literal || at < tile->start ? cursor.phase : next_phase(&cursor);
    }
    TEAM_UNROLL
    for (int i = 0; i < THREAD_BYTES; i++)
        if (cells.cell[i] == 0)
            cells.cell[i] = *known[i];
    return cells;
}

TEAM_FUNCTION ThreadCells first_cells(const PackedRange *block, const WindowSequences *found,
                                      const Lz4Tile *tile, int32_t first) {
    SequenceCursor cursor =
        cursor_at(found, tile->window_start, (uint32_t)(first > tile->start ? first : tile->start));
    if (first >= tile->start && cursor.sequence.match_start <= (uint32_t)tile->start &&
        cursor.sequence.end >= (uint32_t)first + THREAD_BYTES)
        return cells_of_long_match(cursor, tile);
    return cells_of_sequences(block, found, cursor, tile, first);
}

TEAM_FUNCTION bool has_references(const ThreadCells *cells) {
    uint32_t all = 0;
    TEAM_UNROLL
    for (int i = 0; i < THREAD_BYTES; i++)
        all |= cells->cell[i];
    return all >= FIRST_REFERENCE;
}

TEAM_FUNCTION void follow_references(ThreadCells *cells, const SharedCell *tile_cells) {
    for (int step = 0; step < ROUND_STEPS && has_references(cells); step++) {
        TEAM_UNROLL
        for (int i = 0; i < THREAD_BYTES; i++)
            if (cells->cell[i] >= FIRST_REFERENCE)
                cells->cell[i] = tile_cells[cells->cell[i] - FIRST_REFERENCE];
    }
}

TEAM_FUNCTION void store_cells(const Lz4Tile *tile, int32_t first, const ThreadCells *cells) {
    uint64_t word = 0;
    TEAM_UNROLL
    for (int i = 0; i < THREAD_BYTES; i++)
        word |= (uint64_t)cells->cell[i] << 8 * i;
    if (first >= tile->start && first + THREAD_BYTES <= tile->end)
        *(AliasedU64 *)(tile->out + first) = word;
    else
        for (int32_t at = first; at < first + THREAD_BYTES; at++, word >>= 8)
            if (at >= tile->start && at < tile->end)
                tile->out[at] = (uint8_t)word;
}

TEAM_FUNCTION SixteenBytes pack_cells(const ThreadCells *cells) {
    SixteenBytes packed;
    TEAM_UNROLL
    for (int i = 0; i < THREAD_BYTES; i += 2)
        packed.word[i / 2] = cells->cell[i] | cells->cell[i + 1] << 16;
    return packed;
}

TEAM_FUNCTION ThreadCells unpack_cells(SixteenBytes packed) {
    ThreadCells cells;
    TEAM_UNROLL
    for (int i = 0; i < THREAD_BYTES; i++)
        cells.cell[i] = packed.word[i / 2] >> 16 * (i % 2) & 0xffff;
    return cells;
}

// Ends a thread's round: it stores its bytes if they are all known, or else asks for another round.
TEAM_FUNCTION void end_round(TileCells *state, const Lz4Tile *tile, uint32_t round, int thread,
                             const ThreadCells *cells) {
    state->cells[round % 2][thread] = pack_cells(cells);
    if (has_references(cells))
        atomic_max(&state->last_round_due, round + 1);
    else
        store_cells(tile, tile->origin + THREAD_BYTES * thread, cells);
}

TEAM_FUNCTION bool round_is_due(const TileCells *state, uint32_t round) {
    bool is_due = state->last_round_due == round;
    team_wait();
    return is_due;
}

// Takes the number of its first round, and returns that of the next tile's.
TEAM_FUNCTION uint32_t expand_tile(const PackedRange *block, const Lz4Tile *tile, uint32_t round,
                                   Lz4Expansion *shared) {
    TileCells *state = &shared->tile;
    int busy_threads = (tile->end - tile->origin + THREAD_BYTES - 1) / THREAD_BYTES;
    EACH_THREAD(t, THREADS) {
        if (t >= busy_threads)
            continue;
        ThreadCells cells =
            first_cells(block, &shared->found, tile, tile->origin + THREAD_BYTES * t);
        end_round(state, tile, round, t, &cells);
    }
    while (round_is_due(state, ++round)) {
        const SixteenBytes *before = state->cells[(round - 1) % 2];
        EACH_THREAD(t, THREADS) {
            if (t >= busy_threads)
                continue;
            ThreadCells cells = unpack_cells(before[t]);
            if (has_references(&cells)) {
                follow_references(&cells, (const SharedCell *)before);
                end_round(state, tile, round, t, &cells);
            } else {
                state->cells[round % 2][t] = before[t];
            }
        }
    }
    return round;
}

// Makes the output of the sequences that were found, which is from `start` to `end` in the block.
TEAM_FUNCTION void expand_window(const PackedRange *block, uint8_t *chunk, uint32_t start,
                                 uint32_t end, Lz4Expansion *shared) {
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            shared->tile.last_round_due = 0;
    }
    Lz4Tile tile = {chunk + block->start, 0, (int32_t)start, 0, start};
    for (uint32_t round = 0; tile.start < (int32_t)end; tile.start = tile.end) {
        tile.origin = tile.start - (int32_t)((block->start + tile.start) % THREAD_BYTES);
        tile.end =
            tile.origin + TILE_BYTES < (int32_t)end ? tile.origin + TILE_BYTES : (int32_t)end;
        round = expand_tile(block, &tile, round, shared);
    }
}

// Returns whether the block is valid. If it is not, its part of `chunk` is undefined.
TEAM_FUNCTION bool expand_block(const PackedRange *block, uint8_t *chunk, Lz4Expansion *shared) {
    uint32_t token = 0, decoded = 0;
    while (token < block->stored_bytes) {
        find_sequences(block, token, decoded, &shared->links, &shared->found);
        if (shared->found.faults > 0)
            return false;
        token = shared->found.next_token;
        uint32_t end = shared->found.sequence[shared->found.count - 1].end;
        expand_window(block, chunk, decoded, end, shared);
        decoded = end;
    }
    return decoded == block->bytes;
}
