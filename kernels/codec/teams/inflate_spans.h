// Finds where tokens start in a *window* of a Huffman block, so that all threads can decode at
// once.
//
// The window is cut into equal *spans* of bits, one for each thread. A span's *entry* is the offset
// of the first token that starts in it, and its *exit* is the next span's entry. Only the first
// entry is known. Each thread guesses its own and decodes from there, which mostly gives the right
// exit all the same, because a Huffman decoder that starts wrongly soon falls into step. Then, in
// rounds, each takes its neighbour's exit as its entry, until they agree.
//
// Codewords of nearly equal length fall into step slowly or never. For those, each thread works out
// its exit for every possible entry. That costs as much as about ten rounds, whatever the code.
#pragma once

#include "kernels/codec/teams/inflate_codes.h"

enum { STOP_IS_INVALID = 0x8000, LEAST_SPAN_WORDS = 3 };

typedef struct {
    uint32_t start; // The position of the first token in the window's first word.
    uint32_t span_bits, span_count;
} BitWindow;

// A window for about so many bits. Spans have an odd number of words, so that the threads of a warp
// read from different banks of shared memory.
TEAM_FUNCTION BitWindow window_for(const Inflater *in, uint32_t bits) {
    uint32_t windows = bits / (THREADS * MOST_SPAN_WORDS * 32) + 1;
    uint32_t words = (bits / windows / (THREADS * 32) + 1) | 1;
    uint32_t span_bits = 32 * (words < LEAST_SPAN_WORDS ? (uint32_t)LEAST_SPAN_WORDS : words);
    BitWindow window = {in->position % 32, span_bits, smaller_u32(THREADS, bits / span_bits + 1)};
    return window;
}

TEAM_FUNCTION uint32_t span_start(const BitWindow *window, uint32_t span) {
    return window->start + span * window->span_bits;
}

// Decodes a span from its entry. It carries on past a stop, which a wrong entry may have made up.
TEAM_FUNCTION void measure_span(InflateShared *shared, const BitWindow *window, int t) {
    Spans *spans = &shared->spans;
    uint32_t start = span_start(window, t), end = start + window->span_bits;
    uint32_t position = start + spans->entry[t], bytes = 0, stop = 0;
    while (position < end) {
        Token token = read_token(shared, position);
        position += token.bits;
        bytes += token.bytes;
        if (token.bytes == 0 && stop == 0) {
            stop = (position - start) | (token.value ? STOP_IS_INVALID : 0);
            spans->output[t] = bytes;
        }
    }
    if (stop == 0)
        spans->output[t] = bytes;
    spans->stop[t] = (uint16_t)stop;
    spans->exit[t] = (uint8_t)(position - end);
    spans->is_measured[t] = true;
}

TEAM_FUNCTION void set_entry(Spans *spans, uint32_t span, uint8_t entry) {
    spans->is_measured[span] = spans->is_measured[span] && spans->entry[span] == entry;
    spans->entry[span] = entry;
}

TEAM_FUNCTION RoundTally run_round(InflateShared *shared, const BitWindow *window, int round) {
    Spans *spans = &shared->spans;
    RoundTally *tally = &spans->tally[round];
    EACH_THREAD(t, THREADS) {
        if ((uint32_t)t < window->span_count && !spans->is_measured[t])
            measure_span(shared, window, t);
    }
    EACH_THREAD(t, THREADS) {
        if ((uint32_t)t >= window->span_count)
            continue;
        if (spans->stop[t])
            atomic_min(&tally->first_stopped, t);
        if (t > 0 && spans->entry[t] != spans->exit[t - 1]) {
            set_entry(spans, t, spans->exit[t - 1]);
            atomic_min(&tally->first_unsettled, t);
            atomic_add(&tally->unsettled_count, 1);
        }
    }
    return *tally;
}

// The exit of a span if a token starts at an offset in it. Only the latest offsets are kept.
TEAM_FUNCTION uint8_t *ring_exit(ExitWork *work, uint32_t span, uint32_t offset) {
    return &work->rings[offset % RING_POSITIONS / 4][span][offset % 4];
}

// Works backwards: the exit from an offset is the exit from the end of the token that starts there.
TEAM_FUNCTION void find_all_exits(InflateShared *shared, const BitWindow *window, int t) {
    uint32_t start = span_start(window, t);
    for (uint32_t offset = window->span_bits; offset-- > 0;) {
        uint32_t next = offset + read_token(shared, start + offset).bits;
        *ring_exit(&shared->exits, t, offset) = next >= window->span_bits
                                                    ? (uint8_t)(next - window->span_bits)
                                                    : *ring_exit(&shared->exits, t, next);
    }
}

// Follows an entry through a group of spans to its exit, and may set their entries on the way.
TEAM_FUNCTION uint8_t cross_group(InflateShared *shared, const BitWindow *window, uint32_t group,
                                  uint8_t entry, bool sets_entries) {
    uint32_t end = smaller_u32(window->span_count, (group + 1) * GROUP_SPANS);
    for (uint32_t span = group * GROUP_SPANS; span < end; span++) {
        if (sets_entries)
            set_entry(&shared->spans, span, entry);
        entry = *ring_exit(&shared->exits, span, entry);
    }
    return entry;
}

TEAM_FUNCTION void find_entries_exhaustively(InflateShared *shared, const BitWindow *window) {
    ExitWork *work = &shared->exits;
    EACH_THREAD(t, THREADS) {
        if ((uint32_t)t < window->span_count)
            find_all_exits(shared, window, t);
    }
    EACH_THREAD(t, THREADS) {
        for (uint32_t i = t; i < SPAN_GROUPS * LONGEST_TOKEN; i += THREADS)
            work->group_exit[i / LONGEST_TOKEN][i % LONGEST_TOKEN] =
                cross_group(shared, window, i / LONGEST_TOKEN, i % LONGEST_TOKEN, false);
    }
    EACH_THREAD(t, THREADS) {
        if (t >= SPAN_GROUPS)
            continue;
        uint8_t entry = 0;
        for (int group = 0; group < t; group++)
            entry = work->group_exit[group][entry];
        (void)cross_group(shared, window, t, entry, true);
    }
}

// Loads the window and measures its spans. Returns the last span that belongs to the block.
TEAM_FUNCTION uint32_t settle_spans(const Inflater *in, InflateShared *shared,
                                    const BitWindow *window) {
    Spans *spans = &shared->spans;
    EACH_THREAD(t, THREADS) {
        stage_window(in, shared, t,
                     window->span_count * window->span_bits / 32 + WINDOW_SLACK_WORDS);
        spans->entry[t] = 0;
        spans->is_measured[t] = false;
        RoundTally empty = {THREADS, window->span_count - 1, 0};
        if (t <= MOST_ROUNDS)
            spans->tally[t] = empty;
    }
    for (int round = 0; round < MOST_ROUNDS; round++) {
        RoundTally tally = run_round(shared, window, round);
        if (tally.first_unsettled > tally.first_stopped)
            return tally.first_stopped;
        // If two thirds of the guesses gave a wrong exit, the rounds would not suffice.
        if (round == 1 && 3 * tally.unsettled_count > 2 * window->span_count)
            break;
    }
    find_entries_exhaustively(shared, window);
    return run_round(shared, window, MOST_ROUNDS).first_stopped;
}
