#include "io/formats/hdf5/write/collective.h"

#include "core/clock.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/util.h"
#include "io/formats/hdf5/write/hints.h"
#include "io/formats/hdf5/write/watchdog.h"

#include <errno.h>
#include <sys/resource.h>

// MPI counts in int, and HDF5 1.10 loses the tail of a transfer near 2 GiB.
enum { LARGEST_TRANSFER = 1 << 30 };

// For ranks to meet again after a failure, and for a file with nothing to sync to open or close.
static const double REGROUP_SECONDS = 2, STUCK_SECONDS = 30;

bool collective_create_empty(const WriterSpec *spec, const Array *array, Error *error) {
    MpiPath name;
    if (!mpi_path_open(&name, array, error)) {
        mpi_path_close(&name);
        return false;
    }
    MPI_Info hints = hints_make(spec);
    MPI_File file = MPI_FILE_NULL;
    int code =
        MPI_File_open(MPI_COMM_SELF, name.path.text, MPI_MODE_CREATE | MPI_MODE_RDWR, hints, &file);
    if (code == MPI_SUCCESS)
        code = MPI_File_close(&file);
    hints_free(&hints);
    mpi_path_close(&name);
    if (code == MPI_SUCCESS)
        return true;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    (void)MPI_Error_string(code, reason, &length);
    return error_refuse(error, "MPI-IO cannot create '%s': %s; check the hints", array->path.text,
                        reason);
}

static bool fail_write(const Array *array, Error *error) {
    return error_fail(error,
                      "cannot write '%s' through MPI-IO: %s; check its disk's space and health, "
                      "and run the same command again",
                      array->path.text, hdf5_cause().text);
}

// ranks_agree(), after an HDF5 call that the other ranks may never return from.
static bool regroup(Collective *collective, bool ok, Error *error) {
    const Ranks *ranks = collective->array->ranks;
    Watchdog watchdog = {0};
    if (!ok)
        watchdog_start(&watchdog, REGROUP_SECONDS, ranks->rank, error);
    ok = ranks_agree(ranks, ok, error);
    watchdog_stop(&watchdog);
    if (!ok)
        error_set(&collective->failure, STATUS_FAILED, "%s", error->message);
    return ok;
}

// MPI-IO may hang or stay silent when one rank's write fails, so the likely causes are met first.
static bool secure_room(const Array *array, Error *error) {
    struct rlimit limit;
    int64_t bytes = array->state->bytes;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)bytes)
        return posix_fail_write(array->path.text, EFBIG, error);
    int code = array->ranks->rank == 0 ? disk_allocate(array->file, 0, bytes) : 0;
    return code == 0 || code == EOPNOTSUPP || posix_fail_write(array->path.text, code, error);
}

static bool prepare(Collective *collective, const WriterSpec *spec, hid_t access, Error *error) {
    MPI_Info hints = hints_make(spec);
    collective->transfer = H5Pcreate(H5P_DATASET_XFER);
    bool ok = (access >= 0 && collective->transfer >= 0 &&
               H5Pset_dxpl_mpio(collective->transfer, H5FD_MPIO_COLLECTIVE) >= 0) ||
              fail_write(collective->array, error);
    ok = ranks_agree(collective->array->ranks, ok, error) &&
         (H5Pset_fapl_mpio(access, collective->array->ranks->comm, hints) >= 0 ||
          fail_write(collective->array, error));
    hints_free(&hints);
    return ok;
}

static void note_stuck(const Array *array, const char *doing, Error *error) {
    error_set(error, STATUS_FAILED,
              "MPI-IO does not finish %s '%s'; check its disk's space and health, and run the "
              "same command again",
              doing, array->path.text);
}

// Where one rank cannot open the file, no rank returns from Open MPI.
static bool open_file(Collective *collective, hid_t access, Error *error) {
    const Array *array = collective->array;
    Error stuck = {0};
    note_stuck(array, "opening", &stuck);
    Watchdog watchdog = {0};
    watchdog_start(&watchdog, STUCK_SECONDS, array->ranks->rank, &stuck);
    posix_refresh_name(collective->name.path.text);
    collective->file = H5Fopen(collective->name.path.text, H5F_ACC_RDWR, access);
    watchdog_stop(&watchdog);
    return collective->file >= 0 || fail_write(array, error);
}

// The stored type is the one in memory too, which spares labels a conversion.
static bool open_dataset(Collective *collective, const char *name, Error *error) {
    collective->dataset = H5Dopen2(collective->file, name, H5P_DEFAULT);
    if (collective->dataset >= 0)
        collective->type = H5Dget_type(collective->dataset);
    return collective->type > 0 || fail_write(collective->array, error);
}

