// Dimension scales, laid out as the HDF5 Dimension Scale Specification has them. A dataset's
// DIMENSION_LIST refers to the scales of each axis, and a scale's REFERENCE_LIST refers back.
#include "io/formats/hdf5/metadata/conventions.h"
#include "io/formats/hdf5/metadata/follow.h"

#include <limits.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    hobj_ref_t dataset;
    int dimension;
} BackReference;

typedef struct Attachment {
    BackReference back;
    struct Attachment *next;
} Attachment;

// The scales that a dataset of the output is to get.
typedef struct {
    Attribute attribute;
    struct {
        ObjectPair *scale;
        int dimension;
    } * entry;
    size_t count;
} DimensionList;

static void list_add(DimensionList *list, int dimension, ObjectPair *scale) {
    list->entry[list->count].scale = scale;
    list->entry[list->count++].dimension = dimension;
}

// Adds a scale to the `scales` of one axis, which get room for `capacity`, and notes the reference
// back for scales_finish().
static void scale_attach(const Attribute *owner, ObjectPair *scale, int dimension, hvl_t *scales,
                         size_t capacity) {
    Carryover *carry = owner->carry;
    if (!scales->p)
        scales->p = arena_new(&carry->arena, capacity, sizeof(hobj_ref_t), &carry->error);
    Attachment *attachment = arena_new(&carry->arena, 1, sizeof *attachment, &carry->error);
    if (!scales->p || !attachment)
        return;
    *attachment = (Attachment){.back.dimension = dimension, .next = scale->attachments};
    scale->attachments = attachment;
    hobj_ref_t *forward = (hobj_ref_t *)scales->p + scales->len++;
    carry_check(carry,
                H5Rcreate(forward, carry->output_file, scale->path, H5R_OBJECT, -1) >= 0 &&
                    H5Rcreate(&attachment->back.dataset, owner->target, ".", H5R_OBJECT, -1) >= 0,
                scale->path);
}

// A scale that lay beside the input lies beside the result. Any other keeps its path.
static const char *scale_path(Carryover *carry, hid_t scale) {
    char path[PATH_MAX] = "";
    if (H5Iget_name(scale, path, sizeof path) <= 0)
        return NULL;
    if (strcmp(path_parent(carry, path), path_parent(carry, carry->input_path)) != 0)
        return path_normalise(carry, path);
    return path_join(carry, path_parent(carry, carry->result->path), basename(path));
}

static void result_attach(DimensionList *list, int dimension, hid_t source) {
    Carryover *carry = list->attribute.carry;
    int input_axis = AXES - carry->input_rank + dimension;
    int output_dimension = carry_output_axis(carry, input_axis) - (AXES - carry->shape.rank);
    const char *path = scale_path(carry, source);
    // One scale may serve two axes that the steps treat differently.
    if (path && !follower_fits(carry, source, input_axis, path))
        path = arena_printf(&carry->arena, &carry->error, "%s_%d", path, output_dimension);
    ObjectPair *scale = path ? follower_place(carry, source, input_axis, path) : NULL;
    if (scale)
        list_add(list, output_dimension, scale);
    else if (!path && carry_ok(carry))
        warnings_add(carry->warnings, "a dimension scale of %s is dropped: it has no name",
                     carry->result->path);
}

static void copy_attach(DimensionList *list, int dimension, hid_t source) {
    Carryover *carry = list->attribute.carry;
    Identity identity;
    ObjectPair *scale =
        object_identify(source, &identity) ? pair_find_for_reference(carry, &identity) : NULL;
    if (scale && !scale->is_changed && scale != carry->result)
        list_add(list, dimension, scale);
    else
        warnings_add(carry->warnings,
                     "a dimension scale of %s is dropped: the output has no unchanged copy of it",
                     list->attribute.pair->path);
}

