// Dimension scales, laid out as the HDF5 Dimension Scale Specification has them. A dataset's
// DIMENSION_LIST refers to the scales of each axis, and a scale's REFERENCE_LIST refers back.
// netCDF builds on them, and netcdf.h says what more it needs.
#include "io/formats/hdf5/metadata/conventions.h"
#include "io/formats/hdf5/metadata/follow.h"
#include "io/formats/hdf5/metadata/netcdf.h"
#include "io/formats/hdf5/netcdf_layout.h"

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

// One scale on one axis. Here a "dimension" is the number of an axis within its own dataset.
typedef struct ScaleUse {
    // In the input. They are H5I_INVALID_HID and -1 for the placeholder of a new axis.
    hid_t source;
    int source_dimension;
    const char *path; // Where it belongs in the output, unless that is taken.
    // In the output. `scale` is NULL until it is placed, and if it is lost.
    ObjectPair *scale;
    int dimension;
    struct ScaleUse *next;
} ScaleUse;

// The scales of one dataset.
typedef struct {
    Attribute attribute; // Its DIMENSION_LIST.
    ScaleUse *first, *last;
    int count;
    int source_rank, rank;
    bool is_variable; // netCDF reads it, since each of its axes in the input has a scale.
} ScaleList;

// A scale that lay beside the input lies beside the result. Any other keeps its path, unless it
// would then cease to be in a group above its user, where netCDF looks for it.
static const char *scale_path(const Attribute *user, hid_t scale) {
    Carryover *carry = user->carry;
    char path[PATH_MAX] = "";
    if (H5Iget_name(scale, path, sizeof path) <= 0)
        return NULL;
    const char *group = path_parent(carry, path), *home = path_parent(carry, user->pair->path);
    bool is_beside = strcmp(group, path_parent(carry, carry->input_path)) == 0 &&
                     strcmp(home, path_parent(carry, carry->result->path)) == 0;
    bool is_left_behind = path_lies_in(carry->input_path, group) && !path_lies_in(home, group);
    return is_beside || is_left_behind ? path_join(carry, home, basename(path))
                                       : path_normalise(carry, path);
}

static ScaleUse *list_append(ScaleList *list, ScaleUse use) {
    Carryover *carry = list->attribute.carry;
    ScaleUse *added = arena_new(&carry->arena, 1, sizeof *added, &carry->error);
    if (!added)
        return NULL;
    *added = use;
    *(list->last ? &list->last->next : &list->first) = added;
    list->count++;
    return list->last = added;
}

// Takes over `scale`, which may have failed to open.
static void list_add_source(ScaleList *list, int dimension, hid_t scale) {
    const char *path = scale < 0 ? NULL : scale_path(&list->attribute, scale);
    if (path && list_append(list, (ScaleUse){scale, dimension, path, .dimension = -1}))
        return;
    hdf5_release(scale);
    if (carry_ok(list->attribute.carry))
        warnings_add(list->attribute.carry->warnings,
                     "a dimension scale of %s is dropped: the input no longer holds it",
                     list->attribute.pair->path);
}

static void list_close(const ScaleList *list) {
    for (const ScaleUse *use = list->first; use; use = use->next)
        hdf5_release(use->source);
}

static bool value_is_dimension_list(const Hdf5Value *value, int rank) {
    hid_t element = H5Tget_class(value->type) == H5T_VLEN ? H5Tget_super(value->type) : -1;
    bool refers = element >= 0 && H5Tequal(element, H5T_STD_REF_OBJ) > 0;
    hdf5_release(element);
    return refers && (int64_t)value->count == rank;
}

static void list_read_references(ScaleList *list) {
    const Attribute *attribute = &list->attribute;
    hid_t source = attribute->pair->source;
    Hdf5Value old = {0};
    bool is_list =
        hdf5_value_read_attribute(source, attribute->name, &old, &attribute->carry->error) &&
        value_is_dimension_list(&old, list->source_rank);
    const hvl_t *scales = (const hvl_t *)old.data;
    for (int dimension = 0; is_list && dimension < list->source_rank; dimension++)
        for (size_t i = 0; i < scales[dimension].len; i++)
            list_add_source(list, dimension,
                            H5Rdereference2(source, H5P_DEFAULT, H5R_OBJECT,
                                            (const hobj_ref_t *)scales[dimension].p + i));
    hdf5_value_free(&old);
    if (!is_list)
        attribute_drop(attribute, "it is not a list of object references for each axis");
}

