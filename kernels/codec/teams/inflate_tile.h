// Turns the tokens of a window into plain bytes.
//
// Each byte has a 16-bit *cell*. The threads decode their spans into the cells of a *stretch* of
// bytes, marking only a few cells of each match. A stretch is long, so that most threads have a
// share in it even if the data is very compressible. It is then finished a *tile* at a time in
// shared memory. The marks are spread, and each becomes either a byte from before the tile or a
// pointer to an earlier cell. Replacing each pointer by what it points to halves every chain of
// them, so even a long chain takes few steps.
#pragma once

#include "kernels/codec/teams/inflate_spans.h"

enum {
    // A cell is 0 while it is empty, and a match's mark is its distance. A run, which is a match at
    // distance 1, would make a long chain. Its mark is RUN_CELL plus its first place in the tile.
    RUN_CELL = 0x9000,
    LITERAL_CELL = 0xff00, // With the byte below it.
    // A match marks its first cell, and its first in each later row. Tiles start at a row.
    ROW_CELLS = 16,
    JUMPS_A_PHASE = 12
};

// A stretch or a tile. Both ends are offsets in the chunk's plain bytes.
typedef struct {
    uint32_t start, end;
    uint16_t *marks;
} CellRange;

TEAM_FUNCTION uint32_t cell_count(const CellRange *range) {
    return (range->end - range->start + ROW_CELLS - 1) / ROW_CELLS * ROW_CELLS;
}

// The first row may begin with bytes that are written already.
TEAM_FUNCTION void clear_cells(const Inflater *in, const CellRange *stretch, int t) {
    const SixteenBytes empty = {{0, 0, 0, 0}};
    uint32_t at = stretch->start + t;
    if (t < ROW_CELLS)
        stretch->marks[t] = at < in->written ? LITERAL_CELL | in->plain[at] : 0;
    for (uint32_t i = ROW_CELLS + 8 * t; i < cell_count(stretch); i += 8 * THREADS)
        *(SixteenBytes *)&stretch->marks[i] = empty;
}

// Marks those cells of a token that lie in the stretch. The token starts at cell `at`.
TEAM_FUNCTION void mark_token(const CellRange *stretch, const Token *token, int at) {
    int cells = (int)(stretch->end - stretch->start);
    int end = at + (int)token->bytes < cells ? at + (int)token->bytes : cells;
    uint32_t mark = token->bytes == 1 ? LITERAL_CELL | token->value : token->value;
    TEAM_NO_UNROLL
    for (int i = at < 0 ? 0 : at; i < end; i = (i | (ROW_CELLS - 1)) + 1) {
        int in_tile = at - (i & -TILE_BYTES);
        stretch->marks[i] =
            (uint16_t)(mark == 1 ? RUN_CELL + (in_tile < 0 ? 0 : in_tile) : (int)mark);
    }
}

// A match that crosses the end of the stretch is read again for the next one.
TEAM_FUNCTION void mark_span(InflateShared *shared, const BitWindow *window,
                             const CellRange *stretch, int t) {
    Spans *spans = &shared->spans;
    uint32_t start = span_start(window, t), end = start + window->span_bits;
    uint32_t position = start + spans->resume[t], written = spans->output[t];
    bool has_matches = false, reaches_too_far = false;
    while (position < end && written < stretch->end) {
        Token token = read_token(shared, position);
        mark_token(stretch, &token, (int)(written - stretch->start));
        has_matches |= token.bytes > 1;
        reaches_too_far |= token.bytes > 1 && token.value > written;
        if (written + token.bytes > stretch->end)
            break;
        written += token.bytes;
        position = token.bytes ? position + token.bits : end;
    }
    spans->resume[t] = (uint16_t)(position - start);
    spans->output[t] = written;
    if (has_matches)
        atomic_or(&shared->has_matches, 1);
    if (reaches_too_far)
        atomic_or(&shared->is_corrupt, 1);
}