bool collective_open(Collective *collective, const WriterSpec *spec, const Array *array,
                     Error *error) {
    const Ranks *ranks = array->ranks;
    collective->array = array;
    collective->synced_at = clock_seconds();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool ok = ranks_agree(ranks, secure_room(array, error), error) &&
              ranks_agree(ranks, mpi_path_open(&collective->name, array, error), error) &&
              ranks_agree(ranks, prepare(collective, spec, access, error), error) &&
              regroup(collective, open_file(collective, access, error), error) &&
              ranks_agree(ranks, open_dataset(collective, spec->dataset, error), error);
    hdf5_release(access);
    return ok;
}

static bool select_piece(hid_t memory, hid_t space, int rank, const View *piece) {
    if (memory < 0 || space < 0)
        return false;
    if (!piece)
        return H5Sselect_none(memory) >= 0 && H5Sselect_none(space) >= 0;
    return hdf5_select_box(space, rank, &piece->box);
}

static bool write_piece(Collective *collective, const View *piece, Error *error) {
    static const int64_t one_voxel[AXES] = {1, 1, 1, 1, 1, 1};
    const Array *array = collective->array;
    hsize_t count[AXES];
    hdf5_dims(piece ? piece->box.count : one_voxel, array->shape.rank, count);
    hid_t memory = H5Screate_simple(array->shape.rank, count, NULL);
    hid_t space = H5Dget_space(collective->dataset);
    const void *voxels = piece ? (const void *)piece->data : one_voxel;
    bool ok = select_piece(memory, space, array->shape.rank, piece) || fail_write(array, error);
    if (ranks_agree(array->ranks, ok, error))
        ok = H5Dwrite(collective->dataset, collective->type, memory, space, collective->transfer,
                      voxels) >= 0 ||
             fail_write(array, error);
    else
        ok = false;
    hdf5_release(space);
    hdf5_release(memory);
    return regroup(collective, ok, error);
}

static int64_t most_of_any_rank(const Ranks *ranks, int64_t mine) {
    const char *what = "arranging a collective write";
    int64_t most = 0;
    MPI_Request request;
    mpi_check(MPI_Iallreduce(&mine, &most, 1, MPI_INT64_T, MPI_MAX, ranks->comm, &request), what);
    mpi_await(&request, what);
    return most;
}

bool collective_write(Collective *collective, const View *block, Error *error) {
    int64_t tile[AXES], pieces = 0;
    if (block) {
        box_slab_tile(&block->box, LARGEST_TRANSFER / dtype_size(block->type), tile);
        pieces = box_tile_count(&block->box, tile);
    }
    int64_t rounds = most_of_any_rank(collective->array->ranks, pieces);
    for (int64_t round = 0; round < rounds; round++) {
        View piece;
        if (round < pieces) {
            Box box = box_tile(&block->box, tile, round);
            piece = view_part(block, &box);
        }
        if (!write_piece(collective, round < pieces ? &piece : NULL, error))
            return false;
    }
    return true;
}

bool collective_sync_is_due(const Collective *collective, double seconds) {
    return most_of_any_rank(collective->array->ranks,
                            clock_seconds() - collective->synced_at >= seconds) != 0;
}

// H5Fflush() would also write metadata, where a failure on one rank hangs them all.
static bool sync_mpi_file(const Collective *collective, Error *error) {
    MPI_File *file = NULL;
    if (H5Fget_vfd_handle(collective->file, H5P_DEFAULT, (void **)&file) < 0)
        return fail_write(collective->array, error);
    return MPI_File_sync(*file) == MPI_SUCCESS ||
           posix_fail_write(collective->array->path.text, EIO, error);
}

// This descriptor is older than MPI-IO's, so it also hears of any failed write-back, with its
// cause.
static bool sync_own_file(const Array *array, Error *error) {
    return disk_sync(array->file, array->path.text, error);
}

bool collective_sync(Collective *collective, Error *error) {
    Error vague = {0};
    bool synced = sync_mpi_file(collective, &vague);
    bool ok = sync_own_file(collective->array, error) &&
              (synced || error_fail(error, "%s", vague.message));
    ok = regroup(collective, ok, error);
    collective->synced_at = clock_seconds();
    return ok;
}

static bool close_handles(const Collective *collective, Error *error) {
    const Array *array = collective->array;
    hdf5_release(collective->transfer);
    hdf5_release(collective->type);
    bool ok =
        collective->dataset <= 0 || H5Dclose(collective->dataset) >= 0 || fail_write(array, error);
    return (collective->file <= 0 || H5Fclose(collective->file) >= 0 || fail_write(array, error)) &&
           ok;
}

bool collective_close(Collective *collective, Error *error) {
    const Array *array = collective->array;
    if (!array)
        return true;
    bool has_failed = collective->failure.status != STATUS_DONE;
    note_stuck(array, "closing", &collective->failure);
    Watchdog watchdog = {0};
    watchdog_start(&watchdog, has_failed ? REGROUP_SECONDS : STUCK_SECONDS, array->ranks->rank,
                   &collective->failure);
    bool ok = close_handles(collective, error);
    watchdog_stop(&watchdog);
    ok = regroup(collective, ok && sync_own_file(array, error), error);
    mpi_path_close(&collective->name);
    *collective = (Collective){0};
    return ok;
}