// A scale cannot have scales. To netCDF it is its own first dimension, and lists the others by
// number. A variable that was written without attachments has only such numbers too.
static void list_read_numbers(ScaleList *list) {
    hid_t source = list->attribute.pair->source;
    double numbers[H5S_MAX_RANK];
    char path[PATH_MAX] = "";
    bool is_scale = dataset_is_scale(source);
    bool has_numbers =
        attribute_numbers(source, NETCDF_NUMBERS, numbers, H5S_MAX_RANK) == list->source_rank &&
        H5Iget_name(source, path, sizeof path) > 0;
    if (is_scale && (has_numbers || list->source_rank == 1))
        list_add_source(list, 0, H5Oopen(source, ".", H5P_DEFAULT));
    const char *group = path_parent(list->attribute.carry, path);
    for (int dimension = is_scale; has_numbers && dimension < list->source_rank; dimension++)
        list_add_source(list, dimension, netcdf_dimension_open(source, group, numbers[dimension]));
}

// The last scale of an axis, in the input or in the output. That is the one which netCDF uses.
static const ScaleUse *list_source_at(const ScaleList *list, int dimension) {
    const ScaleUse *found = NULL;
    for (const ScaleUse *use = list->first; use; use = use->next)
        found = use->source >= 0 && use->source_dimension == dimension ? use : found;
    return found;
}

static ObjectPair *list_scale_at(const ScaleList *list, int dimension) {
    ObjectPair *found = NULL;
    for (const ScaleUse *use = list->first; use; use = use->next)
        found = use->scale && use->dimension == dimension ? use->scale : found;
    return found;
}

// The input's axis that a dimension of the source runs along, or -1 if it does not follow the
// steps.
static int list_input_axis(const ScaleList *list, int source_dimension) {
    const ObjectPair *pair = list->attribute.pair;
    if (pair->role == ROLE_RESULT)
        return AXES - list->source_rank + source_dimension;
    return pair->role == ROLE_FOLLOWER && source_dimension == 0 ? pair->samples.origin.input_axis
                                                                : -1;
}

// The source's dimension whose name a dimension of the output has, or a negative number if none.
static int list_named_after(const ScaleList *list, int dimension) {
    const Carryover *carry = list->attribute.carry;
    if (list->attribute.pair->role != ROLE_RESULT)
        return dimension;
    return carry_naming_axis(carry, AXES - list->rank + dimension) - (AXES - list->source_rank);
}

static void use_place_moved(ScaleList *list, ScaleUse *use, int input_axis) {
    Carryover *carry = list->attribute.carry;
    // A placeholder has nothing to move, and the input volume is no axis dataset.
    if (netcdf_is_placeholder(use->source) ||
        (object_is(use->source, carry->result) && carry->input_rank > 1))
        return;
    use->scale = follower_place(carry, use->source, input_axis,
                                follower_choose_path(carry, use->source, input_axis, use->path));
    if (list->attribute.pair->role == ROLE_RESULT)
        use->dimension = carry_output_axis(carry, input_axis) - (AXES - list->rank);
}

static void use_place_unmoved(ScaleList *list, ScaleUse *use) {
    Carryover *carry = list->attribute.carry;
    if (list->is_variable) {
        use->scale = netcdf_place_unchanged(&list->attribute, use->source, use->path);
        return;
    }
    Identity identity;
    ObjectPair *scale =
        object_identify(use->source, &identity) ? pair_find_for_reference(carry, &identity) : NULL;
    if (scale && !scale->is_changed && scale->role != ROLE_RESULT)
        use->scale = scale;
    else
        warnings_add(carry->warnings,
                     "a dimension scale of %s is dropped: the output has no unchanged copy of it",
                     list->attribute.pair->path);
}

