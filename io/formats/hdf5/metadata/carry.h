// The state of one carrying of metadata from an input to its output.
//
// Objects are placed first: the result's groups, the datasets that follow its axes, and copies.
// Attributes come last, when it is known what a name or a reference in one can still point at.
// The first failure sticks in Carry.error, and makes the remaining work stop early.
#pragma once

#include "io/formats/hdf5/metadata/metadata.h"
#include "io/formats/hdf5/value.h"

typedef enum {
    ROLE_RESULT = 1,
    ROLE_GROUP = 2, // Made only to hold something else.
    ROLE_FOLLOWER = 4,
    ROLE_COPY = 8
} Role;

// An object of the input, and its counterpart in the output.
typedef struct Twin {
    Identity identity; // First, so that a twin is its own key in the tree of copies.
    hid_t source;
    const char *path; // In the output.
    Role role;
    bool is_changed;          // A follower that no longer equals its source.
    int output_axis;          // Of a follower.
    bool is_parent;           // The group that holds the input.
    const char *child_before; // Of a group above the input: the next name on the way to it,
    const char *child_after;  // and that name in the output, or NULL if the way now lies elsewhere.
    bool awaits_contents;     // A copied dataset whose references are still to be translated.
    bool skips_attributes;    // Another twin of the same two objects brings them.
    struct Attachment *attachments; // Of a dimension scale.
    struct Twin *next;
} Twin;

typedef struct {
    const MetadataSpec *spec;
    hid_t input_file, input, output_file;
    int source_rank; // Of the input dataset: one less than that of a stack of them.
    const char *input_path;
    Shape shape; // Of the result.
    DType type;
    Twin *result, *newest; // The ends of the list of twins.
    void *copies;          // A tsearch() tree of the twins that are copies.
    bool signal_followed;  // NeXus attributes of the input's group now describe the result.
    Arena arena;
    Warnings *warnings;
    Error error;
} Carry;

static inline bool carry_ok(const Carry *carry) {
    return carry->error.status == STATUS_DONE;
}

// Pass the outcome of an HDF5 call on the output straight in, while HDF5 still knows the cause.
bool carry_check(Carry *carry, bool succeeded, const char *path);
void carry_fail(Carry *carry, const char *path, const char *cause);

// These give "" when memory runs out, so that a path is never NULL.
const char *path_normalise(Carry *carry, const char *path);
const char *path_join(Carry *carry, const char *group, const char *name);
const char *path_parent(Carry *carry, const char *path);

// Whether a path leads to an object, with no error where a group on the way is missing.
bool path_exists(hid_t location, const char *path);

// The output axis that runs along an input axis, or -1.
int carry_output_axis(const Carry *carry, int input_axis);
// Whether each voxel is where it was.
bool carry_keeps_places(const Carry *carry);
// Whether the same voxels are there, if flipped or transposed.
bool carry_keeps_extent(const Carry *carry);

bool object_is(hid_t object, const Twin *twin);

// Adds a twin for an object that now exists in the output. It keeps its own hold on `source`.
Twin *twin_add(Carry *carry, hid_t source, const char *path, Role role);
// The twin, other than a copy, at a path.
Twin *twin_at(const Carry *carry, const char *path);
Twin *twin_find_copy(const Carry *carry, const Identity *identity);
// The twin that a reference to an object of the input should now point at.
Twin *twin_find_successor(const Carry *carry, const Identity *identity);
void twins_free(Carry *carry);

// Points the references in a value read from `source` into the output. Returns how many had to be
// made null for want of a successor.
int64_t references_translate(Carry *carry, hid_t source, Value *value);

// Makes the groups above a path, as twins of the input's. False where the path is taken.
bool groups_make_way(Carry *carry, const char *path);
bool group_create(Carry *carry, const char *path);
// Pairs the groups above the input with those above the result.
void groups_pair(Carry *carry);

// Creates a dataset of a value's type and shape, and fills it unless `data` is NULL.
bool dataset_create(Carry *carry, const char *path, const Value *value, hid_t memory_type,
                    const void *data);
