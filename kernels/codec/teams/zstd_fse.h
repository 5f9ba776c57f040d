// Finite State Entropy (FSE) coding, as zstd uses it for the fields of sequences and for the
// weights of a Huffman code (RFC 8878, section 4.1). A team builds a table from a histogram, and
// one thread then takes a state through the symbols, from the last to the first.
//
// A table has 2^log *slots*, shared out among the symbols by their counts. A *state* is a number
// from 2^log to 2^(log + 1) - 1. To encode a symbol, the state sheds low bits until it is less than
// twice the symbol's share, and what is left chooses the next state among the symbol's slots.
#pragma once

#include "kernels/codec/teams/bit_counts.h"
#include "kernels/codec/teams/bit_packing.h"

enum {
    ZSTD_THREADS = 256,
    FSE_SYMBOLS = 53,
    FSE_LEAST_LOG = 5,
    FSE_MOST_LOG = 8,
    FSE_DESCRIPTION_WORDS = 24 // A symbol takes up to 9 bits, and 2 more if it is unused.
};

// It lives in shared memory.
typedef struct {
    uint32_t count[FSE_SYMBOLS];
    uint32_t step[FSE_SYMBOLS]; // See fse_step().
    uint16_t share[FSE_SYMBOLS];
    uint16_t first_slot[FSE_SYMBOLS];
    uint16_t next_state[1 << FSE_MOST_LOG];
    uint32_t log; // It is 0 for a lone symbol, which takes no bits at all.
    uint32_t description[FSE_DESCRIPTION_WORDS], description_bytes;
} FseTable;

// Called within a phase by every thread, before the symbols are counted.
TEAM_FUNCTION void fse_reset(FseTable *table, int t) {
    if (t < FSE_SYMBOLS)
        table->count[t] = 0;
    if (t < FSE_DESCRIPTION_WORDS)
        table->description[t] = 0;
}

// A larger table follows the counts more closely, but takes longer to describe.
TEAM_FUNCTION uint32_t fse_choose_log(uint32_t total, uint32_t used, uint32_t most_log) {
    uint32_t log = FSE_LEAST_LOG;
    while (log < most_log && (4U << log <= total || 1U << log < 2 * used))
        log++;
    return used == 1 ? 0 : log;
}

TEAM_FUNCTION int fse_largest_share(const FseTable *table) {
    int largest = 0, most = 0;
    for (int symbol = 0; symbol < FSE_SYMBOLS; symbol++) {
        largest = table->share[symbol] > most ? symbol : largest;
        most = table->share[symbol] > most ? table->share[symbol] : most;
    }
    return largest;
}

// Every symbol in use needs a slot, however rare it is. The commonest make up for that.
TEAM_FUNCTION void fse_share_slots(FseTable *table, uint32_t most_log) {
    uint32_t total = 0, used = 0;
    for (int symbol = 0; symbol < FSE_SYMBOLS; symbol++) {
        total += table->count[symbol];
        used += table->count[symbol] > 0;
    }
    uint32_t log = table->log = fse_choose_log(total, used, most_log);
    int spare = 1 << log;
    for (int symbol = 0; symbol < FSE_SYMBOLS; symbol++) {
        uint32_t count = table->count[symbol], share = ((count << log) + total / 2) / total;
        share += count && !share;
        table->share[symbol] = (uint16_t)share;
        spare -= (int)share;
    }
    while (spare) {
        uint16_t *share = &table->share[fse_largest_share(table)];
        int most_taken = (*share + 3) / 4, change = spare < -most_taken ? -most_taken : spare;
        *share = (uint16_t)(*share + change);
        spare -= change;
    }
}

// A share is stored in as few bits as the slots that are left allow, and small ones in one fewer.
TEAM_FUNCTION uint32_t fse_put_share(BitPacker *packer, uint32_t share, uint32_t slots_left) {
    uint32_t bits = highest_one(slots_left + 1), value = share + 1;
    uint32_t short_values = (2U << bits) - 2 - slots_left;
    uint32_t width = bits + (value >= short_values);
    packer_put(packer, value >> bits ? value + short_values : value, width);
    return width;
}

// Writes the shares as a decoder reads them. A lone symbol is described by its number.
TEAM_FUNCTION void fse_describe(FseTable *table) {
    if (table->log == 0) {
        table->description[0] = fse_largest_share(table);
        table->description_bytes = 1;
        return;
    }
    BitPacker packer = packer_at(table->description, 0);
    uint32_t bits = 4;
    packer_put(&packer, table->log - FSE_LEAST_LOG, bits);
    for (uint32_t symbol = 0, slots_left = 1U << table->log; slots_left;) {
        uint32_t share = table->share[symbol++];
        bits += fse_put_share(&packer, share, slots_left);
        slots_left -= share;
        // After an unused symbol, further ones are counted three at a time.
        for (uint32_t unused = share ? 0 : 3; unused == 3; bits += 2) {
            for (unused = 0; unused < 3 && !table->share[symbol]; unused++)
                symbol++;
            packer_put(&packer, unused, 2);
        }
    }
    packer_finish(&packer);
    table->description_bytes = (bits + 7) / 8;
}

