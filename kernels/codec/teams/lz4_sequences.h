// Finds and checks the sequences that start in one window of an LZ4 block, with a whole team.
//
// Only a sequence's own bytes tell where the next one starts. So every byte of the window is read
// as if it were a token, which links it to a later byte. Those links are composed into leaps over
// many sequences. One thread follows the leaps from the window's first byte, which is a true token,
// and other threads fill in the sequences between.
//
// The file that includes this defines THREADS, WINDOW_BYTES and HOP_SEQUENCES.
#pragma once

#include "kernels/codec/teams/lz4_format.h"
#include "kernels/codec/teams/lz4_framing.h"

enum {
    LEAP_SEQUENCES = HOP_SEQUENCES * HOP_SEQUENCES,
    MOST_SEQUENCES = WINDOW_BYTES / LZ4_SHORTEST_SEQUENCE + 1,
    // A sequence with a longer series of length bytes ends its window. Without that limit, a window
    // full of 255s would take quadratic time.
    MOST_LINKED_LENGTH_BYTES = 40
};

// Positions count from the start of the block, as stored or as decoded.
typedef struct __attribute__((aligned(16))) {
    uint32_t literals; // As stored.
    uint32_t match_start, end;
    uint32_t distance;
} Lz4Sequence;

// Each array takes a position in the window to a later one. The window's length stands for any
// position outside it, and leads to itself.
typedef struct {
    uint16_t step[WINDOW_BYTES + 1], hop[WINDOW_BYTES + 1], leap[WINDOW_BYTES + 1];
    uint16_t token[MOST_SEQUENCES + LEAP_SEQUENCES]; // The true ones, in order.
    uint32_t decoded_bytes[THREADS];
} TokenLinks;

typedef struct {
    Lz4Sequence sequence[MOST_SEQUENCES];
    uint32_t count;
    uint32_t next_token;
    uint32_t faults;
} WindowSequences;

// The fields of a stored sequence. `next` exceeds the block's stored size if they cannot be read.
typedef struct {
    uint32_t literals, literal_bytes, match_bytes, next;
} SequenceFields;

// Completes a length from the bytes at `*at`, and moves past them. A length that does not end
// within `most` bytes, or within the block, moves `*at` beyond the block.
TEAM_FUNCTION uint32_t read_length(const PackedRange *block, uint32_t length, uint32_t *at,
                                   uint32_t most) {
    if (length < LZ4_CONTINUED)
        return length;
    for (uint32_t i = 0; i < most && *at < block->stored_bytes; i++) {
        uint32_t more = block->stored[(*at)++];
        length += more;
        if (more < 255)
            return length;
    }
    *at = block->stored_bytes + 1;
    return 0;
}

TEAM_FUNCTION SequenceFields read_sequence(const PackedRange *block, uint32_t at,
                                           uint32_t most_length_bytes) {
    uint32_t token = block->stored[at++];
    SequenceFields fields = {0, 0, 0, 0};
    fields.literal_bytes = read_length(block, token >> 4, &at, most_length_bytes);
    fields.literals = at;
    at += fields.literal_bytes;
    if (at != block->stored_bytes) {
        at += 2;
        fields.match_bytes =
            LZ4_SHORTEST_MATCH + read_length(block, token & 15, &at, most_length_bytes);
    }
    fields.next = at;
    return fields;
}

TEAM_FUNCTION void compose_links(uint16_t *longer, const uint16_t *link, uint32_t window_bytes) {
    EACH_THREAD(t, THREADS) {
        for (uint32_t from = t; from <= window_bytes; from += THREADS) {
            uint32_t to = from;
            TEAM_UNROLL
            for (int i = 0; i < HOP_SEQUENCES; i++)
                to = link[to];
            longer[from] = (uint16_t)to;
        }
    }
}

TEAM_FUNCTION void link_tokens(const PackedRange *block, uint32_t start, uint32_t window_bytes,
                               TokenLinks *links) {
    EACH_THREAD(t, THREADS) {
        for (uint32_t from = t; from <= window_bytes; from += THREADS) {
            uint32_t to = window_bytes;
            if (from < window_bytes)
                to = read_sequence(block, start + from, MOST_LINKED_LENGTH_BYTES).next - start;
            links->step[from] = (uint16_t)(to < window_bytes ? to : window_bytes);
        }
    }
    compose_links(links->hop, links->step, window_bytes);
    compose_links(links->leap, links->hop, window_bytes);
}

