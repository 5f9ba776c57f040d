// A team builds the Huffman code for a zstd block's literals, and its description (RFC 8878,
// section 4.2.1). The description gives each byte a *weight*, which is 1 for the longest codes, one
// more for each bit less, and 0 for a byte that is unused. That of the last byte in use is implied.
#pragma once

#include "kernels/codec/teams/huffman_lengths.h"
#include "kernels/codec/teams/zstd_block.h"

enum {
    LONGEST_LITERAL_CODE = 11,
    WEIGHTS_MOST_LOG = 6,
    MOST_PLAIN_WEIGHTS = 128,
    MOST_CODED_WEIGHT_BYTES = 127
};

// It lives in shared memory.
typedef struct {
    HuffmanBuilder builder;
    // Two states take turns to encode the weights, from the last one backwards.
    __attribute__((aligned(16))) uint32_t steps[2][128];
    uint32_t last_state[2];
    FseTable table;
    uint32_t code[256]; // Each above a byte that holds its length.
    uint8_t length[256], weight[256];
    uint32_t weight_count;
    uint32_t sums[ZSTD_THREADS];
} LiteralCode;

// Codes count upwards from the longest to the shortest, and by byte among those of one length.
TEAM_FUNCTION void literal_code_assign(LiteralCode *code, int byte) {
    int length = code->length[byte], longest = length;
    uint32_t taken = 0;
    for (int longer = length + 1; longer <= LONGEST_LITERAL_CODE; longer++) {
        uint32_t count = code->builder.length_count[longer];
        taken += count << (LONGEST_LITERAL_CODE - longer);
        longest = count ? longer : longest;
    }
    uint32_t value = (taken >> (LONGEST_LITERAL_CODE - length)) +
                     huffman_rank_in_length(&code->builder, byte, length);
    code->code[byte] = length ? value << 8 | length : 0;
    code->weight[byte] = (uint8_t)(length ? longest + 1 - length : 0);
    if (length)
        atomic_max(&code->weight_count, byte);
}

// Called between phases. At least two bytes must have a count.
TEAM_FUNCTION void literal_code_build(LiteralCode *code, const uint32_t *counts) {
    EACH_THREAD(t, ZSTD_THREADS) {
        fse_reset(&code->table, t);
        if (t == 0)
            code->weight_count = 0;
    }
    huffman_build_lengths(&code->builder, counts, 256, LONGEST_LITERAL_CODE, code->length,
                          ZSTD_THREADS);
    EACH_THREAD(t, ZSTD_THREADS) {
        literal_code_assign(code, t);
    }
}

// Called between phases, for at least two weights. Thread t has the t-th weight from the end.
// Returns the bits that the states shed, and leaves where each thread's start in `sums`.
TEAM_FUNCTION uint32_t weights_encode(LiteralCode *code, int count) {
    FseTable *table = &code->table;
    EACH_THREAD(t, ZSTD_THREADS) {
        if (t < count)
            atomic_add(&table->count[code->weight[t]], 1);
    }
    EACH_THREAD(t, ZSTD_THREADS) { // The format has no table of a lone weight, so it gets company.
        if (t == 0 && table->count[code->weight[0]] == (uint32_t)count)
            table->count[!code->weight[0]] = 1;
    }
    fse_build(table, 1, WEIGHTS_MOST_LOG);
    EACH_THREAD(t, ZSTD_THREADS) {
        code->steps[t % 2][t / 2] = t < count ? table->step[code->weight[count - 1 - t]] : 0;
    }
    EACH_THREAD(t, ZSTD_THREADS) {
        if (t < 2)
            code->last_state[t] =
                fse_walk(table, fse_first_state(table, code->weight[count - 1 - t]), code->steps[t],
                         (count + 1 - t) / 2);
    }
    EACH_THREAD(t, ZSTD_THREADS) {
        code->sums[t] = t >= 2 && t < count ? fse_shed_bits(code->steps[t % 2][t / 2]) : 0;
    }
    return team_prefix_sum(code->sums, ZSTD_THREADS);
}

TEAM_FUNCTION void weights_append_coded(const LiteralCode *code, int count, uint32_t stream_bytes,
                                        ZstdBlock *block) {
    const FseTable *table = &code->table;
    block_append_number(block, table->description_bytes + stream_bytes, 1);
    block_append_bytes(block, table->description, table->description_bytes);
    uint32_t start = 8 * block->bytes;
    block->bytes += stream_bytes;
    EACH_THREAD(t, ZSTD_THREADS) {
        if (t < 2 || t > count || !block_fits(block))
            continue;
        BitPacker packer = packer_at(block->words, start + code->sums[t]);
        if (t < count) {
            fse_put_shed(&packer, code->steps[t % 2][t / 2]);
        } else { // A decoder starts from the end, with the state that has the first weight.
            packer_put_low(&packer, code->last_state[count % 2], table->log);
            packer_put_low(&packer, code->last_state[(count - 1) % 2], table->log);
            packer_put(&packer, 1, 1);
        }
        packer_finish(&packer);
    }
}

TEAM_FUNCTION void weights_append_plain(const LiteralCode *code, int count, ZstdBlock *block) {
    block_append_number(block, MOST_CODED_WEIGHT_BYTES + count, 1);
    uint8_t *to = (uint8_t *)block->words + block->bytes;
    block->bytes += (count + 1) / 2;
    EACH_THREAD(t, ZSTD_THREADS) {
        if (2 * t < count && block_fits(block))
            to[t] = (uint8_t)(code->weight[2 * t] << 4 |
                              (2 * t + 1 < count ? code->weight[2 * t + 1] : 0));
    }
}

// How a code is described: by weights that are FSE-coded, or that take four bits each.
typedef struct {
    uint32_t bytes;        // It is 0 if the format has no way to describe the code.
    uint32_t stream_bytes; // Of the coded weights, or 0 for plain ones.
} CodeDescription;

// Called between phases. Chooses the shorter description.
TEAM_FUNCTION CodeDescription literal_code_describe(LiteralCode *code) {
    uint32_t count = code->weight_count, plain_bytes = 1 + (count + 1) / 2;
    CodeDescription plain = {count <= MOST_PLAIN_WEIGHTS ? plain_bytes : 0, 0};
    if (count <= 16) // So few could not make up for a table.
        return plain;
    uint32_t shed_bits = weights_encode(code, (int)count);
    uint32_t stream_bytes = (shed_bits + 2 * code->table.log) / 8 + 1;
    CodeDescription coded = {1 + code->table.description_bytes + stream_bytes, stream_bytes};
    bool is_possible = coded.bytes <= 1 + MOST_CODED_WEIGHT_BYTES;
    return is_possible && (!plain.bytes || coded.bytes < plain.bytes) ? coded : plain;
}

// Called between phases.
TEAM_FUNCTION void literal_code_append(const LiteralCode *code, CodeDescription description,
                                       ZstdBlock *block) {
    if (description.stream_bytes)
        weights_append_coded(code, (int)code->weight_count, description.stream_bytes, block);
    else
        weights_append_plain(code, (int)code->weight_count, block);
}
