// Finishes the arrays of an output, in the way that their method calls for.
#include "io/array/write/writer_state.h"

#include "io/array/write/spread/folder.h"
#include "io/file/file.h"

#include <inttypes.h>

// No plan should leave a gap, but one would silently read as zeros, so it is looked for.
bool writer_check_complete(const Writer *writer, Error *error) {
    const ArrayFile *file = &writer->array.file;
    int64_t voxels = writer->recorded_voxels, expected = extent_voxels(file->array.shape.length);
    ranks_combine(file->ranks, &voxels, 1, MPI_SUM, "counting the stored voxels");
    voxels += resumed_voxels(&writer->resumed);
    return voxels == expected || error_fail(error,
                                            "%" PRId64 " voxels were written to '%s', not %" PRId64
                                            "; please report this",
                                            voxels, file->output->file, expected);
}

static bool check_size_unchanged(const PartialArray *array, Error *error) {
    const char *path = array->file.path.text;
    return array->file.ranks->rank != 0 || file_size(path, error) == array->setup.created_bytes ||
           error_fail(error,
                      "'%s' was removed or resized during the run; run the same command again",
                      path);
}

// Collective.
static bool end_session(Writer *writer, Error *error) {
    bool flushed = writer_flush(writer, error);
    writer->is_writing = false;
    if (!flushed)
        return false;
    void *session = writer->session;
    writer->session = NULL;
    return writer->array.format->collective->close(session, error);
}

// Collective.
static bool finish_file(Writer *writer, AssemblyResult *result, Error *error) {
    const PartialArray *array = &writer->array;
    if (array_appends(array))
        return writer_flush(writer, error) && assembly_run(array, result, error);
    bool synced =
        writer->session ? end_session(writer, error) : journal_sync_array(array->journal, error);
    return ranks_agree(array->file.ranks, synced && check_size_unchanged(array, error), error) &&
           (!array->format->summarise ||
            (writer_refresh_nodes(writer, error) && array->format->summarise(&array->file, error)));
}

bool writer_leave(Writer *writer, AssemblyResult *result, Error *error) {
    if (writer->session)
        return end_session(writer, error);
    return writer_flush(writer, error) &&
           folder_index(&writer->array, &result->copied_bytes, error);
}

bool writer_finish(Writer *writer, AssemblyResult *result, Error *error) {
    const PartialArray *array = &writer->array;
    allocator_stop(&writer->allocator);
    if (!array_is_spread(array))
        return finish_file(writer, result, error);
    return (!array->file.array.storage.chunked || writer_flush(writer, error)) &&
           folder_index(array, &result->copied_bytes, error) && folder_finish(array, error);
}