static void list_carry_scale(DimensionList *list, int dimension, const hobj_ref_t *reference) {
    const ObjectPair *pair = list->attribute.pair;
    hid_t source = H5Rdereference2(pair->source, H5P_DEFAULT, H5R_OBJECT, reference);
    if (source < 0)
        warnings_add(list->attribute.carry->warnings,
                     "a dimension scale of %s is dropped: the input no longer holds it",
                     pair->path);
    else if (pair->role == ROLE_RESULT)
        result_attach(list, dimension, source);
    else
        copy_attach(list, dimension, source);
    hdf5_release(source);
}

static int dataset_rank(hid_t dataset) {
    hid_t space = H5Dget_space(dataset);
    int rank = space < 0 ? -1 : H5Sget_simple_extent_ndims(space);
    hdf5_release(space);
    return rank;
}

static bool value_is_dimension_list(const Hdf5Value *value, hid_t dataset) {
    hid_t element = H5Tget_class(value->type) == H5T_VLEN ? H5Tget_super(value->type) : -1;
    bool refers = element >= 0 && H5Tequal(element, H5T_STD_REF_OBJ) > 0;
    hdf5_release(element);
    return refers && (int64_t)value->count == dataset_rank(dataset);
}

// netCDF cannot open a file in which a variable has dimensions on only some of its axes.
static bool list_breaks_netcdf(const DimensionList *list, int rank) {
    bool is_netcdf = false;
    int served = 0; // The entries are in the order of their axes.
    for (size_t i = 0; i < list->count; i++) {
        is_netcdf |= H5Aexists(list->entry[i].scale->source, "_Netcdf4Dimid") > 0;
        served += i == 0 || list->entry[i].dimension != list->entry[i - 1].dimension;
    }
    return is_netcdf && served < rank;
}

static void list_write(const DimensionList *list, hid_t type) {
    const Attribute *attribute = &list->attribute;
    int rank = dataset_rank(attribute->target);
    if (!carry_check(attribute->carry, rank > 0, attribute->pair->path))
        return;
    if (list_breaks_netcdf(list, rank)) {
        attribute_drop(attribute, "netCDF needs a dimension on every axis or on none");
        return;
    }
    hvl_t scales[H5S_MAX_RANK] = {{0}};
    for (size_t i = 0; i < list->count; i++) {
        int dimension = list->entry[i].dimension;
        scale_attach(attribute, list->entry[i].scale, dimension, &scales[dimension], list->count);
    }
    attribute_put(attribute, type, scales, (size_t)rank);
}

static void list_carry(const Attribute *attribute, const Hdf5Value *old) {
    Carryover *carry = attribute->carry;
    const hvl_t *scales = (const hvl_t *)old->data;
    size_t most = 0;
    for (size_t dimension = 0; dimension < old->count; dimension++)
        most += scales[dimension].len;
    DimensionList list = {.attribute = *attribute};
    list.entry = arena_new(&carry->arena, most, sizeof *list.entry, &carry->error);
    for (size_t dimension = 0; list.entry && dimension < old->count; dimension++)
        for (size_t i = 0; i < scales[dimension].len && carry_ok(carry); i++)
            list_carry_scale(&list, (int)dimension, (const hobj_ref_t *)scales[dimension].p + i);
    if (list.count > 0)
        list_write(&list, old->type);
}

void scales_carry_list(const Attribute *attribute) {
    hid_t source = attribute->pair->source;
    Hdf5Value old = {0};
    if (attribute->pair->is_changed)
        attribute_drop(attribute, "the dataset has moved with its axis");
    else if (hdf5_value_read_attribute(source, attribute->name, &old, &attribute->carry->error) &&
             value_is_dimension_list(&old, source))
        list_carry(attribute, &old);
    else
        attribute_drop(attribute, "it is not a list of object references for each axis");
    hdf5_value_free(&old);
}

void scales_follow(const Attribute *result) {
    Attribute list = *result;
    list.name = "DIMENSION_LIST";
    if (H5Aexists(result->pair->source, list.name) > 0)
        scales_carry_list(&list);
}

