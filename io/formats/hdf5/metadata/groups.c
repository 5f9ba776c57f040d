// Which group of the output stands for which group of the input.
#include "io/formats/hdf5/metadata/carry.h"

#include <string.h>

bool group_create(Carry *carry, const char *path) {
    hid_t group = H5Gcreate2(carry->output_file, path, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    carry_check(carry, group >= 0 && H5Gclose(group) >= 0, path);
    return carry_ok(carry);
}

static Twin *group_add_twin(Carry *carry, const char *input_path, const char *output_path) {
    hid_t source = H5Gopen2(carry->input_file, input_path, H5P_DEFAULT);
    Twin *twin = source < 0 ? NULL : twin_add(carry, source, output_path, ROLE_GROUP);
    hdf5_release(source);
    return twin;
}

static bool group_exists(hid_t file, const char *path) {
    hid_t group = H5Gopen2(file, path, H5P_DEFAULT);
    hdf5_release(group);
    return group >= 0;
}

bool groups_make_way(Carry *carry, const char *path) {
    if (!carry_ok(carry) || strcmp(path, "/") == 0 ||
        H5Lexists(carry->output_file, path, H5P_DEFAULT) > 0)
        return false;
    const char *parent = path_parent(carry, path);
    if (group_exists(carry->output_file, parent))
        return true;
    if (!groups_make_way(carry, parent) || !group_create(carry, parent))
        return false;
    group_add_twin(carry, parent, parent);
    return carry_ok(carry);
}

static int path_depth(const char *path) {
    int depth = 0;
    for (; path[0] && path[1]; path++)
        depth += *path == '/';
    return depth;
}

static const char *path_ancestor(Carry *carry, const char *path, int depth) {
    for (int extra = path_depth(path) - depth; extra > 0; extra--)
        path = path_parent(carry, path);
    return path;
}

// The depth, on the way to the result, of the counterpart of the input's ancestor at `depth`, or
// -1. Groups that the two ways share are their own, and the rest pair off from the far end.
static int counterpart_depth(Carry *carry, int depth) {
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
static Twin *group_keep_apart(Carry *carry, const char *path) {
    if (!group_has_attributes(carry->input_file, path))
        return NULL;
    if (groups_make_way(carry, path) && group_create(carry, path))
        return group_add_twin(carry, path, path);
    warnings_add(carry->warnings,
                 "the attributes of the input's group %s are dropped: the output uses its name",
                 path);
    return NULL;
}

static void group_pair(Carry *carry, int depth) {
    const char *input = carry->input_path, *result = carry->result->path;
    const char *path = path_ancestor(carry, input, depth);
    int paired = counterpart_depth(carry, depth);
    Twin *twin = paired < 0 ? group_keep_apart(carry, path)
                            : group_add_twin(carry, path, path_ancestor(carry, result, paired));
    if (!twin)
        return;
    twin->is_parent = depth + 1 == path_depth(input);
    twin->child_before = basename(path_ancestor(carry, input, depth + 1));
    if (paired >= 0 && counterpart_depth(carry, depth + 1) == paired + 1)
        twin->child_after = basename(path_ancestor(carry, result, paired + 1));
}

void groups_pair(Carry *carry) {
    for (int depth = 0; carry_ok(carry) && depth < path_depth(carry->input_path); depth++)
        group_pair(carry, depth);
}
