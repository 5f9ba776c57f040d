#include "io/formats/zarr/read/node.h"

#include "io/file/file_error.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *name;
    int version;
    ZarrKind kind; // Version 3 says that within the file.
} METADATA_FILES[] = {
    {"zarr.json", 3, ZARR_NOTHING}, {".zarray", 2, ZARR_ARRAY}, {".zgroup", 2, ZARR_GROUP}};

// A broken link counts as there. A failure to find out sets the error.
static bool is_there(const char *path, Error *error) {
    struct stat status;
    if (lstat(path, &status) == 0)
        return true;
    if (errno != ENOENT && errno != ENOTDIR)
        error_set(error, file_error_is_absent(errno) ? STATUS_REFUSED : STATUS_FAILED,
                  "cannot examine '%s': %s", path, strerror(errno));
    return false;
}

bool zarr_node_exists(const char *folder, Error *error) {
    for (int i = 0; error->status == STATUS_DONE && i < COUNT_OF(METADATA_FILES); i++)
        if (is_there(path_printf("%s/%s", folder, METADATA_FILES[i].name).text, error))
            return true;
    return false;
}

static bool is_known_key(const char *key) {
    static const char *const KEYS[] = {"zarr_format",     "node_type",
                                       "attributes",      "shape",
                                       "data_type",       "chunk_grid",
                                       "fill_value",      "chunk_key_encoding",
                                       "codecs",          "storage_transformers",
                                       "dimension_names", "consolidated_metadata"};
    for (int i = 0; i < COUNT_OF(KEYS); i++)
        if (strcmp(key, KEYS[i]) == 0)
            return true;
    return false;
}

static bool read_version_3(ZarrNode *node, Error *error) {
    const char *type = document_text(node->metadata, "node_type"), *key;
    json_t *value;
    if (strcmp(type, "array") != 0 && strcmp(type, "group") != 0)
        return error_refuse(error, "in '%s', node_type is %s, and must be \"array\" or \"group\"",
                            node->file.text,
                            document_quote(json_object_get(node->metadata, "node_type")).text);
    node->kind = strcmp(type, "array") == 0 ? ZARR_ARRAY : ZARR_GROUP;
    node->attributes = json_incref(json_object_get(node->metadata, "attributes"));
    json_object_foreach(node->metadata, key, value) {
        if (!is_known_key(key) && !json_is_false(json_object_get(value, "must_understand")))
            return error_refuse(error,
                                "'%s' has the key \"%s\", an extension of Zarr that volproc does "
                                "not know; save the array without it",
                                node->file.text, key);
    }
    return true;
}

static bool read_version_2(const char *folder, ZarrNode *node, Error *error) {
    Path path = path_printf("%s/.zattrs", folder);
    if (!is_there(path.text, error))
        return error->status == STATUS_DONE;
    node->attributes_file = path;
    node->attributes = document_load(path.text, error);
    return node->attributes != NULL;
}

static bool read_metadata(const char *folder, ZarrNode *node, Error *error) {
    node->metadata = document_load(node->file.text, error);
    if (!node->metadata)
        return false;
    const json_t *version = json_object_get(node->metadata, "zarr_format");
    if (json_integer_value(version) != node->version)
        return error_refuse(error, "in '%s', zarr_format is %s, where volproc reads only %d",
                            node->file.text, document_quote(version).text, node->version);
    return node->version == 3 ? read_version_3(node, error) : read_version_2(folder, node, error);
}

bool zarr_node_open(const char *folder, ZarrNode *node, Error *error) {
    *node = (ZarrNode){0};
    for (int i = 0; error->status == STATUS_DONE && i < COUNT_OF(METADATA_FILES); i++) {
        node->file = path_printf("%s/%s", folder, METADATA_FILES[i].name);
        if (!is_there(node->file.text, error))
            continue;
        node->version = METADATA_FILES[i].version;
        node->kind = METADATA_FILES[i].kind;
        return read_metadata(folder, node, error);
    }
    return error->status == STATUS_DONE;
}

void zarr_node_close(ZarrNode *node) {
    json_decref(node->metadata);
    json_decref(node->attributes);
    node->metadata = node->attributes = NULL;
}

Path zarr_node_folder(const char *store, const char *name) {
    int length = (int)strlen(store);
    while (length > 1 && store[length - 1] == '/')
        length--;
    return path_printf("%.*s%s", length, store, strcmp(name, "/") == 0 ? "" : name);
}

const char *zarr_node_name(const char *name, const char *below, Arena *arena, Error *error) {
    Path full = path_printf("%s", strcmp(name, "/") == 0 ? "" : name);
    for (const char *part = below; *part; part += strspn(part, "/")) {
        int length = (int)strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0) {
            error_set(error, STATUS_REFUSED, "the path '%s' leads out of its Zarr group", below);
            return NULL;
        }
        if (length > 1 || (length == 1 && *part != '.'))
            full = path_printf("%s/%.*s", full.text, length, part);
        part += length;
    }
    return arena_printf(arena, error, "%s", full.text[0] ? full.text : "/");
}

// A link counts unless it is seen to lead to a file, so that a broken one is not passed over.
static bool is_folder(DIR *folder, const struct dirent *entry) {
    struct stat status;
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
        return false;
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(folder), entry->d_name, &status, 0) != 0 || S_ISDIR(status.st_mode);
}

bool zarr_node_list_folders(const char *folder, Names *names, Arena *arena, Error *error) {
    DIR *open = opendir(folder);
    bool ok = true;
    for (const struct dirent *entry; ok && open && (errno = 0, entry = readdir(open));)
        ok = !is_folder(open, entry) || names_add(names, entry->d_name, arena, error);
    ok = ok && (errno == 0 || error_refuse(error, "cannot list '%s': %s", folder, strerror(errno)));
    if (open)
        (void)closedir(open);
    names_sort(names);
    return ok;
}

// xarray keeps them in an attribute, since version 2 has no field for them.
const json_t *zarr_node_axis_names(const ZarrNode *node) {
    const json_t *names = json_object_get(node->metadata, "dimension_names");
    return json_is_array(names) ? names : json_object_get(node->attributes, "_ARRAY_DIMENSIONS");
}
