#include "io/formats/hdf5/read/external.h"

#include "core/path.h"
#include "io/formats/hdf5/read/files.h"
#include "io/formats/hdf5/read/state.h"

#include <string.h>

// Keeps the folder in which `name` was found, for HDF5 to look in if it has to read the values. The
// name may itself have folders, so it is cut off the path whole.
static bool note_folder(Catalog *catalog, Source *source, const char *path, const char *name,
                        Error *error) {
    int length = (int)(strlen(path) - strlen(name));
    const char *folder = arena_printf(&catalog->arena, error, "%.*s.", length, path);
    state_of(source)->external_folder =
        folder ? path_canonical(folder, &catalog->arena, error) : NULL;
    return state_of(source)->external_folder != NULL;
}

// `needed` is how many of the dataset's bytes the earlier segments have not held.
static bool read_segment(Catalog *catalog, const Description *about, Source *source, int index,
                         int64_t needed, Segment *segment, Error *error) {
    char name[PATH_MAX] = "";
    off_t offset;
    hsize_t size;
    if (H5Pget_external(about->properties, (unsigned)index, sizeof name - 1, name, &offset, &size) <
        0)
        return state_refuse(source, error);
    const char *path = files_find(catalog, source->file->path, name, "HDF5_EXTFILE_PREFIX", error);
    if (path && catalog_passes_over(catalog, path))
        return true;
    if (path && !*path)
        return error_refuse(error,
                            "'%s' in '%s' keeps its values in '%s', which is missing; put that "
                            "file beside it, or name its folder in HDF5_EXTFILE_PREFIX",
                            source->dataset, source->file->path, name);
    if (path && name[0] != '/' && !state_of(source)->external_folder &&
        !note_folder(catalog, source, path, name, error))
        return false;
    *segment = (Segment){path ? files_add(catalog, path, NULL, error) : NULL, offset,
                         size < (hsize_t)needed ? (int64_t)size : needed, segment + 1};
    if (segment->file && (offset < 0 || segment->file->size - offset < segment->size))
        return error_refuse(error, "'%s' is too short for the values of '%s' in '%s'; restore it",
                            path, source->dataset, source->file->path);
    return segment->file != NULL;
}

bool external_find_segments(Catalog *catalog, const Description *about, Source *source, int count,
                            Error *error) {
    Segment *segments = arena_new(&catalog->arena, (size_t)count, sizeof *segments, error);
    if (!segments)
        return false;
    int64_t needed = extent_voxels(source->shape.length) * (int64_t)H5Tget_size(about->type);
    for (int i = 0; i < count && needed > 0; needed -= segments[i++].size)
        if (!read_segment(catalog, about, source, i, needed, &segments[i], error))
            return false;
    segments[count - 1].next = NULL;
    source->segments = segments[0];
    return needed == 0 || error_refuse(error, "the external storage of '%s' in '%s' is too small",
                                       source->dataset, source->path);
}
