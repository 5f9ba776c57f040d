// A team finds the best Huffman code lengths that do not exceed a limit. The encoders use it.
//
// The method is Larmore and Hirschberg's package-merge. It has one list for each bit of the limit.
// The first holds the symbols, sorted by count. Each later list merges them with *packages*, which
// are the sums of neighbouring pairs in the list before. The 2n - 2 lightest items of the last list
// are chosen, and with each chosen package the pair that it was made of. A symbol's length is the
// number of lists in which it is chosen. Unlike building a tree, a merge is parallel work: each
// item finds its own place by a binary search.
#pragma once

#include "kernels/codec/teams/bit_counts.h"

enum {
    HUFFMAN_SYMBOL_BITS = 9,
    HUFFMAN_MOST_SYMBOLS = 288,
    HUFFMAN_LONGEST = 15,
    HUFFMAN_SET_WORDS = HUFFMAN_MOST_SYMBOLS / 32
};

// It lives in shared memory.
typedef struct {
    // The symbols in use, each below its count in one word. They come in any order.
    __attribute__((aligned(16))) uint32_t key[HUFFMAN_MOST_SYMBOLS];
    uint32_t list[2][2 * HUFFMAN_MOST_SYMBOLS]; // The latest list, and the one before.
    uint32_t sorted_count[HUFFMAN_MOST_SYMBOLS];
    uint16_t sorted_symbol[HUFFMAN_MOST_SYMBOLS];
    // For each list, how many items of its first so many pairs are symbols.
    uint16_t symbols_in_pairs[HUFFMAN_LONGEST][HUFFMAN_MOST_SYMBOLS];
    uint32_t used; // How many symbols have a code.
    // For each length, the set of symbols that have it, and their number.
    uint32_t of_length[HUFFMAN_LONGEST + 1][HUFFMAN_SET_WORDS];
    uint32_t length_count[HUFFMAN_LONGEST + 1];
} HuffmanBuilder;

TEAM_FUNCTION void huffman_reset(HuffmanBuilder *builder, int threads) {
    EACH_THREAD(t, threads) {
        for (int i = t; i < HUFFMAN_MOST_SYMBOLS; i += threads)
            builder->key[i] = UINT32_MAX;
        for (int i = t; i < (HUFFMAN_LONGEST + 1) * HUFFMAN_SET_WORDS; i += threads)
            builder->of_length[i / HUFFMAN_SET_WORDS][i % HUFFMAN_SET_WORDS] = 0;
        if (t <= HUFFMAN_LONGEST)
            builder->length_count[t] = 0;
        if (t == 0)
            builder->used = 0;
    }
}

// Sorts the symbols in use by count, and returns their number. Keys differ, so the place of one is
// the number of those below it.
TEAM_FUNCTION int huffman_sort(HuffmanBuilder *builder, const uint32_t *counts, int symbols,
                               uint8_t *lengths, int threads) {
    EACH_THREAD(t, threads) {
        for (int symbol = t; symbol < symbols; symbol += threads) {
            lengths[symbol] = 0;
            if (counts[symbol])
                builder->key[atomic_add(&builder->used, 1)] =
                    counts[symbol] << HUFFMAN_SYMBOL_BITS | symbol;
        }
    }
    int used = (int)builder->used;
    EACH_THREAD(t, threads) {
        for (int i = t; i < used; i += threads) {
            uint32_t key = builder->key[i], place = 0;
            for (int other = 0; other < used; other += 4) {
                SixteenBytes four = *(const SixteenBytes *)&builder->key[other];
                place += (four.word[0] < key) + (four.word[1] < key) + (four.word[2] < key) +
                         (four.word[3] < key);
            }
            builder->sorted_count[place] = key >> HUFFMAN_SYMBOL_BITS;
            builder->sorted_symbol[place] = (uint16_t)(key % (1 << HUFFMAN_SYMBOL_BITS));
        }
    }
    return used;
}