// The input dataset's axis that an axis of the result comes from, or a negative number if none.
// Both are counted as users count them.
static int origin_dimension(const Carryover *carry, int dimension) {
    const AxisOrigin *origin = &carry->spec->lineage->origin[AXES - carry->shape.rank + dimension];
    return origin->input_axis < 0 ? -1 : origin->input_axis - (AXES - carry->input_rank);
}

void scales_carry_labels(const Attribute *attribute) {
    Carryover *carry = attribute->carry;
    Texts old = attribute_get_texts(attribute);
    if (old.count != carry->input_rank) {
        attribute_drop(attribute, "it is not one text for each axis");
        return;
    }
    for (int i = 0; i < old.count; i++)
        if (old.item[i][0] && carry_output_axis(carry, AXES - old.count + i) < 0)
            warnings_add(carry->warnings,
                         "the dimension label '%s' of %s is dropped: the steps remove its axis or "
                         "mix it with another",
                         old.item[i], attribute->pair->path);
    const char *labels[AXES];
    for (int dimension = 0; dimension < carry->shape.rank; dimension++) {
        int origin = origin_dimension(carry, dimension);
        labels[dimension] = origin < 0 ? "" : old.item[origin];
    }
    if (carry->shape.rank > 0)
        attribute_put_texts(attribute, labels, carry->shape.rank);
}

// netCDF numbers its dimensions, and lists a variable's numbers in the order of its axes. It trusts
// them over the scales, so they must be dropped if the scales were. Attributes are visited in the
// order of their names, so DIMENSION_LIST has been dealt with already.
void scales_carry_netcdf_ids(const Attribute *attribute) {
    const Carryover *carry = attribute->carry;
    const ObjectPair *pair = attribute->pair;
    bool follows = H5Aexists(attribute->target, "DIMENSION_LIST") > 0;
    if (pair->role != ROLE_RESULT && (follows || H5Aexists(pair->source, "DIMENSION_LIST") <= 0)) {
        attribute_keep(attribute);
        return;
    }
    double old[AXES], ids[AXES];
    follows &= attribute_numbers(pair->source, attribute->name, old, AXES) == carry->input_rank;
    for (int dimension = 0; follows && dimension < carry->shape.rank; dimension++) {
        int origin = origin_dimension(carry, dimension);
        follows = origin >= 0;
        ids[dimension] = follows ? old[origin] : 0;
    }
    if (follows)
        attribute_put_numbers(attribute, ids, carry->shape.rank);
    else
        attribute_drop(attribute, "not every axis still has its netCDF dimension");
}

static hid_t back_reference_type(void) {
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(BackReference));
    if (type >= 0 &&
        H5Tinsert(type, "dataset", offsetof(BackReference, dataset), H5T_STD_REF_OBJ) >= 0 &&
        H5Tinsert(type, "dimension", offsetof(BackReference, dimension), H5T_NATIVE_INT) >= 0)
        return type;
    hdf5_release(type);
    return H5I_INVALID_HID;
}

void scales_finish(const Attribute *scale) {
    Carryover *carry = scale->carry;
    size_t count = 0;
    for (const Attachment *each = scale->pair->attachments; each; each = each->next)
        count++;
    BackReference *backs = arena_new(&carry->arena, count, sizeof *backs, &carry->error);
    size_t left = count;
    for (const Attachment *each = scale->pair->attachments; backs && each; each = each->next) {
        backs[--left].dataset = each->back.dataset; // By member, to leave the padding zero.
        backs[left].dimension = each->back.dimension;
    }
    Attribute list = *scale;
    list.name = "REFERENCE_LIST";
    hid_t type = back_reference_type();
    if (backs && carry_check(carry, type >= 0, scale->pair->path))
        attribute_put(&list, type, backs, count);
    hdf5_release(type);
}
