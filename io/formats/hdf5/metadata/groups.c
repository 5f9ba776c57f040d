#include "io/formats/hdf5/metadata/groups.h"

#include <string.h>

bool group_create(Carryover *carry, const char *path) {
    hid_t group = H5Gcreate2(carry->output_file, path, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    carry_check(carry, group >= 0 && H5Gclose(group) >= 0, path);
    return carry_ok(carry);
}

static ObjectPair *group_add_pair(Carryover *carry, const char *input_path,
                                  const char *output_path) {
    hid_t source = H5Gopen2(carry->input_file, input_path, H5P_DEFAULT);
    ObjectPair *pair = source < 0 ? NULL : pair_add(carry, source, output_path, ROLE_GROUP);
    hdf5_release(source);
    return pair;
}

static bool group_exists(hid_t file, const char *path) {
    hid_t group = H5Gopen2(file, path, H5P_DEFAULT);
    hdf5_release(group);
    return group >= 0;
}

bool groups_create_above(Carryover *carry, const char *path) {
    if (!carry_ok(carry) || strcmp(path, "/") == 0 ||
        H5Lexists(carry->output_file, path, H5P_DEFAULT) > 0)
        return false;
    const char *parent = path_parent(carry, path);
    if (group_exists(carry->output_file, parent))
        return true;
    if (!groups_create_above(carry, parent) || !group_create(carry, parent))
        return false;
    group_add_pair(carry, parent, parent);
    return carry_ok(carry);
}

static int path_depth(const char *path) {
    int depth = 0;
    for (; path[0] && path[1]; path++)
        depth += *path == '/';
    return depth;
}

static const char *path_ancestor(Carryover *carry, const char *path, int depth) {
    for (int extra = path_depth(path) - depth; extra > 0; extra--)
        path = path_parent(carry, path);
    return path;
}

// Which group above the result stands for the input's group at `depth`: returns its depth, or -1 if
// none does. The groups that both paths begin with stand for themselves. The rest are matched from
// the datasets upwards, so that parent goes with parent.
static int counterpart_depth(Carryover *carry, int depth) {
    const char *input = carry->input_path, *result = carry->result->path;
    int shared = 0;
    while (
        shared + 1 < path_depth(input) && shared + 1 < path_depth(result) &&
        !strcmp(path_ancestor(carry, input, shared + 1), path_ancestor(carry, result, shared + 1)))
        shared++;
    int from_far_end = depth + path_depth(result) - path_depth(input);
    return depth <= shared ? depth : from_far_end > shared ? from_far_end : -1;
}

static bool group_has_attributes(hid_t file, const char *path) {
    return H5Aget_name_by_idx(file, path, H5_INDEX_NAME, H5_ITER_NATIVE, 0, NULL, 0, H5P_DEFAULT) >=
           0;
}

// A group with no counterpart keeps its attributes under its own name.
static ObjectPair *group_keep_apart(Carryover *carry, const char *path) {
    if (!group_has_attributes(carry->input_file, path))
        return NULL;
    if (groups_create_above(carry, path) && group_create(carry, path))
        return group_add_pair(carry, path, path);
    warnings_add(carry->warnings,
                 "the attributes of the input's group %s are dropped: the output uses its name",
                 path);
    return NULL;
}

// Results that share a group lie at their inputs' paths. The group's attributes go by the first
// result that it holds directly, or else by the first below it.
static void group_share(Carryover *carry, ObjectPair *pair, bool is_parent) {
    if (!is_parent)
        return;
    if (!pair->is_parent)
        pair->result = carry->result;
    pair->is_parent = true;
    carry->result->parent = pair;
}

static void group_pair(Carryover *carry, int depth) {
    const char *input = carry->input_path, *result = carry->result->path;
    const char *path = path_ancestor(carry, input, depth);
    bool is_parent = depth + 1 == path_depth(input);
    ObjectPair *shared = pair_at(carry, path);
    if (shared && shared->result != carry->result) {
        group_share(carry, shared, is_parent);
        return;
    }
    int output_depth = counterpart_depth(carry, depth);
    ObjectPair *pair =
        output_depth < 0 ? group_keep_apart(carry, path)
                         : group_add_pair(carry, path, path_ancestor(carry, result, output_depth));
    if (!pair)
        return;
    group_share(carry, pair, is_parent);
    pair->input_child = basename(path_ancestor(carry, input, depth + 1));
    if (output_depth >= 0 && counterpart_depth(carry, depth + 1) == output_depth + 1)
        pair->output_child = basename(path_ancestor(carry, result, output_depth + 1));
}

void groups_pair(Carryover *carry) {
    for (int depth = 0; carry_ok(carry) && depth < path_depth(carry->input_path); depth++)
        group_pair(carry, depth);
}