// Lists the true tokens, and returns their number.
TEAM_FUNCTION uint32_t list_tokens(uint32_t window_bytes, TokenLinks *links,
                                   WindowSequences *found) {
    EACH_THREAD(t, THREADS) {
        if (t > 0)
            continue;
        uint32_t count = 0;
        for (uint32_t at = 0; at < window_bytes; at = links->leap[at], count += LEAP_SEQUENCES)
            links->token[count] = (uint16_t)at;
        found->count = count;
        found->faults = 0;
    }
    uint32_t rounded_count = found->count;
    team_wait();
    EACH_THREAD(t, THREADS) {
        for (uint32_t first = t * HOP_SEQUENCES; first < rounded_count;
             first += THREADS * HOP_SEQUENCES) {
            uint32_t n = first - first % LEAP_SEQUENCES, at = links->token[n];
            for (; n < first; n += HOP_SEQUENCES)
                at = links->hop[at];
            for (; n < first + HOP_SEQUENCES && at < window_bytes; n++) {
                if (n % LEAP_SEQUENCES != 0)
                    links->token[n] = (uint16_t)at;
                at = links->step[at];
                if (at == window_bytes)
                    found->count = n + 1;
            }
        }
    }
    return found->count;
}

// Gives a sequence whose positions as decoded count from its own start. An unreadable one is empty.
TEAM_FUNCTION Lz4Sequence measure_sequence(const PackedRange *block, uint32_t token,
                                           bool ends_window, WindowSequences *found) {
    SequenceFields fields = read_sequence(block, token, block->bytes / 255 + 1);
    Lz4Sequence sequence = {fields.literals, fields.literal_bytes,
                            fields.literal_bytes + fields.match_bytes, 0};
    if (ends_window)
        found->next_token = fields.next;
    // Only a sequence without a match may end the block.
    if (fields.next + (fields.match_bytes > 0) > block->stored_bytes) {
        atomic_add(&found->faults, 1);
        sequence.match_start = sequence.end = 0;
    } else if (fields.match_bytes > 0) {
        const uint8_t *distance = block->stored + fields.literals + fields.literal_bytes;
        sequence.distance = distance[0] | (uint32_t)distance[1] << 8;
    }
    return sequence;
}

// These are the format's own rules. The LZ4 library lets a few breaches pass, which are declined.
TEAM_FUNCTION bool sequence_is_valid(const PackedRange *block, const Lz4Sequence *sequence) {
    if (sequence->match_start == sequence->end)
        return sequence->end == block->bytes;
    return sequence->distance > 0 && sequence->distance <= sequence->match_start &&
           sequence->match_start + LZ4_MATCH_START_MARGIN <= block->bytes &&
           sequence->end + LZ4_MATCH_END_MARGIN <= block->bytes;
}

// The window starts at the token `start`, before which `decoded` bytes have been decoded.
TEAM_FUNCTION void find_sequences(const PackedRange *block, uint32_t start, uint32_t decoded,
                                  TokenLinks *links, WindowSequences *found) {
    uint32_t window_bytes = (uint32_t)min_i64(WINDOW_BYTES, block->stored_bytes - start);
    link_tokens(block, start, window_bytes, links);
    uint32_t count = list_tokens(window_bytes, links, found);
    uint32_t share = (count + THREADS - 1) / THREADS;
    EACH_THREAD(t, THREADS) {
        uint32_t bytes = 0;
        for (uint32_t n = t * share; n < (t + 1) * share && n < count; n++) {
            Lz4Sequence sequence =
                measure_sequence(block, start + links->token[n], n == count - 1, found);
            sequence.match_start += bytes;
            bytes = sequence.end += bytes;
            found->sequence[n] = sequence;
        }
        links->decoded_bytes[t] = bytes;
    }
    (void)team_prefix_sum(links->decoded_bytes, THREADS);
    EACH_THREAD(t, THREADS) {
        for (uint32_t n = t * share; n < (t + 1) * share && n < count; n++) {
            Lz4Sequence *sequence = &found->sequence[n];
            sequence->match_start += decoded + links->decoded_bytes[t];
            sequence->end += decoded + links->decoded_bytes[t];
            if (!sequence_is_valid(block, sequence))
                atomic_add(&found->faults, 1);
        }
    }
}
