// A node of a Zarr store is a folder with metadata: an array, or a group of further nodes. This
// module hides whether that metadata has the form of version 2 or 3. It is for the main thread.
#pragma once

#include "core/names.h"
#include "core/path.h"
#include "io/formats/zarr/read/document.h"

typedef enum { ZARR_NOTHING, ZARR_GROUP, ZARR_ARRAY } ZarrKind;

typedef struct {
    ZarrKind kind;
    int version;
    Path file;            // zarr.json, .zarray or .zgroup.
    Path attributes_file; // Empty unless there is a .zattrs.
    json_t *metadata;
    json_t *attributes; // NULL if there are none.
} ZarrNode;

// Whether a folder has the metadata of a node.
bool zarr_node_exists(const char *folder, Error *error);

// A folder without metadata gives ZARR_NOTHING, and is no failure. Where both versions have
// metadata, version 3 counts, as it does in zarr-python. Close the node whatever this returns.
bool zarr_node_open(const char *folder, ZarrNode *node, Error *error);
void zarr_node_close(ZarrNode *node);

// The folder of a node, whose `name` in the store starts with a slash.
Path zarr_node_folder(const char *store, const char *name);

// The name of what lies at the path `below` from the node `name`, with no needless slash. It
// refuses a path that would lead out of the store.
const char *zarr_node_name(const char *name, const char *below, Arena *arena, Error *error);

// Adds the names of the folders in a folder, in natural order.
bool zarr_node_list_folders(const char *folder, Names *names, Arena *arena, Error *error);

// The list of an array's names for its axes, or NULL.
const json_t *zarr_node_axis_names(const ZarrNode *node);