// The result remains a dimension only while it has the name of its first axis.
static bool use_is_of_itself(const ScaleList *list, const ScaleUse *use) {
    const ObjectPair *pair = list->attribute.pair;
    return use->source_dimension == 0 && object_is(use->source, pair) &&
           (pair->role != ROLE_RESULT || (list->rank > 0 && list_named_after(list, 0) == 0 &&
                                          strcmp(use->path, pair->path) == 0));
}

static void use_place(ScaleList *list, ScaleUse *use) {
    int input_axis = list_input_axis(list, use->source_dimension);
    use->dimension = use->source_dimension;
    if (use_is_of_itself(list, use))
        use->scale = list->attribute.pair;
    else if (input_axis >= 0)
        use_place_moved(list, use, input_axis);
    else
        use_place_unmoved(list, use);
}

static bool use_is_unchanged(const ScaleList *list, const ScaleUse *use) {
    const Carryover *carry = list->attribute.carry;
    int input_axis = list_input_axis(list, use->source_dimension);
    int axis = input_axis < 0 ? -1 : carry_output_axis(carry, input_axis);
    if (axis < 0)
        return false;
    AxisSamples samples = follower_samples(carry, axis);
    return samples_are_unchanged(&samples);
}

// Where one scale serves two axes, the axis that is unchanged goes first, and so keeps the name.
static void list_place(ScaleList *list) {
    for (int unchanged = 1; unchanged >= 0; unchanged--)
        for (ScaleUse *use = list->first; use && carry_ok(list->attribute.carry); use = use->next)
            if (use_is_unchanged(list, use) == unchanged)
                use_place(list, use);
}

static void list_add_placeholder(ScaleList *list, int dimension) {
    const ObjectPair *pair = list->attribute.pair;
    int output_axis = pair->role == ROLE_RESULT               ? AXES - list->rank + dimension
                      : list_input_axis(list, dimension) >= 0 ? pair->output_axis
                                                              : -1;
    const ScaleUse *lost = list_source_at(list, list_named_after(list, dimension));
    const char *path = lost ? lost->path : NULL;
    ObjectPair *scale = netcdf_place_placeholder(&list->attribute, dimension, output_axis,
                                                 lost ? lost->source : H5I_INVALID_HID, path);
    list_append(list, (ScaleUse){H5I_INVALID_HID, -1, path, scale, .dimension = dimension});
}

