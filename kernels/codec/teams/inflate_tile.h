// Turns the tokens of a window into plain bytes, a *tile* of them at a time.
//
// Each byte of the tile has a 16-bit *cell* in shared memory. The threads decode their spans into
// the cells, marking only a few cells of each match with its distance. The marks are then spread,
// and each becomes either a byte from before the tile or a pointer to an earlier cell. Replacing
// each pointer by what it points to halves every chain of them, so even one long run takes few
// steps.
#pragma once

#include "kernels/codec/teams/inflate_spans.h"

enum {
    LITERAL_CELL = 0xff00, // With the byte below it. Smaller values are distances or pointers.
    // A match marks its first cell, and its first in each later row. Tiles start at a row.
    ROW_CELLS = 16,
    JUMPS_A_PHASE = 12
};

// Both are offsets in the chunk's plain bytes.
typedef struct {
    uint32_t start, end;
} Tile;

TEAM_FUNCTION uint32_t tile_cells(const Tile *tile) {
    return (tile->end - tile->start + ROW_CELLS - 1) / ROW_CELLS * ROW_CELLS;
}

// The first row may begin with bytes that are written already.
TEAM_FUNCTION void clear_cells(const Inflater *in, InflateShared *shared, const Tile *tile, int t) {
    const SixteenBytes empty = {{0, 0, 0, 0}};
    if (t < ROW_CELLS)
        shared->cell[t] =
            tile->start + t < in->written ? LITERAL_CELL | in->plain[tile->start + t] : 0;
    for (uint32_t i = ROW_CELLS + 8 * t; i < tile_cells(tile); i += 8 * THREADS)
        *(SixteenBytes *)&shared->cell[i] = empty;
    if (t == 0)
        shared->has_matches = 0;
}

// A match that crosses the end of the tile is read again for the next one.
TEAM_FUNCTION void mark_span(InflateShared *shared, const Window *window, const Tile *tile, int t) {
    Spans *spans = &shared->spans;
    uint32_t start = span_start(window, t), end = start + window->span_bits;
    uint32_t position = start + spans->resume[t];
    int at = (int)(spans->output[t] - tile->start), cells = (int)(tile->end - tile->start);
    bool has_matches = false;
    while (position < end && at < cells) {
        Token token = read_token(shared, position);
        int next = at + (int)token.bytes;
        if (token.bytes == 1) {
            shared->cell[at] = (uint16_t)(LITERAL_CELL | token.value);
        } else {
            if (token.bytes == 0)
                break;
            if (token.value > tile->start + at)
                atomic_or(&shared->is_corrupt, 1);
            has_matches = true;
            for (int i = at < 0 ? 0 : at; i < next && i < cells; i = (i | (ROW_CELLS - 1)) + 1)
                shared->cell[i] = (uint16_t)token.value;
            if (next > cells)
                break;
        }
        at = next;
        position += token.bits;
    }
    spans->resume[t] = (uint16_t)(position - start);
    spans->output[t] = tile->start + at;
    if (has_matches)
        atomic_or(&shared->has_matches, 1);
}

// Gives each empty cell of a row the value of the cell before it.
TEAM_FUNCTION void spread_marks(uint16_t *row) {
    uint32_t high = 0;
    TEAM_UNROLL
    for (int part = 0; part < ROW_CELLS / 8; part++) {
        SixteenBytes cells = ((SixteenBytes *)row)[part];
        TEAM_UNROLL
        for (int i = 0; i < 4; i++) {
            uint32_t low = cells.word[i] & 0xffff ? cells.word[i] & 0xffff : high;
            high = cells.word[i] >> 16 ? cells.word[i] >> 16 : low;
            cells.word[i] = high << 16 | low;
        }
        ((SixteenBytes *)row)[part] = cells;
    }
}

// A thread loads several bytes before it uses any, so that it waits for memory only once.
TEAM_FUNCTION void distances_to_pointers(const Inflater *in, InflateShared *shared,
                                         const Tile *tile, int t) {
    enum { AT_ONCE = 8 };
    const uint8_t *plain = in->plain + tile->start;
    int cells = (int)tile_cells(tile);
    for (int first = t; first < cells; first += AT_ONCE * THREADS) {
        int source[AT_ONCE], cell[AT_ONCE];
        TEAM_UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            int i = first + k * THREADS;
            cell[k] = i < cells ? shared->cell[i] : (int)LITERAL_CELL;
            source[k] = i - cell[k];
        }
        TEAM_UNROLL
        for (int k = 0; k < AT_ONCE; k++)
            if (cell[k] < LITERAL_CELL && source[k] < 0)
                source[k] = LITERAL_CELL | plain[source[k]];
        TEAM_UNROLL
        for (int k = 0; k < AT_ONCE; k++)
            if (cell[k] < LITERAL_CELL)
                shared->cell[first + k * THREADS] = (uint16_t)source[k];
    }
}

