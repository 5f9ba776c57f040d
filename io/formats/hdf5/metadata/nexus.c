// NeXus and Data Exchange name a dataset's axes in an attribute `axes`: of its group in NeXus
// since 2014, and of the dataset itself otherwise. A name may be that of a 1D dataset beside it.
#include "io/formats/hdf5/metadata/conventions.h"
#include "io/formats/hdf5/metadata/follow.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

static const char NO_AXIS[] = ".";

// If the input is a soft or external link, this is its target's path, in the file that holds the
// target. Otherwise it is the input's own path.
static const char *input_real_path(Carryover *carry) {
    H5L_info_t link;
    char value[2 * PATH_MAX] = "";
    const char *path = value, *file;
    if (H5Lget_info(carry->input_file, carry->input_path, &link, H5P_DEFAULT) < 0 ||
        link.type == H5L_TYPE_HARD || link.u.val_size >= sizeof value ||
        H5Lget_val(carry->input_file, carry->input_path, value, sizeof value, H5P_DEFAULT) < 0)
        return carry->input_path;
    if (link.type == H5L_TYPE_SOFT)
        return path_join(carry, path_parent(carry, carry->input_path), path);
    return H5Lunpack_elink_val(value, link.u.val_size, NULL, &file, &path) < 0
               ? carry->input_path
               : path_normalise(carry, path);
}

static hid_t sibling_open(Carryover *carry, const char *name) {
    const char *beside_link = path_join(carry, path_parent(carry, carry->input_path), name);
    hid_t sibling = H5Oopen(carry->input_file, beside_link, H5P_DEFAULT);
    if (sibling >= 0)
        return sibling;
    const char *beside_data = path_join(carry, path_parent(carry, input_real_path(carry)), name);
    return H5Oopen(carry->input, beside_data, H5P_DEFAULT);
}

// Places the dataset that an axis is named after, if there is one. A name without a dataset is kept
// only if it `may_be_label`. Returns the output axis that the name describes, or -1 after a
// warning.
static int axis_follow(Carryover *carry, const char *name, int dimension, bool may_be_label) {
    int input_axis = AXES - carry->input_rank + dimension;
    int axis = carry_output_axis(carry, input_axis);
    hid_t source = sibling_open(carry, name);
    if (source >= 0) {
        const char *path = path_join(carry, path_parent(carry, carry->result->path), name);
        axis = follower_place(carry, source, input_axis, path) ? axis : -1;
    } else if (axis < 0 || !may_be_label) {
        warnings_add(carry->warnings, "the name '%s' is dropped from the axes of %s: %s", name,
                     carry->result->path,
                     axis < 0 ? "the steps remove its axis or mix it with another"
                              : "the input does not say which axis it belongs to");
        axis = -1;
    }
    hdf5_release(source);
    return axis;
}

// The one axis of the input dataset that a NAME_indices attribute gives, or -1.
static int indices_dimension(const Carryover *carry, hid_t group, const char *attribute) {
    double index;
    bool is_one = attribute_numbers(group, attribute, &index, 1) == 1;
    return is_one && index >= 0 && index < carry->input_rank ? (int)index : -1;
}

// The input's axis that a name in `axes` belongs to. Some writers list only the axes that have a
// dataset, so the name's place in the list may not say.
static int name_dimension(const Attribute *axes, const Texts *names, int index) {
    Carryover *carry = axes->carry;
    if (names->count == carry->input_rank)
        return index;
    const char *indices =
        arena_printf(&carry->arena, &carry->error, "%s_indices", names->item[index]);
    int dimension = indices ? indices_dimension(carry, axes->pair->source, indices) : -1;
    return dimension >= 0 ? dimension : index;
}

// Puts each name that survives at its output axis in `names`, and returns whether any does.
static bool names_follow(const Attribute *axes, const Texts *old, const char *names[AXES]) {
    bool any = false;
    for (int i = 0; i < old->count; i++) {
        if (!old->item[i][0] || strcmp(old->item[i], NO_AXIS) == 0)
            continue;
        int axis = axis_follow(axes->carry, old->item[i], name_dimension(axes, old, i),
                               old->count == axes->carry->input_rank);
        if (axis >= 0)
            names[axis] = old->item[i];
        any |= axis >= 0;
    }
    return any;
}

static void axes_follow(const Attribute *axes) {
    Carryover *carry = axes->carry;
    Texts stored = attribute_get_texts(axes);
    Texts old = stored.count == 1 ? text_split(carry, stored.item[0], ":,") : stored;
    const char *all[AXES] = {NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS};
    const char **names = all + AXES - carry->shape.rank;
    if (old.count == 0 || old.count > carry->input_rank || !names_follow(axes, &old, all)) {
        if (carry_keeps_places(carry) && old.count != carry->input_rank)
            attribute_keep(axes); // Nothing moved, so it holds as it did in the input.
        else
            attribute_drop(axes, "it names no axis that the steps keep");
    } else if (stored.count == 1 && (old.count > 1 || axes->pair->role == ROLE_RESULT)) {
        char separator = strchr(stored.item[0], ',') ? ',' : ':';
        const char *joined = texts_join(carry, names, carry->shape.rank, separator);
        attribute_put_texts(axes, &joined, 1);
    } else {
        attribute_put_texts(axes, names, carry->shape.rank);
    }
}

