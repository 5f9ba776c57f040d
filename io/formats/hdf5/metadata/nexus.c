// NeXus and Data Exchange name a dataset's axes in an attribute `axes`: of its group in NeXus
// since 2014, and of the dataset itself otherwise. A name may be that of a 1D dataset beside it.
// In the oldest files, that dataset gives the number of its axis instead.
#include "io/formats/hdf5/metadata/conventions.h"
#include "io/formats/hdf5/metadata/copy.h"
#include "io/formats/hdf5/metadata/follow.h"
#include "io/formats/hdf5/nexus_layout.h"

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

// Places an axis dataset beside the result, and returns the name that it gets there, or NULL.
static const char *dataset_follow(Carryover *carry, hid_t source, const char *name,
                                  int input_axis) {
    const char *wanted = path_join(carry, path_parent(carry, carry->result->path), name);
    hsize_t lengths[H5S_MAX_RANK];
    // A grid of coordinates cannot follow, but it still holds if nothing has moved.
    if (dataset_lengths(source, lengths) > 1 && carry_keeps_places(carry) &&
        !pair_at(carry, wanted)) {
        copy_place(carry, source, wanted);
        return path_exists(carry->output_file, wanted) ? name : NULL;
    }
    const char *path = follower_choose_path(carry, source, input_axis, wanted);
    if (!follower_place(carry, source, input_axis, path))
        return NULL;
    return arena_printf(&carry->arena, &carry->error, "%s%s", name, path + strlen(wanted));
}

