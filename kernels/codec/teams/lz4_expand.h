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

typedef struct __attribute__((aligned(16), may_alias)) {
    uint16_t cell[THREAD_BYTES];
} ThreadCells;

// Each round reads one copy of the cells, and writes the other.
typedef struct {
    __attribute__((aligned(16))) uint16_t cells[2][TILE_BYTES];
    uint32_t rounds_needed;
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

// `window_start` is where the output of the window's first sequence starts.
TEAM_FUNCTION ThreadCells first_cells(const Lz4Block *block, const WindowSequences *found,
                                      uint32_t window_start, const Lz4Tile *tile, int32_t first) {
    uint32_t from = (uint32_t)(first > tile->start ? first : tile->start);
    uint32_t n = sequence_holding(found, from);
    Lz4Sequence sequence = found->sequence[n];
    uint32_t literal_shift = sequence.literals - (n ? found->sequence[n - 1].end : window_start);
    // A match that overlaps itself repeats the bytes before it, so its source is always among them.
    uint32_t phase =
        from > sequence.match_start ? (from - sequence.match_start) % sequence.distance : 0;
    ThreadCells cells = {{0}};
    TEAM_UNROLL
    for (int i = 0; i < THREAD_BYTES; i++) {
        if (first + i < tile->start || first + i >= tile->end)
            continue;
        uint32_t position = (uint32_t)(first + i);
        if (position == sequence.end) {
            sequence = found->sequence[++n];
            literal_shift = sequence.literals - position;
            phase = 0;
        }
        bool is_literal = position < sequence.match_start;
        int32_t source = (int32_t)(sequence.match_start - sequence.distance + phase);
        const uint8_t *known =
            is_literal ? block->stored + (uint32_t)(position + literal_shift) : tile->out + source;
        cells.cell[i] = is_literal || source < tile->start
                            ? *known
                            : (uint16_t)(FIRST_REFERENCE + source - tile->origin);
        phase = is_literal || phase + 1 == sequence.distance ? 0 : phase + 1;
    }
    return cells;
}

TEAM_FUNCTION bool has_references(const ThreadCells *cells) {
    uint32_t all = 0;
    TEAM_UNROLL
    for (int i = 0; i < THREAD_BYTES; i++)
        all |= cells->cell[i];
    return all >= FIRST_REFERENCE;
}

TEAM_FUNCTION void follow_references(ThreadCells *cells, const uint16_t *tile_cells) {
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

TEAM_FUNCTION void expand_tile(const Lz4Block *block, uint32_t window_start, const Lz4Tile *tile,
                               Lz4Expansion *shared) {
    TileCells *state = &shared->tile;
    EACH_THREAD(t, THREADS) {
        int32_t first = tile->origin + THREAD_BYTES * t;
        if (first < tile->end)
            ((ThreadCells *)state->cells[0])[t] =
                first_cells(block, &shared->found, window_start, tile, first);
        if (t == 0)
            state->rounds_needed = 1;
    }
    for (uint32_t round = 0, rounds = 1; round < rounds; round++) {
        EACH_THREAD(t, THREADS) {
            int32_t first = tile->origin + THREAD_BYTES * t;
            if (first >= tile->end)
                continue;
            ThreadCells cells = ((const ThreadCells *)state->cells[round % 2])[t];
            bool is_due = round == 0 || has_references(&cells);
            follow_references(&cells, state->cells[round % 2]);
            ((ThreadCells *)state->cells[1 - round % 2])[t] = cells;
            if (has_references(&cells))
                atomic_max(&state->rounds_needed, round + 2);
            else if (is_due)
                store_cells(tile, first, &cells);
        }
        rounds = state->rounds_needed;
        team_wait();
    }
}

// Returns whether the block is valid. If it is not, its part of `chunk` is undefined.
TEAM_FUNCTION bool expand_block(const Lz4Block *block, uint8_t *chunk, Lz4Expansion *shared) {
    uint32_t token = 0, decoded = 0;
    while (token < block->stored_bytes) {
        find_sequences(block, token, decoded, &shared->links, &shared->found);
        if (shared->found.faults > 0)
            return false;
        token = shared->found.next_token;
        int32_t end = (int32_t)shared->found.sequence[shared->found.count - 1].end;
        Lz4Tile tile = {chunk + block->start, 0, (int32_t)decoded, 0};
        for (; tile.start < end; tile.start = tile.end) {
            tile.origin = tile.start - (int32_t)((block->start + tile.start) % THREAD_BYTES);
            tile.end = (int32_t)min_i64(end, tile.origin + TILE_BYTES);
            expand_tile(block, decoded, &tile, shared);
        }
        decoded = (uint32_t)end;
    }
    return decoded == block->bytes;
}
