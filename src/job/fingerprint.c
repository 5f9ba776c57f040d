// A hash of what a job means, which ignores the order of keys and the spelling of numbers.
#include "core/hash.h"
#include "src/job/job.h"
#include "src/job/output_name.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_add(hash, text, strlen(text) + 1);
}

static bool key_is_among(const char *key, const char *const *keys) {
    for (; keys && *keys; keys++)
        if (strcmp(key, *keys) == 0)
            return true;
    return false;
}

// Leaves out the `ignored` members of a table, and the names of steps.
static uint64_t value_hash(const Value *value, const char *const *ignored) {
    static const char *const step_labels[] = {"name", NULL};
    uint64_t hash = hash_text(HASH_START, value->key ? value->key : "");
    if (value->kind == VALUE_TEXT)
        return hash_text(hash, value->text);
    if (value->kind == VALUE_LIST) {
        for (int i = 0; i < value->count; i++)
            hash = hash_word(hash, value_hash(&value->items[i], step_labels));
        return hash;
    }
    if (value->kind == VALUE_TABLE) {
        uint64_t sum = 0;
        for (int i = 0; i < value->count; i++)
            if (!key_is_among(value->items[i].key, ignored))
                sum += value_hash(&value->items[i], NULL);
        return hash_word(hash, sum);
    }
    char digits[48] = "nan";
    if (!isnan(value->number))
        snprintf(digits, sizeof digits, "%.20Le", value->number);
    return hash_text(hash, digits);
}

// An empty list of steps is the same as none.
static uint64_t section_hash(const Value *root, const char *key, const char *const *ignored) {
    const Value *section = table_find(root, key);
    return section && section->count > 0 ? value_hash(section, ignored) : 0;
}

uint64_t job_fingerprint_as_hdf5(const Job *job) {
    static const char *const placing[] = {"file", "format", "preview", "io", "hints", NULL};
    const Value *root = job_tree(job);
    uint64_t hash = hash_word(HASH_START, section_hash(root, "input", NULL));
    hash = hash_word(hash, section_hash(root, "source", NULL));
    hash = hash_word(hash, section_hash(root, "step", NULL));
    return hash_word(hash, section_hash(root, "output", placing));
}

uint64_t job_fingerprint(const Job *job) {
    const Value *output = table_find(job_tree(job), "output");
    OutputFormat format = output_name_format(output);
    uint64_t hash = job_fingerprint_as_hdf5(job);
    if (format == FORMAT_TIFF_SLICES)
        hash = hash_text(hash, basename(table_text(output, "file", "")));
    return format == FORMAT_HDF5 ? hash : hash_word(hash, format);
}