// Places the dataset that an axis is named after, if there is one. A name without a dataset is kept
// only if it `may_be_label`. Returns the name in the output, or NULL after a warning.
static const char *axis_follow(Carryover *carry, const char *name, int input_axis,
                               bool may_be_label) {
    bool has_axis = carry_output_axis(carry, input_axis) >= 0;
    hid_t source = sibling_open(carry, name);
    if (source >= 0) {
        name = dataset_follow(carry, source, name, input_axis);
    } else if (!has_axis || !may_be_label) {
        warnings_add(carry->warnings, "the name '%s' is dropped from the axes of %s: %s", name,
                     carry->result->path,
                     has_axis ? "the input does not say which axis it belongs to"
                              : "the steps remove its axis or mix it with another");
        name = NULL;
    }
    hdf5_release(source);
    return name;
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

// Puts each name that survives at its output axis in `names`, and returns whether any does. Names
// beyond the last axis are passed over, as nexusformat does.
static bool names_follow(const Attribute *axes, const Texts *old, const char *names[AXES]) {
    Carryover *carry = axes->carry;
    bool any = false;
    for (int i = 0; i < old->count && i < carry->input_rank; i++) {
        if (!old->item[i][0] || strcmp(old->item[i], NO_AXIS) == 0)
            continue;
        int input_axis = AXES - carry->input_rank + name_dimension(axes, old, i);
        const char *name =
            axis_follow(carry, old->item[i], input_axis, old->count == carry->input_rank);
        if (name)
            names[carry_output_axis(carry, input_axis)] = name;
        any |= name != NULL;
    }
    return any;
}

static void axes_follow(const Attribute *axes) {
    Carryover *carry = axes->carry;
    const char *text = attribute_get_text(axes);
    Texts old =
        nexus_listed_axes(axes->pair->source, carry->input_rank, &carry->arena, &carry->error);
    const char *all[AXES] = {NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS};
    const char **names = all + AXES - carry->shape.rank;
    bool any = names_follow(axes, &old, all);
    if (!any && carry_keeps_places(carry) && old.count != carry->input_rank) {
        attribute_keep(axes); // Nothing moved, so it holds as it did in the input.
    } else if (!any && (carry->shape.rank == 0 || old.count != carry->input_rank)) {
        attribute_drop(axes, "it names no axis that the steps keep");
    } else if (text && (old.count > 1 || axes->pair->role == ROLE_RESULT)) {
        const char *joined =
            texts_join(carry, names, carry->shape.rank, strchr(text, ',') ? ',' : ':');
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
    hid_t grid = name && dimension < 0 ? sibling_open(carry, name) : H5I_INVALID_HID;
    if (grid >= 0 && carry_keeps_places(carry) && dataset_follow(carry, grid, name, LAST_AXIS))
        attribute_keep(indices);
    else if (dimension < 0)
        attribute_drop(indices, "only a dataset along one axis can follow the steps");
    hdf5_release(grid);
    int input_axis = AXES - carry->input_rank + dimension;
    const char *moved = name && dimension >= 0 ? axis_follow(carry, name, input_axis, true) : NULL;
    if (!moved)
        return;
    double index = carry_output_axis(carry, input_axis) - (AXES - carry->shape.rank);
    Attribute renamed = *indices;
    renamed.name = arena_printf(&carry->arena, &carry->error, "%s_indices", moved);
    if (strcmp(moved, name) == 0)
        attribute_put_numbers(indices, &index, 1);
    else if (renamed.name)
        attribute_put(&renamed, H5T_NATIVE_INT, &(int){(int)index}, 0);
}

// An attribute that is there already was written for another result in the same group.
static void plot_follow(const Attribute *attribute) {
    if (H5Aexists(attribute->target, attribute->name) > 0)
        return;
    const char *name = basename(attribute->carry->result->path);
    if (strcmp(attribute->name, "signal") == 0 && attribute_get_text(attribute))
        attribute_put_texts(attribute, &name, 1);
    else if (strcmp(attribute->name, "axes") == 0)
        axes_follow(attribute);
    else if (fnmatch("?*_indices", attribute->name, 0) == 0)
        indices_follow(attribute);
}

// The axes of a group also serve its other datasets of the signal's shape. Such an input takes the
// signal's place, unless the signal comes to the output too.
static bool input_replaces_signal(Carryover *carry, hid_t group, hid_t signal) {
    const char *name = attribute_text(group, "signal", &carry->arena, &carry->error);
    const char *path = name ? path_join(carry, path_parent(carry, carry->input_path), name) : NULL;
    hsize_t lengths[H5S_MAX_RANK] = {0}, own[H5S_MAX_RANK] = {0};
    return path && !path_lies_in_copies(carry, path) && !path_exists(carry->output_file, path) &&
           dataset_lengths(signal, lengths) == dataset_lengths(carry->input, own) &&
           memcmp(lengths, own, sizeof own) == 0;
}

static bool group_plots_input(Carryover *carry, hid_t group) {
    const char *class = attribute_text(group, "NX_class", &carry->arena, &carry->error);
    bool has_axes = H5Aexists(group, "axes") > 0 || (class && strcmp(class, "NXdata") == 0);
    if (!has_axes && H5Aexists(group, "signal") <= 0 && H5Aexists(carry->input, "signal") <= 0)
        return false;
    hid_t signal = nexus_signal_open(group, &carry->arena, &carry->error);
    bool is_input = signal >= 0 ? object_is(signal, carry->result) ||
                                      input_replaces_signal(carry, group, signal)
                                : has_axes && H5Aexists(group, "signal") == 0;
    hdf5_release(signal);
    return is_input;
}

static const NumberedAxis *numbered_axes(Carryover *carry, hid_t group) {
    hsize_t stored[H5S_MAX_RANK];
    int64_t lengths[H5S_MAX_RANK];
    int rank = (int)min_i64(dataset_lengths(carry->input, stored), carry->input_rank);
    for (int i = 0; i < rank; i++)
        lengths[i] = (int64_t)stored[i];
    return nexus_numbered_axes(group, lengths, rank, &carry->arena, &carry->error);
}

// A list of axes says more than numbers do, so a dataset that it has placed is left as it is.
static void numbered_follow(Carryover *carry, hid_t group) {
    const char *home = path_parent(carry, carry->result->path);
    for (const NumberedAxis *axis = numbered_axes(carry, group); axis; axis = axis->next) {
        const ObjectPair *placed = pair_at(carry, path_join(carry, home, axis->name));
        if (!placed || placed->role != ROLE_FOLLOWER)
            axis_follow(carry, axis->name, AXES - carry->input_rank + axis->dimension, false);
    }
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
    numbered_follow(carry, source);
    carry->result->parent->signal_followed = true;
}

void nexus_follow(const Attribute *result) {
    Carryover *carry = result->carry;
    Attribute axes = *result;
    axes.name = "axes";
    if (H5Aexists(carry->input, axes.name) > 0)
        axes_follow(&axes);
    const ObjectPair *parent = carry->result->parent;
    if (parent && !parent->signal_followed && group_plots_input(carry, parent->source))
        group_follow(carry, parent->source);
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
    if (pair->signal_followed)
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
    path = path ? path_normalise(attribute->carry, path) : NULL; // It starts at the root.
    hid_t named = path ? H5Oopen(pair->source, path, H5P_DEFAULT) : H5I_INVALID_HID;
    bool names_itself = path && object_is(named, pair);
    hdf5_release(named);
    if (names_itself && (pair->role != ROLE_COPY || !path_exists(attribute->target, path)))
        attribute_put_texts(attribute, &pair->path, 1);
    else
        attribute_keep(attribute);
}

// Whether the numbers of the axis datasets beside the input count from its last axis.
static bool numbers_run_backwards(Carryover *carry) {
    hid_t group = H5Gopen2(carry->input_file, path_parent(carry, carry->input_path), H5P_DEFAULT);
    bool backwards = false;
    for (const NumberedAxis *axis = numbered_axes(carry, group); axis; axis = axis->next) {
        hid_t dataset = H5Dopen2(group, axis->name, H5P_DEFAULT);
        backwards |=
            nexus_number(dataset, "axis", &carry->arena, &carry->error) != axis->dimension + 1;
        hdf5_release(dataset);
    }
    hdf5_release(group);
    return backwards;
}

// In the oldest NeXus, an axis dataset's `axis` is the number of its axis. In netCDF it is a
// letter, which is kept. A copy beside the result has not moved, and must not pass for its axis.
void nexus_carry_axis_number(const Attribute *attribute) {
    Carryover *carry = attribute->carry;
    const ObjectPair *pair = attribute->pair;
    bool is_copy = pair->role == ROLE_COPY;
    if (!nexus_number(pair->source, attribute->name, &carry->arena, &carry->error) ||
        carry_keeps_places(carry) ||
        (is_copy &&
         !(carry->result->parent && carry->result->parent->signal_followed &&
           strcmp(path_parent(carry, pair->path), path_parent(carry, carry->result->path)) == 0))) {
        attribute_keep(attribute);
        return;
    }
    if (is_copy) {
        attribute_drop(attribute, "the dataset has not followed the steps");
        return;
    }
    int number = numbers_run_backwards(carry) ? AXES - pair->output_axis
                                              : pair->output_axis - (AXES - carry->shape.rank) + 1;
    if (attribute_get_text(attribute))
        attribute_put_texts(attribute, &(const char *){(char[]){(char)('0' + number), '\0'}}, 1);
    else
        attribute_put_numbers(attribute, &(double){number}, 1);
}
