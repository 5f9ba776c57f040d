// A team writes the sequences section of a zstd block (RFC 8878, section 3.1.1.3.2).
//
// A *sequence* is a match with the literals before it, and has three *fields*. Each is stored as an
// FSE-coded symbol and some extra bits. Sequences are written from the last to the first, a *round*
// at a time: all threads look up symbols, three walk the fields' states, and all write the bits.
#pragma once

#include "kernels/codec/teams/zstd_block.h"
#include "kernels/codec/teams/zstd_matches.h"

// In the order of their tables in a block.
typedef enum { FIELD_LITERALS, FIELD_OFFSET, FIELD_MATCH, FIELDS } SequenceField;

enum { SEQUENCES_A_THREAD = 4, ROUND_SEQUENCES = SEQUENCES_A_THREAD * ZSTD_THREADS };

// It lives in shared memory.
typedef struct {
    // The padding puts the three walkers in different banks of memory.
    __attribute__((aligned(16))) uint32_t steps[FIELDS][ROUND_SEQUENCES + 4];
    FseTable table[FIELDS];
    uint32_t state[FIELDS];
    uint32_t sums[ZSTD_THREADS];
} SequencesCoder;

// What the sequences are made from.
typedef struct {
    const Match *matches;
    uint32_t count;
    const SplitSummary *summary;
    uint32_t near_distance, row_distance;
} SequenceSource;

// The extra bits are the lowest of `value`.
typedef struct {
    uint32_t value, symbol, extra_bits;
} FieldCode;

typedef struct {
    FieldCode field[FIELDS];
} Sequence;

// For a range of values in which each symbol stands for 2^extra_bits of them.
TEAM_FUNCTION FieldCode code_in_range(uint32_t value, uint32_t first_value, uint32_t first_symbol,
                                      uint32_t extra_bits) {
    FieldCode code = {value, first_symbol + ((value - first_value) >> extra_bits), extra_bits};
    return code;
}

// For values that have a symbol for each power of two.
TEAM_FUNCTION FieldCode code_by_magnitude(uint32_t value, uint32_t symbol_of_one) {
    uint32_t bits = highest_one(value);
    FieldCode code = {value, symbol_of_one + bits, bits};
    return code;
}

TEAM_FUNCTION FieldCode literals_length_code(uint32_t length) {
    return length < 16   ? code_in_range(length, 0, 0, 0)
           : length < 24 ? code_in_range(length, 16, 16, 1)
           : length < 32 ? code_in_range(length, 24, 20, 2)
           : length < 48 ? code_in_range(length, 32, 22, 3)
           : length < 64 ? code_in_range(length, 48, 24, 4)
                         : code_by_magnitude(length, 19);
}

TEAM_FUNCTION FieldCode match_length_code(uint32_t length) {
    uint32_t value = length - 3;
    return value < 32    ? code_in_range(value, 0, 0, 0)
           : value < 40  ? code_in_range(value, 32, 32, 1)
           : value < 48  ? code_in_range(value, 40, 36, 2)
           : value < 64  ? code_in_range(value, 48, 38, 3)
           : value < 96  ? code_in_range(value, 64, 40, 4)
           : value < 128 ? code_in_range(value, 96, 42, 5)
                         : code_by_magnitude(value, 36);
}

TEAM_FUNCTION MatchKind match_kind(const SplitSummary *summary, uint32_t number) {
    return summary->row_matches[number / 32] >> number % 32 & 1 ? MATCH_ROW : MATCH_NEAR;
}

// A block cannot know which distances earlier blocks used, so it spells out each of its two once.
// From then on 1 means the latest distance and 2 the other. Two matches of one kind always have
// literals between them, and where there are none, the format takes 1 to mean the other distance.
TEAM_FUNCTION uint32_t offset_value(const SequenceSource *source, uint32_t number,
                                    uint32_t literals) {
    MatchKind kind = match_kind(source->summary, number);
    if (number == source->summary->first_of_kind[kind])
        return 3 + (kind == MATCH_ROW ? source->row_distance : source->near_distance);
    return literals && kind != match_kind(source->summary, number - 1) ? 2 : 1;
}

// The sequence that is written after `turn` others.
TEAM_FUNCTION Sequence sequence_of_turn(const SequenceSource *source, uint32_t turn) {
    uint32_t number = source->count - 1 - turn;
    Match match = source->matches[number];
    uint32_t literals = match.first - (number ? source->matches[number - 1].last + 1 : 0);
    Sequence sequence = {{literals_length_code(literals),
                          code_by_magnitude(offset_value(source, number, literals), 0),
                          match_length_code(match.last + 1 - match.first)}};
    return sequence;
}

TEAM_FUNCTION void sequences_build_tables(SequencesCoder *coder, const SequenceSource *source) {
    EACH_THREAD(t, ZSTD_THREADS) {
        for (int field = 0; field < FIELDS; field++)
            fse_reset(&coder->table[field], t);
    }
    EACH_THREAD(t, ZSTD_THREADS) {
        for (uint32_t turn = t; turn < source->count; turn += ZSTD_THREADS) {
            Sequence sequence = sequence_of_turn(source, turn);
            TEAM_UNROLL
            for (int field = 0; field < FIELDS; field++)
                atomic_add(&coder->table[field].count[sequence.field[field].symbol], 1);
        }
    }
    fse_build(coder->table, FIELDS, FSE_MOST_LOG);
}

