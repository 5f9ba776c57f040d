#include "io/formats/zarr/read/census.h"

#include "io/formats/zarr/read/shard.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *folder;
    const ZarrArray *array;
    ChunkCensus *census;
    Error *error;
} CensusWalk;

// Chunks of a shard that lie wholly beyond the array do not count.
static bool count_in_shard(const CensusWalk *walk, const InputFile *file, const Box *cell) {
    int descriptor = file_open_to_read(file, walk->error);
    if (descriptor < 0)
        return false;
    FileIndex *index = shard_read_index(walk->array, file, descriptor, walk->error);
    (void)close(descriptor);
    if (!index)
        return false;
    Box whole = shape_box(&walk->array->shape);
    for (int64_t i = 0; i < index->count; i++) {
        if (index->places[i].size == PLACE_ABSENT)
            continue;
        Box chunk = box_tile(cell, walk->array->chunk, i), inside = box_intersect(&chunk, &whole);
        walk->census->stored_chunks += box_voxels(&inside) > 0;
    }
    file_index_release(index);
    return true;
}

static bool walk_folder(const CensusWalk *walk, const char *prefix, int depth);

// A broken link counts as absent.
static bool visit_entry(const CensusWalk *walk, const char *key, int depth) {
    Path path = path_printf("%s/%s", walk->folder, key);
    struct stat status;
    if (stat(path.text, &status) != 0)
        return errno == ENOENT ||
               error_refuse(walk->error, "cannot examine '%s': %s", path.text, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return depth == 0 || walk_folder(walk, path_printf("%s/", key).text, depth - 1);
    Box cell;
    InputFile file = input_file_describe(path.text, &status);
    if (!file.is_regular || !zarr_array_find_cell(walk->array, key, &cell))
        return true;
    walk->census->stored_bytes += file.size;
    walk->census->stored_chunks += !walk->array->is_sharded;
    return !walk->array->is_sharded || count_in_shard(walk, &file, &cell);
}

// It goes by what the folders hold, since a sparse array may have room for trillions of files.
// `depth` is how many more levels of folders a key may have.
static bool walk_folder(const CensusWalk *walk, const char *prefix, int depth) {
    Path path = path_printf("%s/%s", walk->folder, prefix);
    DIR *open = opendir(path.text);
    bool ok = true;
    for (const struct dirent *entry; ok && open && (errno = 0, entry = readdir(open));)
        ok = !strchr("c0123456789", entry->d_name[0]) ||
             visit_entry(walk, path_printf("%s%s", prefix, entry->d_name).text, depth);
    ok = ok && (errno == 0 ||
                error_refuse(walk->error, "cannot list '%s': %s", path.text, strerror(errno)));
    if (open)
        (void)closedir(open);
    return ok;
}

bool census_take(const char *folder, const ZarrArray *array, ChunkCensus *census, Error *error) {
    *census = (ChunkCensus){.chunks = 1};
    for (int axis = 0; axis < AXES; axis++)
        census->chunks *= divide_up(array->shape.length[axis], array->chunk[axis]);
    CensusWalk walk = {folder, array, census, error};
    return walk_folder(&walk, "", array->separator == '/' ? array->shape.rank : 0);
}
