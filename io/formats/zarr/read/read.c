#include "io/formats/zarr/read/read.h"

#include "io/file/peek.h"
#include "io/formats/zarr/read/listing.h"
#include "io/formats/zarr/read/probe.h"
#include "io/formats/zarr/read/tree.h"

#include <fnmatch.h>

// A folder that only has the name of a store is claimed too, so as to be told what it lacks.
static bool recognises(const FileHead *head, Error *error) {
    return head->is_folder &&
           (zarr_node_exists(head->path, error) ||
            fnmatch("*.zarr", zarr_node_folder(head->path, "/").text, FNM_CASEFOLD) == 0);
}

// An output has the job in the attributes of its root, which is the array or the image.
static const char *read_job(const char *path, const char *dataset, Arena *arena, Error *error) {
    (void)dataset;
    ZarrNode root;
    Error fault = {0};
    bool ok = zarr_node_open(path, &root, &fault);
    if (fault.status == STATUS_FAILED)
        error_set(error, fault.status, "%s", fault.message);
    const char *text = ok ? document_text(root.attributes, "volproc_job") : "";
    text = *text ? arena_printf(arena, error, "%s", text) : NULL;
    zarr_node_close(&root);
    return text;
}

const FormatReading zarr_reading = {.recognises = recognises,
                                    .list = zarr_list,
                                    .resolve = zarr_resolve,
                                    .match = zarr_match,
                                    .holds = zarr_holds,
                                    .read_job = read_job,
                                    .probe = zarr_probe};