// All that encoding needs to know of a symbol, in two signed halves of a word. Adding the upper one
// to a state gives the number of bits to shed, above FSE_SHED_SHIFT. Adding the lower one to what
// is left of the state gives a slot.
enum { FSE_SHED_SHIFT = FSE_MOST_LOG + 2 };

TEAM_FUNCTION uint32_t fse_step(uint32_t log, uint32_t share, uint32_t first_slot) {
    uint32_t most_bits = log - highest_one(share);
    return ((most_bits << FSE_SHED_SHIFT) - (share << most_bits)) << 16 |
           ((first_slot - share) & 0xffff);
}

// The format scatters slots over the states by a fixed stride.
TEAM_FUNCTION uint32_t fse_slot_place(uint32_t log, uint32_t slot) {
    uint32_t slots = 1U << log;
    return slot * (slots / 2 + slots / 8 + 3) & (slots - 1);
}

// A symbol's states are listed in rising order, so each finds its rank among them.
TEAM_FUNCTION void fse_fill_slot(FseTable *table, uint32_t slot) {
    int symbol = 0;
    for (int step = 32; step > 0; step /= 2)
        if (symbol + step < FSE_SYMBOLS && table->first_slot[symbol + step] <= slot)
            symbol += step;
    uint32_t log = table->log, first = table->first_slot[symbol], share = table->share[symbol];
    uint32_t place = fse_slot_place(log, slot), rank = 0;
    for (uint32_t other = first; other < first + share; other++)
        rank += fse_slot_place(log, other) < place;
    table->next_state[first + rank] = (uint16_t)((1U << log) + place);
    if (slot == first)
        table->step[symbol] = fse_step(log, share, first);
}

// Called between phases. Completes `count` tables, each of which has counted at least one symbol.
TEAM_FUNCTION void fse_build(FseTable *tables, int count, uint32_t most_log) {
    EACH_THREAD(t, ZSTD_THREADS) {
        if (t >= count)
            continue;
        fse_share_slots(&tables[t], most_log);
        fse_describe(&tables[t]);
        for (uint32_t symbol = 0, slot = 0; symbol < FSE_SYMBOLS; symbol++) {
            tables[t].first_slot[symbol] = (uint16_t)slot;
            slot += tables[t].share[symbol];
        }
    }
    EACH_THREAD(t, ZSTD_THREADS) {
        for (int i = 0; i < count; i++)
            if (t < 1 << tables[i].log)
                fse_fill_slot(&tables[i], t);
    }
}

// The state to start from, given the first symbol to encode. What it sheds is not stored. It leads
// to the symbol's lowest state, from which a decoder always reads on: that is how one finds the end
// of a Huffman code's weights.
TEAM_FUNCTION uint32_t fse_first_state(const FseTable *table, uint32_t symbol) {
    uint32_t share = table->share[symbol];
    return share << (table->log - highest_one(share));
}

// Takes a state through `count` steps, and returns the last. Each step is replaced by the state
// before it, below the number of bits to shed. This is the encoder's only long serial work, so it
// leaves all else to other threads. `steps` is aligned to 16, with room for a multiple of four.
TEAM_FUNCTION uint32_t fse_walk(const FseTable *table, uint32_t state, uint32_t *steps,
                                uint32_t count) {
    for (uint32_t done = 0; done < count; done += 4) {
        SixteenBytes four = *(SixteenBytes *)&steps[done];
        TEAM_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            uint32_t step = four.word[i];
            uint32_t bits = (state + (int16_t)(step >> 16)) >> FSE_SHED_SHIFT;
            four.word[i] = bits << 16 | state;
            if (done + i < count)
                state = table->next_state[(int)(state >> bits) + (int16_t)step];
        }
        *(SixteenBytes *)&steps[done] = four;
    }
    return state;
}

TEAM_FUNCTION uint32_t fse_shed_bits(uint32_t walked) {
    return walked >> 16;
}

TEAM_FUNCTION void packer_put_low(BitPacker *packer, uint32_t value, uint32_t bits) {
    packer_put(packer, value & ((1U << bits) - 1), bits);
}

TEAM_FUNCTION void fse_put_shed(BitPacker *packer, uint32_t walked) {
    packer_put_low(packer, walked, fse_shed_bits(walked));
}
