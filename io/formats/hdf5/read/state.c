#include "io/formats/hdf5/read/state.h"

#include "io/formats/hdf5/read/links.h"

static void close_dataset(void *handle) {
    Hdf5State *state = handle;
    hdf5_release(state->dataset);
    state->dataset = H5I_INVALID_HID;
}

bool state_create(Catalog *catalog, Source *source, Error *error) {
    Hdf5State *state = arena_new(&catalog->arena, 1, sizeof *state, error);
    if (!state)
        return false;
    *state = (Hdf5State){.dataset = H5I_INVALID_HID};
    source->format_state = source->open.handle = state;
    source->open.close_handle = close_dataset;
    return true;
}

void state_release(Source *source) {
    const IrregularMapping *mapping = state_of(source)->newest_mapping;
    for (; mapping; mapping = mapping->older) {
        hdf5_release(mapping->outer);
        hdf5_release(mapping->inner);
    }
}

// Older versions of HDF5 take that wish only from the environment, which the command sets.
static bool take_no_locks(hid_t file_access) {
#if H5_VERSION_GE(1, 10, 7) && (H5_VERS_MINOR != 12 || H5_VERSION_GE(1, 12, 1))
    return file_access >= 0 && H5Pset_file_locking(file_access, false, true) >= 0;
#else
    return file_access >= 0;
#endif
}

// By itself HDF5 looks for external storage in the working directory. All who share an open dataset
// must name the same folder, so this goes through another driver than other opens do.
static hid_t open_with_folder(const Source *source, const char *folder, Error *error) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS), file = H5I_INVALID_HID;
    hid_t file_access = H5Pcreate(H5P_FILE_ACCESS);
    if (access >= 0 && H5Pset_efile_prefix(access, folder) >= 0 && take_no_locks(file_access))
        file = H5Fopen(source->path, H5F_ACC_RDONLY, file_access);
    hid_t dataset = file < 0 ? file : H5Dopen2(file, source->dataset, access);
    if (dataset < 0)
        error_set(error, STATUS_FAILED, "cannot open '%s' in '%s': %s", source->dataset,
                  source->path, hdf5_cause().text);
    hdf5_release(file);
    hdf5_release(file_access);
    hdf5_release(access);
    return dataset;
}

// The job has been accepted by now, so what probing would refuse is a failure.
static hid_t open_again(const Source *source, Error *error) {
    Error refusal = {0};
    hid_t dataset = dataset_open(NULL, source->path, source->dataset, &refusal);
    if (dataset < 0)
        error_set(error, STATUS_FAILED, "%s", refusal.message);
    return dataset;
}

hid_t state_open_dataset(Source *source, Error *error) {
    Hdf5State *state = state_of(source);
    if (!source_open_file(source, error))
        return H5I_INVALID_HID;
    if (state->dataset < 0)
        state->dataset = state->external_folder
                             ? open_with_folder(source, state->external_folder, error)
                             : open_again(source, error);
    return state->dataset;
}

bool state_keep_dataset(Source *source, hid_t dataset, Error *error) {
    bool ok = source_open_file(source, error);
    if (ok)
        state_of(source)->dataset = dataset;
    else
        hdf5_release(dataset);
    return ok;
}

bool state_refuse(const Source *source, Error *error) {
    return error_refuse(error, "cannot read '%s' in '%s': %s", source->dataset, source->path,
                        hdf5_cause().text);
}

// A file that has changed meanwhile is the likelier cause, so that is looked for first.
bool state_fail_read(const Source *source, Error *error) {
    Text cause = hdf5_cause();
    return source_check_unchanged(source, error) &&
           error_fail(error, "cannot read '%s' in '%s', which may be corrupt: %s", source->dataset,
                      source->file->path, cause.text);
}