static void indices_follow(const Attribute *indices) {
    Carryover *carry = indices->carry;
    int length = (int)(strlen(indices->name) - strlen("_indices"));
    const char *name = arena_printf(&carry->arena, &carry->error, "%.*s", length, indices->name);
    int dimension = indices_dimension(carry, indices->pair->source, indices->name);
    if (dimension < 0) {
        attribute_drop(indices, "only a dataset along one axis can follow the steps");
        return;
    }
    int axis = name ? axis_follow(carry, name, dimension, true) : -1;
    if (axis >= 0)
        attribute_put_numbers(indices, &(double){axis - (AXES - carry->shape.rank)}, 1);
}

static void plot_follow(const Attribute *attribute) {
    const char *name = basename(attribute->carry->result->path);
    if (strcmp(attribute->name, "signal") == 0)
        attribute_put_texts(attribute, &name, 1);
    else if (strcmp(attribute->name, "axes") == 0)
        axes_follow(attribute);
    else if (fnmatch("?*_indices", attribute->name, 0) == 0)
        indices_follow(attribute);
}

static bool group_plots_input(Carryover *carry, hid_t group) {
    const char *signal = attribute_text(group, "signal", &carry->arena, &carry->error);
    if (!signal)
        return H5Aexists(group, "signal") == 0 && H5Aexists(group, "axes") > 0;
    hid_t plotted = H5Oopen(group, signal, H5P_DEFAULT);
    bool is_input = object_is(plotted, carry->result);
    hdf5_release(plotted);
    return is_input;
}

// Writes `signal`, `axes` and NAME_indices of the input's group, which say how to plot the input,
// on the group that holds the result.
static void group_follow(Carryover *carry, hid_t source) {
    ObjectPair group = {.source = source, .path = path_parent(carry, carry->result->path)};
    hid_t target = H5Gopen2(carry->output_file, group.path, H5P_DEFAULT);
    if (!carry_check(carry, target >= 0, group.path))
        return;
    attributes_visit(&(Attribute){carry, &group, target, NULL}, plot_follow);
    carry_check(carry, H5Gclose(target) >= 0, group.path);
    carry->signal_followed = true;
}

void nexus_follow(const Attribute *result) {
    Carryover *carry = result->carry;
    Attribute axes = *result;
    axes.name = "axes";
    if (H5Aexists(carry->input, axes.name) > 0)
        axes_follow(&axes);
    for (const ObjectPair *pair = carry->result; pair; pair = pair->next)
        if (pair->is_parent && group_plots_input(carry, pair->source))
            group_follow(carry, pair->source);
}

// Whether a name in a group still leads to what it led to in the input.
static bool name_is_kept(const Attribute *attribute, const char *name) {
    Carryover *carry = attribute->carry;
    const ObjectPair *holder = pair_at(carry, path_join(carry, attribute->pair->path, name));
    hid_t source = holder ? H5Oopen(attribute->pair->source, name, H5P_DEFAULT) : H5I_INVALID_HID;
    bool kept = holder ? object_is(source, holder) : path_exists(attribute->target, name);
    hdf5_release(source);
    return kept;
}

void nexus_carry_plot(const Attribute *attribute) {
    Carryover *carry = attribute->carry;
    const ObjectPair *pair = attribute->pair;
    if (pair->is_parent && carry->signal_followed)
        return;
    const char *signal = attribute_text(pair->source, "signal", &carry->arena, &carry->error);
    if (!signal || H5Iget_type(pair->source) != H5I_GROUP || name_is_kept(attribute, signal))
        attribute_keep(attribute);
    else
        attribute_drop(attribute, "it describes a dataset that the output lacks");
}

void nexus_carry_default(const Attribute *attribute) {
    const ObjectPair *pair = attribute->pair;
    const char *child = attribute_get_text(attribute);
    bool led_to_input = child && pair->input_child && strcmp(child, pair->input_child) == 0;
    if (led_to_input && pair->output_child)
        attribute_put_texts(attribute, &pair->output_child, 1);
    else if (!led_to_input && (!child || H5Lexists(pair->source, child, H5P_DEFAULT) <= 0 ||
                               name_is_kept(attribute, child)))
        attribute_keep(attribute);
    else
        attribute_drop(attribute, "what it leads to is not there in the output");
}

// An object with several names gives its original one in `target`. If the output lacks that name,
// `target` becomes the object's own path.
void nexus_carry_target(const Attribute *attribute) {
    const ObjectPair *pair = attribute->pair;
    const char *path = attribute_get_text(attribute);
    hid_t named = path ? H5Oopen(pair->source, path, H5P_DEFAULT) : H5I_INVALID_HID;
    bool names_itself = path && path[0] == '/' && object_is(named, pair);
    hdf5_release(named);
    if (names_itself && (pair->role != ROLE_COPY || !path_exists(attribute->target, path)))
        attribute_put_texts(attribute, &pair->path, 1);
    else
        attribute_keep(attribute);
}

// In the oldest NeXus, an axis dataset's `axis` is the number of its axis, counted from 1. In
// netCDF it is a letter, which is kept.
void nexus_carry_axis_number(const Attribute *attribute) {
    const Carryover *carry = attribute->carry;
    if (attribute->pair->role == ROLE_COPY) {
        attribute_keep(attribute);
        return;
    }
    int axis = attribute->pair->output_axis;
    int before = carry->spec->lineage->origin[axis].input_axis - (AXES - carry->input_rank) + 1;
    double number, after = axis - (AXES - carry->shape.rank) + 1;
    if (attribute_numbers(attribute->pair->source, attribute->name, &number, 1) && number == before)
        attribute_put_numbers(attribute, &after, 1);
    else
        attribute_keep(attribute);
}