static void list_warn_of_names(const ScaleList *list) {
    for (const ScaleUse *use = list->first; use; use = use->next)
        if (use->scale && use->path && strcmp(basename(use->path), basename(use->scale->path)) != 0)
            warnings_add(list->attribute.carry->warnings,
                         "axis %d of %s has the dimension %s, since the name %s is taken",
                         use->dimension, list->attribute.pair->path, use->scale->path, use->path);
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

static void list_write_references(const ScaleList *list) {
    const Attribute *attribute = &list->attribute;
    hvl_t scales[H5S_MAX_RANK] = {{0}};
    bool any = false;
    for (const ScaleUse *use = list->first; use; use = use->next) {
        if (use->scale)
            scale_attach(attribute, use->scale, use->dimension, &scales[use->dimension],
                         (size_t)list->count);
        any |= use->scale != NULL;
    }
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    if (carry_check(attribute->carry, type >= 0, attribute->pair->path) && any)
        attribute_put(attribute, type, scales, (size_t)list->rank);
    hdf5_release(type);
}

static void list_write_variable(ScaleList *list) {
    ObjectPair *dimensions[H5S_MAX_RANK];
    for (int dimension = 0; dimension < list->rank; dimension++) {
        if (!list_scale_at(list, dimension))
            list_add_placeholder(list, dimension);
        if (!(dimensions[dimension] = list_scale_at(list, dimension)))
            return;
    }
    if (!netcdf_is_placeholder(list->attribute.pair->source))
        netcdf_write_numbers(&list->attribute, dimensions, list->rank);
    if (list_scale_at(list, 0) != list->attribute.pair)
        list_write_references(list);
}

// The result's input axis that a 1D dataset lies along, or -1 unless there is exactly one.
static int list_axis_along(const ScaleList *list, hid_t dataset) {
    ObjectPair other = {.source = dataset, .path = list->attribute.pair->path}, scale;
    ScaleList own = {.attribute = list->attribute, .source_rank = 1};
    own.attribute.pair = &other;
    if (dataset_length_1d(dataset) >= 0 && H5Aexists(dataset, own.attribute.name) > 0)
        list_read_references(&own);
    int axis = -1, count = 0;
    bool has_scale = own.last && object_identify(own.last->source, &scale.identity);
    for (const ScaleUse *use = list->first; has_scale && use; use = use->next)
        if (object_is(use->source, &scale)) {
            axis = list_input_axis(list, use->source_dimension);
            count++;
        }
    list_close(&own);
    return count == 1 ? axis : -1;
}

// In the CF conventions, `coordinates` names further variables that label the result's axes.
static void list_follow_labels(const ScaleList *list) {
    Carryover *carry = list->attribute.carry;
    const char *text = attribute_text(carry->input, "coordinates", &carry->arena, &carry->error);
    Texts names = text_split(carry, text ? text : "", " ");
    for (int i = 0; i < names.count; i++) {
        const char *name = names.item[i];
        const char *path = path_join(carry, path_parent(carry, carry->input_path), name);
        hid_t labels = H5Dopen2(carry->input_file, path, H5P_DEFAULT);
        int axis = labels < 0 ? -1 : list_axis_along(list, labels);
        if (axis >= 0 && carry_output_axis(carry, axis) >= 0)
            follower_place(carry, labels, axis,
                           path_join(carry, path_parent(carry, carry->result->path), name));
        hdf5_release(labels);
    }
}

// netCDF looks only at axis 0 to tell whether a dataset has dimensions. So it also opens one whose
// axis 0 has no scale, and must go on doing so when the steps put another axis first.
static void list_carry(ScaleList *list) {
    list->is_variable = true;
    for (int dimension = 0; dimension < list->source_rank; dimension++)
        list->is_variable &= list_source_at(list, dimension) != NULL;
    list_place(list);
    if (list->rank < 1 || !carry_ok(list->attribute.carry))
        return;
    if (list->is_variable || (!list_source_at(list, 0) && list_scale_at(list, 0)))
        list_write_variable(list);
    else
        list_write_references(list);
    if (list->attribute.pair->role == ROLE_RESULT) {
        list_warn_of_names(list);
        list_follow_labels(list);
    }
}

// Whether a dataset that is a scale in the input is still one, once it has got its own scales.
static bool scale_remains(const Attribute *owner) {
    hsize_t lengths[H5S_MAX_RANK];
    return dataset_lengths(owner->target, lengths) > 0 &&
           H5Aexists(owner->target, "DIMENSION_LIST") == 0;
}

void scales_follow(const Attribute *owner) {
    if (owner->pair->role == ROLE_PLACEHOLDER) {
        netcdf_mark_placeholder(owner);
        return;
    }
    hid_t source = owner->pair->source;
    hsize_t lengths[H5S_MAX_RANK];
    ScaleList list = {.attribute = *owner,
                      .source_rank = dataset_lengths(source, lengths),
                      .rank = dataset_lengths(owner->target, lengths)};
    list.attribute.name = "DIMENSION_LIST";
    if (list.source_rank < 1)
        return;
    if (H5Aexists(source, list.attribute.name) > 0)
        list_read_references(&list);
    else
        list_read_numbers(&list);
    if (list.count > 0)
        list_carry(&list);
    list_close(&list);
    if (dataset_is_scale(source) && scale_remains(owner))
        netcdf_write_number(owner);
}

void scales_carry_mark(const Attribute *attribute) {
    if (!dataset_is_scale(attribute->pair->source) || scale_remains(attribute))
        attribute_keep(attribute);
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