// Follows the pointers of four cells for a while, and returns whether any is left. Other threads
// read these cells meanwhile. That is safe, since every value that a cell takes stands for the same
// byte, and it lets the threads shorten each other's chains without waiting at a barrier.
TEAM_FUNCTION bool jump_pointers(volatile uint16_t *cell, uint32_t first) {
    volatile AliasedU64 *own = (volatile AliasedU64 *)&cell[first];
    uint64_t four = *own;
    uint32_t value[4];
    TEAM_UNROLL
    for (int k = 0; k < 4; k++)
        value[k] = (uint16_t)(four >> 16 * k);
    for (int jump = 0; (value[0] & value[1] & value[2] & value[3]) < LITERAL_CELL; jump++) {
        if (jump == JUMPS_A_PHASE)
            return true;
        TEAM_UNROLL
        for (int k = 0; k < 4; k++)
            value[k] = value[k] < LITERAL_CELL ? cell[value[k]] : value[k];
        *own = (uint64_t)(value[3] << 16 | value[2]) << 32 | (value[1] << 16 | value[0]);
    }
    return false;
}

TEAM_FUNCTION void resolve_matches(const Inflater *in, InflateShared *shared, const Tile *tile) {
    EACH_THREAD(t, THREADS) {
        for (uint32_t i = ROW_CELLS * t; i < tile_cells(tile); i += ROW_CELLS * THREADS)
            spread_marks(&shared->cell[i]);
    }
    EACH_THREAD(t, THREADS) {
        distances_to_pointers(in, shared, tile, t);
        if (t == 0)
            shared->unresolved_phases = 0;
    }
    for (uint32_t phase = 0, unresolved = 0; unresolved == phase; phase++) {
        EACH_THREAD(t, THREADS) {
            bool has_pointers = false;
            for (uint32_t i = 4 * t; i < tile_cells(tile); i += 4 * THREADS)
                has_pointers |= jump_pointers(shared->cell, i);
            if (has_pointers)
                atomic_max(&shared->unresolved_phases, phase + 1);
        }
        unresolved = shared->unresolved_phases;
        team_wait();
    }
}

// Writes whole rows. What lies beyond the tile's end is written over later, or is padding.
TEAM_FUNCTION void write_cells(const Inflater *in, const InflateShared *shared, const Tile *tile,
                               int t) {
    for (uint32_t i = 8 * t; i < tile_cells(tile); i += 8 * THREADS) {
        SixteenBytes cells = *(const SixteenBytes *)&shared->cell[i];
        uint64_t bytes = 0;
        TEAM_UNROLL
        for (int k = 0; k < 4; k++)
            bytes |= (uint64_t)((cells.word[k] & 0xff) | (cells.word[k] >> 8 & 0xff00)) << 16 * k;
        *(AliasedU64 *)(in->plain + tile->start + i) = bytes;
    }
}

// Writes the bytes of the spans up to `last`. Returns false if they are too many for the chunk, or
// if a match reaches back before its start.
TEAM_FUNCTION bool write_spans(Inflater *in, InflateShared *shared, const Window *window,
                               uint32_t last) {
    Spans *spans = &shared->spans;
    EACH_THREAD(t, THREADS) {
        spans->resume[t] = spans->entry[t];
        spans->output[t] = (uint32_t)t > last ? 0 : spans->output[t] + (t == 0 ? in->written : 0);
    }
    uint32_t end = team_prefix_sum(spans->output, THREADS);
    if (end > in->plain_bytes)
        return false;
    for (uint32_t first = in->written; in->written < end; first = 0) {
        uint32_t start = in->written / ROW_CELLS * ROW_CELLS;
        Tile tile = {start, smaller_u32(end, start + TILE_BYTES)};
        EACH_THREAD(t, THREADS) {
            clear_cells(in, shared, &tile, t);
            if (t == 0)
                spans->output[0] += first;
        }
        EACH_THREAD(t, THREADS) {
            if ((uint32_t)t <= last)
                mark_span(shared, window, &tile, t);
        }
        if (shared->is_corrupt)
            return false;
        if (shared->has_matches)
            resolve_matches(in, shared, &tile);
        EACH_THREAD(t, THREADS) {
            write_cells(in, shared, &tile, t);
        }
        in->written = tile.end;
    }
    return true;
}