// Copies a row, and gives each empty cell the value of the cell before it.
TEAM_FUNCTION void spread_marks(uint16_t *row, const uint16_t *marks) {
    SixteenBytes parts[] = {((const SixteenBytes *)marks)[0], ((const SixteenBytes *)marks)[1]};
    uint32_t high = 0;
    TEAM_UNROLL
    for (int part = 0; part < ROW_CELLS / 8; part++) {
        SixteenBytes cells = parts[part];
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
TEAM_FUNCTION void marks_to_pointers(const Inflater *in, InflateShared *shared,
                                     const CellRange *tile, int t) {
    enum { AT_ONCE = 8 };
    const uint8_t *plain = in->plain + tile->start;
    int cells = (int)cell_count(tile);
    for (int first = t; first < cells; first += AT_ONCE * THREADS) {
        int source[AT_ONCE], cell[AT_ONCE];
        TEAM_UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            int i = first + k * THREADS;
            cell[k] = i < cells ? shared->cell[i] : (int)LITERAL_CELL;
            source[k] = cell[k] >= RUN_CELL ? cell[k] - RUN_CELL - 1 : i - cell[k];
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

TEAM_FUNCTION void resolve_matches(const Inflater *in, InflateShared *shared,
                                   const CellRange *tile) {
    EACH_THREAD(t, THREADS) {
        for (uint32_t i = ROW_CELLS * t; i < cell_count(tile); i += ROW_CELLS * THREADS)
            spread_marks(&shared->cell[i], &tile->marks[i]);
    }
    EACH_THREAD(t, THREADS) {
        marks_to_pointers(in, shared, tile, t);
        if (t == 0)
            shared->unresolved_phases = 0;
    }
    for (uint32_t phase = 0, unresolved = 0; unresolved == phase; phase++) {
        EACH_THREAD(t, THREADS) {
            bool has_pointers = false;
            for (uint32_t i = 4 * t; i < cell_count(tile); i += 4 * THREADS)
                has_pointers |= jump_pointers(shared->cell, i);
            if (has_pointers)
                atomic_max(&shared->unresolved_phases, phase + 1);
        }
        unresolved = shared->unresolved_phases;
        team_wait();
    }
}

// Writes whole rows. What lies beyond the tile's end is written over later, or is padding.
TEAM_FUNCTION void write_cells(const Inflater *in, const CellRange *range, int t) {
    for (uint32_t i = 8 * t; i < cell_count(range); i += 8 * THREADS) {
        SixteenBytes cells = *(const SixteenBytes *)&range->marks[i];
        uint64_t bytes = 0;
        TEAM_UNROLL
        for (int k = 0; k < 4; k++)
            bytes |= (uint64_t)((cells.word[k] & 0xff) | (cells.word[k] >> 8 & 0xff00)) << 16 * k;
        *(AliasedU64 *)(in->plain + range->start + i) = bytes;
    }
}

TEAM_FUNCTION void write_stretch(const Inflater *in, InflateShared *shared,
                                 const CellRange *stretch) {
    for (uint32_t start = stretch->start; start < stretch->end; start += TILE_BYTES) {
        CellRange tile = {start, smaller_u32(stretch->end, start + TILE_BYTES),
                          stretch->marks + (start - stretch->start)};
        if (shared->has_matches) {
            resolve_matches(in, shared, &tile);
            tile.marks = shared->cell;
        }
        EACH_THREAD(t, THREADS) {
            write_cells(in, &tile, t);
        }
    }
}

// Writes the bytes of the spans up to `last`. Returns false if they are too many for the chunk, or
// if a match reaches back before its start.
TEAM_FUNCTION bool write_spans(Inflater *in, InflateShared *shared, const BitWindow *window,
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
        // Scattered marks are quicker to write to shared memory, if they all fit.
        CellRange stretch = {start, smaller_u32(end, start + STRETCH_BYTES),
                             end - start <= TILE_BYTES ? shared->cell : in->marks};
        EACH_THREAD(t, THREADS) {
            clear_cells(in, &stretch, t);
            if (t == 0) {
                spans->output[0] += first;
                shared->has_matches = 0;
            }
        }
        EACH_THREAD(t, THREADS) {
            if ((uint32_t)t <= last)
                mark_span(shared, window, &stretch, t);
        }
        if (shared->is_corrupt)
            return false;
        write_stretch(in, shared, &stretch);
        in->written = stretch.end;
    }
    return true;
}