// The weight of item i of an array of symbols' counts (`width` 1) or of packages (`width` 2).
TEAM_FUNCTION uint32_t huffman_weight(const uint32_t *items, int width, int i) {
    return width == 1 ? items[i] : items[2 * i] + items[2 * i + 1];
}

TEAM_FUNCTION int huffman_count_lighter(const uint32_t *items, int width, int count,
                                        uint32_t weight) {
    int lighter = 0;
    for (int step = 1 << highest_one((uint32_t)count | 1); step > 0; step /= 2)
        if (lighter + step <= count && huffman_weight(items, width, lighter + step - 1) < weight)
            lighter += step;
    return lighter;
}

// Makes one list. Among equal weights, symbols come before packages.
TEAM_FUNCTION void huffman_merge(HuffmanBuilder *builder, int level, int used, int packages,
                                 int threads) {
    const uint32_t *before = builder->list[(level + 1) % 2], *counts = builder->sorted_count;
    EACH_THREAD(t, threads) {
        for (int item = t; item < used + packages; item += threads) {
            bool is_symbol = item < used;
            int i = is_symbol ? item : item - used;
            uint32_t weight = is_symbol ? counts[i] : huffman_weight(before, 2, i);
            int others = is_symbol ? huffman_count_lighter(before, 2, packages, weight)
                                   : huffman_count_lighter(counts, 1, used, weight + 1);
            int place = i + others;
            builder->list[level % 2][place] = weight;
            if (place % 2)
                builder->symbols_in_pairs[level][place / 2 + 1] =
                    (uint16_t)(is_symbol ? i + 1 : others);
        }
    }
}

// In how many lists the symbol with this place in the sorted order is chosen.
TEAM_FUNCTION int huffman_times_chosen(const HuffmanBuilder *builder, int levels, int used,
                                       int place) {
    int times = 0;
    for (int pairs = used - 1; times < levels && pairs > 0; times++) {
        int symbols = builder->symbols_in_pairs[levels - 1 - times][pairs];
        if (place >= symbols)
            break;
        pairs = 2 * pairs - symbols;
    }
    return times;
}

// Called between phases. Sets the length of each of `symbols` symbols, or 0 where its count is 0,
// and returns how many have a code. The code is complete, except that a lone symbol gets length 1.
// Counts must be below 2^23, and `limit` bits must be enough to number the symbols.
TEAM_FUNCTION int huffman_build_lengths(HuffmanBuilder *builder, const uint32_t *counts,
                                        int symbols, int limit, uint8_t *lengths, int threads) {
    huffman_reset(builder, threads);
    int used = huffman_sort(builder, counts, symbols, lengths, threads);
    int levels = used - 1 < limit ? used - 1 : limit;
    for (int level = 0, packages = 0; level < levels; level++, packages = (used + packages) / 2)
        huffman_merge(builder, level, used, packages, threads);
    EACH_THREAD(t, threads) {
        for (int place = t; place < used; place += threads) {
            int symbol = builder->sorted_symbol[place];
            int length = used == 1 ? 1 : huffman_times_chosen(builder, levels, used, place);
            lengths[symbol] = (uint8_t)length;
            atomic_or(&builder->of_length[length][symbol / 32], 1U << symbol % 32);
            atomic_add(&builder->length_count[length], 1);
        }
    }
    return used;
}

// How many lower symbols have the same length, once the lengths are built. A format's canonical
// code for a symbol follows from this and from `length_count`.
TEAM_FUNCTION uint32_t huffman_rank_in_length(const HuffmanBuilder *builder, int symbol,
                                              int length) {
    const uint32_t *set = builder->of_length[length];
    uint32_t rank = ones_in(set[symbol / 32] & ((1U << symbol % 32) - 1));
    for (int word = 0; word < symbol / 32; word++)
        rank += ones_in(set[word]);
    return rank;
}
