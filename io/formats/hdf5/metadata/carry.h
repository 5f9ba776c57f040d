// The state and the helpers that the files of this folder share during one metadata_write().
//
// The work has two stages. First the objects are placed in the output: the groups above the result,
// the "followers", which are 1D datasets that move with an axis, and the copies. Each is recorded
// in an ObjectPair, with the input's object that it came from. Then the attributes of every pair
// are written, since only then is it known what a name or a reference in one can still point at.
//
// An output may have several results, which share one list of pairs, so that whatever they have in
// common is written once. The work is always for one of them: see carry_turn_to().
//
// Most functions return no status. The first failure stays in Carryover.error, and makes the
// remaining work stop early.
#pragma once

#include "core/warnings.h"
#include "io/array/output_spec.h"
#include "io/formats/hdf5/metadata/samples.h"
#include "io/formats/hdf5/value.h"

// Why an object is in the output. These are bits, so that a rule can apply to several.
typedef enum {
    ROLE_RESULT = 1,   // It is a dataset that the job computes.
    ROLE_GROUP = 2,    // It was made only to hold something else.
    ROLE_FOLLOWER = 4, // It describes an axis, and has moved with it.
    ROLE_COPY = 8,     // It was copied as it is.
    // It is a netCDF dimension without coordinates. It has nothing of its source but the name.
    ROLE_PLACEHOLDER = 16
} PairRole;

// An object of the input, and its counterpart in the output.
typedef struct ObjectPair {
    Identity identity; // The source's. It comes first, so a pair can be its own key in `copies`.
    hid_t source;      // The object in the input.
    const char *path;  // The object in the output.
    PairRole role;
    struct ObjectPair *result; // The one that it was placed for. A result names itself.
    bool skips_attributes;     // Another pair of the same two objects writes them.
    bool awaits_contents;      // It is a copied dataset whose references are yet to be translated.

    // For a result, whose source is open only during its turn:
    const ArraySpec *array;
    bool records_axes;         // record.h has written them.
    struct ObjectPair *parent; // The pair of the group that holds its input, or NULL.

    // For a follower or a placeholder:
    AxisSamples samples; // Of the axis that it has moved with.
    bool is_changed;     // Its entries differ from its source's.
    int output_axis;

    // For a dimension scale:
    struct Attachment *attachments; // The datasets that use it.
    int netcdf_ordinal; // Its place among netCDF's dimensions, from 1, or 0 until it has one.

    // For a group above the input dataset:
    bool is_parent;           // It holds that dataset directly.
    const char *input_child;  // Its member that leads to that dataset.
    const char *output_child; // The member that leads to the result instead, or NULL if none does.
    bool signal_followed;     // Its NeXus attributes have gone to the result's group.

    struct ObjectPair *next;
} ObjectPair;

typedef struct {
    // Of the result whose turn it is:
    ObjectPair *result;
    const MetadataSpec *spec;
    hid_t input;
    int input_rank; // Of the dataset in the file. A stack of such datasets has one axis more.
    const char *input_path;
    Shape shape;
    DType type;
    const Axes *recorded_axes; // NULL unless record.h has written them.

    hid_t input_file, output_file;
    ObjectPair *first, *newest; // The ends of the list of pairs, which begins with the results.
    // tsearch() trees: of the copies, and of the other pairs by their paths and by their sources.
    void *copies, *paths, *sources;
    int netcdf_dimensions; // How many have been numbered, in the whole output file.
    Arena arena;
    Warnings *warnings;
    Error error;
} Carryover;

static inline bool carry_ok(const Carryover *carry) {
    return carry->error.status == STATUS_DONE;
}

// Records a failure unless an HDF5 call `succeeded`, and returns that. Call it before any other
// HDF5 call, which would clear HDF5's record of the cause.
bool carry_check(Carryover *carry, bool succeeded, const char *path);
void carry_fail(Carryover *carry, const char *path, const char *cause);

// These four work on paths within an HDF5 file. They return "" when memory runs out, so a path is
// never NULL.
const char *path_normalise(Carryover *carry, const char *path);
const char *path_join(Carryover *carry, const char *group, const char *name);
const char *path_parent(Carryover *carry, const char *path);
// Appends the number of an axis of the result, as users count: /x becomes /x_2.
const char *path_with_axis(Carryover *carry, const char *path, int output_axis);

// Whether `path` is `group`, or lies at any depth within it.
bool path_lies_in(const char *path, const char *group);
// Whether output.copy names this path, or a group above it.
bool path_lies_in_copies(Carryover *carry, const char *path);

// Whether a path leads to an object, with no error where a group on the way is missing.
bool path_exists(hid_t location, const char *path);

// The output axis that runs along an input axis, or -1.
int carry_output_axis(const Carryover *carry, int input_axis);
// The input axis whose name an output axis has, or -1. Names outlast a rotation (see lineage.h).
int carry_naming_axis(const Carryover *carry, int output_axis);
// Whether the steps leave every voxel at the index that it had.
bool carry_keeps_places(const Carryover *carry);
// Whether the output covers the same voxels as the input, though perhaps flipped or transposed.
bool carry_keeps_extent(const Carryover *carry);

// Whether `object` is the pair's source, under whatever name it was opened.
bool object_is(hid_t object, const ObjectPair *pair);

// Records an object that has been created in the output. The pair keeps `source` open by itself, so
// the caller still closes its own handle.
ObjectPair *pair_add(Carryover *carry, hid_t source, const char *path, PairRole role);
// Records a dataset that the job computes, and makes it that result's turn.
void result_add(Carryover *carry, const ArraySpec *array, bool records_axes);
// Makes the work that follows concern this result and its input. Only one input is open at a time,
// since each may lie in a file of its own. Returns carry_ok().
bool carry_turn_to(Carryover *carry, ObjectPair *result);
// The pair at a path of the output, or NULL. Copies are not searched.
ObjectPair *pair_at(const Carryover *carry, const char *path);
ObjectPair *pair_find_copy(const Carryover *carry, const Identity *identity);
// The pair that a reference to an object of the input should point at in the output, or NULL. A
// copy is preferred, since it is unchanged.
ObjectPair *pair_find_for_reference(const Carryover *carry, const Identity *identity);
void pairs_free(Carryover *carry);

// Points the references in a value that was read from `source` into the output. Returns how many
// were made null because the output lacks their objects.
int64_t references_translate(Carryover *carry, hid_t source, Hdf5Value *value);

// Gives the lengths of a dataset and returns its rank, or -1 for any other object.
int dataset_lengths(hid_t object, hsize_t lengths[H5S_MAX_RANK]);
// The length of a 1D dataset, or -1 for any other object.
int64_t dataset_length_1d(hid_t object);

// Creates a dataset of a value's type and shape, and fills it unless `data` is NULL.
bool dataset_create(Carryover *carry, const char *path, const Hdf5Value *value, hid_t memory_type,
                    const void *data);