TEAM_FUNCTION void sequences_append_tables(const SequencesCoder *coder, ZstdBlock *block) {
    enum { LONE_SYMBOL = 1, DESCRIBED_TABLE = 2 };
    uint32_t modes = 0;
    for (int field = 0; field < FIELDS; field++)
        modes |= (coder->table[field].log ? DESCRIBED_TABLE : LONE_SYMBOL) << (6 - 2 * field);
    block_append_number(block, modes, 1);
    for (int field = 0; field < FIELDS; field++)
        block_append_bytes(block, coder->table[field].description,
                           coder->table[field].description_bytes);
}

// Called between phases. Takes the states through the `count` sequences from turn `first`.
TEAM_FUNCTION void round_walk(SequencesCoder *coder, const SequenceSource *source, uint32_t first,
                              uint32_t count) {
    EACH_THREAD(t, ZSTD_THREADS) {
        for (uint32_t i = t; i < count; i += ZSTD_THREADS) {
            Sequence sequence = sequence_of_turn(source, first + i);
            TEAM_UNROLL
            for (int field = 0; field < FIELDS; field++) {
                const FseTable *table = &coder->table[field];
                coder->steps[field][i] = table->step[sequence.field[field].symbol];
                if (first + i == 0)
                    coder->state[field] = fse_first_state(table, sequence.field[field].symbol);
            }
        }
    }
    EACH_THREAD(t, ZSTD_THREADS) {
        if (t >= FIELDS)
            continue;
        coder->state[t] = fse_walk(&coder->table[t], coder->state[t], coder->steps[t], count);
        if (first == 0)
            coder->steps[t][0] = 0;
    }
}

// Returns the bits of one thread's part of a round. It writes them too if there is a packer.
TEAM_FUNCTION uint32_t round_encode(const SequencesCoder *coder, const SequenceSource *source,
                                    uint32_t first, uint32_t count, uint32_t t, BitPacker *packer) {
    uint32_t total = 0;
    for (uint32_t i = t * SEQUENCES_A_THREAD; i < (t + 1) * SEQUENCES_A_THREAD && i < count; i++) {
        Sequence sequence = sequence_of_turn(source, first + i);
        const FieldCode *code = sequence.field;
        TEAM_UNROLL
        for (int field = 0; field < FIELDS; field++)
            total += fse_shed_bits(coder->steps[field][i]) + code[field].extra_bits;
        if (!packer)
            continue;
        fse_put_shed(packer, coder->steps[FIELD_OFFSET][i]);
        fse_put_shed(packer, coder->steps[FIELD_MATCH][i]);
        fse_put_shed(packer, coder->steps[FIELD_LITERALS][i]);
        packer_put_low(packer, code[FIELD_LITERALS].value, code[FIELD_LITERALS].extra_bits);
        packer_put_low(packer, code[FIELD_MATCH].value, code[FIELD_MATCH].extra_bits);
        packer_put_low(packer, code[FIELD_OFFSET].value, code[FIELD_OFFSET].extra_bits);
    }
    return total;
}

// The stream ends with the states, from which a decoder starts, and with a bit that is set.
TEAM_FUNCTION void sequences_put_states(const SequencesCoder *coder, BitPacker packer) {
    packer_put_low(&packer, coder->state[FIELD_MATCH], coder->table[FIELD_MATCH].log);
    packer_put_low(&packer, coder->state[FIELD_OFFSET], coder->table[FIELD_OFFSET].log);
    packer_put_low(&packer, coder->state[FIELD_LITERALS], coder->table[FIELD_LITERALS].log);
    packer_put(&packer, 1, 1);
    packer_finish(&packer);
}

TEAM_FUNCTION void sequences_append_stream(SequencesCoder *coder, const SequenceSource *source,
                                           ZstdBlock *block) {
    uint32_t bit = 8 * block->bytes, state_bits = 0;
    for (int field = 0; field < FIELDS; field++)
        state_bits += coder->table[field].log;
    for (uint32_t first = 0; first < source->count && block_fits(block); first += ROUND_SEQUENCES) {
        uint32_t count = (uint32_t)min_i64(ROUND_SEQUENCES, source->count - first);
        round_walk(coder, source, first, count);
        EACH_THREAD(t, ZSTD_THREADS) {
            coder->sums[t] = round_encode(coder, source, first, count, t, NULL);
        }
        uint32_t end = bit + team_prefix_sum(coder->sums, ZSTD_THREADS);
        block->bytes = (end + state_bits) / 8 + 1;
        EACH_THREAD(t, ZSTD_THREADS) {
            if (!block_fits(block))
                continue;
            BitPacker packer = packer_at(block->words, bit + coder->sums[t]);
            round_encode(coder, source, first, count, t, &packer);
            packer_finish(&packer);
            if (t == 0 && first + count == source->count)
                sequences_put_states(coder, packer_at(block->words, end));
        }
        bit = end;
    }
}

// Called between phases.
TEAM_FUNCTION void sequences_append(SequencesCoder *coder, const SequenceSource *source,
                                    ZstdBlock *block) {
    uint32_t count = source->count;
    if (count < 128)
        block_append_number(block, count, 1);
    else
        block_append_number(block, (128 + count / 256) | count % 256 << 8, 2);
    if (count == 0)
        return;
    sequences_build_tables(coder, source);
    sequences_append_tables(coder, block);
    sequences_append_stream(coder, source, block);
}
