#include "io/formats/hdf5/write/collective.h"

#include "core/memory.h"
#include "io/file/cache.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/formats/hdf5/util.h"
#include "io/formats/hdf5/write/hints.h"
#include "io/formats/hdf5/write/mpi_path.h"
#include "io/formats/hdf5/write/watchdog.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

// MPI counts in int, and HDF5 1.10 loses the tail of a transfer near 2 GiB.
enum { LARGEST_TRANSFER = 1 << 30 };

// How long ranks may take to meet again after a failure, and how long a file with nothing to sync
// may take to open or close, before the watchdog ends the job.
static const double REGROUP_SECONDS = 2, STUCK_SECONDS = 30;

typedef struct {
    const ArrayFile *file;
    const Ranks *ranks;
    int descriptor;
    MpiPath name;
    hid_t root, dataset, type, transfer;
    Error failure; // The first that the ranks agreed on.
} MpiSession;

// Under collective H5Dwrite(), filters run on one core of each rank, which is far too slow.
static bool suits(const Storage *storage) {
    return storage->compression == COMPRESSION_NONE && !storage->shuffle;
}

static bool fail_write(const MpiSession *session, Error *error) {
    return error_fail(error,
                      "cannot write '%s' through MPI-IO: %s; check its disk's space and health, "
                      "and run the same command again",
                      session->file->path.text, hdf5_cause().text);
}

static void describe_stuck(const MpiSession *session, const char *doing, Error *error) {
    error_set(error, STATUS_FAILED,
              "MPI-IO does not finish %s '%s'; check its disk's space and health, and run the "
              "same command again",
              doing, session->file->path.text);
}

// Like ranks_agree(), for use after an HDF5 call that the other ranks may never return from.
static bool regroup(MpiSession *session, bool ok, Error *error) {
    Watchdog watchdog = {0};
    if (!ok)
        watchdog_start(&watchdog, REGROUP_SECONDS, session->ranks, error);
    ok = ranks_agree(session->ranks, ok, error);
    watchdog_stop(&watchdog);
    if (!ok)
        error_set(&session->failure, STATUS_FAILED, "%s", error->message);
    return ok;
}

// This rank's own descriptor is older than MPI-IO's, so it too hears of any failed write-back, and
// unlike MPI-IO it tells the cause.
static bool sync_descriptor(const MpiSession *session, Error *error) {
    return file_sync(session->descriptor, session->file->path.text, error);
}

static bool close_handles(const MpiSession *session, Error *error) {
    hdf5_release(session->transfer);
    hdf5_release(session->type);
    bool ok =
        session->dataset <= 0 || H5Dclose(session->dataset) >= 0 || fail_write(session, error);
    return (session->root <= 0 || H5Fclose(session->root) >= 0 || fail_write(session, error)) && ok;
}

static bool close_session(void *context, Error *error) {
    MpiSession *session = context;
    bool has_failed = session->failure.status != STATUS_DONE;
    describe_stuck(session, "closing", &session->failure);
    Watchdog watchdog = {0};
    watchdog_start(&watchdog, has_failed ? REGROUP_SECONDS : STUCK_SECONDS, session->ranks,
                   &session->failure);
    bool ok = close_handles(session, error);
    watchdog_stop(&watchdog);
    ok = regroup(session, ok && sync_descriptor(session, error), error);
    mpi_path_close(&session->name);
    free(session);
    return ok;
}

// A limit on file sizes and a full disk are the likely reasons for a write to fail, so they are
// looked for now, while they can still be reported properly.
static bool reserve_room(const MpiSession *session, int64_t bytes, Error *error) {
    const char *path = session->file->path.text;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)bytes)
        return file_error_write(path, EFBIG, error);
    int code = session->ranks->rank == 0 ? file_allocate(session->descriptor, 0, bytes) : 0;
    return code == 0 || code == EOPNOTSUPP || file_error_write(path, code, error);
}

static bool set_properties(MpiSession *session, hid_t access, Error *error) {
    MPI_Info hints = hints_make(session->file);
    session->transfer = H5Pcreate(H5P_DATASET_XFER);
    bool ok = (access >= 0 && session->transfer >= 0 &&
               H5Pset_dxpl_mpio(session->transfer, H5FD_MPIO_COLLECTIVE) >= 0) ||
              fail_write(session, error);
    ok = ranks_agree(session->ranks, ok, error) &&
         (H5Pset_fapl_mpio(access, session->ranks->comm, hints) >= 0 || fail_write(session, error));
    hints_free(session->file, &hints);
    return ok;
}

// If one rank cannot open the file, Open MPI does not return on any rank.
static bool open_root(MpiSession *session, hid_t access, Error *error) {
    Error stuck = {0};
    describe_stuck(session, "opening", &stuck);
    Watchdog watchdog = {0};
    watchdog_start(&watchdog, STUCK_SECONDS, session->ranks, &stuck);
    cache_forget_name(session->name.path.text);
    session->root = H5Fopen(session->name.path.text, H5F_ACC_RDWR, access);
    watchdog_stop(&watchdog);
    return session->root >= 0 || fail_write(session, error);
}

// The stored type also serves as the type in memory, so that HDF5 does not try to convert labels.
static bool open_dataset(MpiSession *session, Error *error) {
    session->dataset = H5Dopen2(session->root, session->file->array.dataset, H5P_DEFAULT);
    if (session->dataset >= 0)
        session->type = H5Dget_type(session->dataset);
    return session->type > 0 || fail_write(session, error);
}

static bool open_handles(MpiSession *session, int64_t bytes, Error *error) {
    const Ranks *ranks = session->ranks;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool ok = ranks_agree(ranks, reserve_room(session, bytes, error), error) &&
              ranks_agree(ranks, mpi_path_open(&session->name, session->file, error), error) &&
              ranks_agree(ranks, set_properties(session, access, error), error) &&
              regroup(session, open_root(session, access, error), error) &&
              ranks_agree(ranks, open_dataset(session, error), error);
    hdf5_release(access);
    return ok;
}

static void *open_session(const ArrayFile *file, int descriptor, int64_t bytes, Error *error) {
    MpiSession *session = memory_new(1, sizeof *session, error);
    if (!ranks_agree(file->ranks, session != NULL, error)) {
        free(session);
        return NULL;
    }
    *session = (MpiSession){.file = file, .ranks = file->ranks, .descriptor = descriptor};
    if (open_handles(session, bytes, error))
        return session;
    Error ignored = {0}; // The cause is known already.
    (void)close_session(session, &ignored);
    return NULL;
}

static bool select_slab(hid_t memory, hid_t space, int rank, const View *slab) {
    if (memory < 0 || space < 0)
        return false;
    if (!slab)
        return H5Sselect_none(memory) >= 0 && H5Sselect_none(space) >= 0;
    return hdf5_select_box(space, rank, &slab->box);
}

// A rank with no slab must still take part, and HDF5 wants a dataspace and a buffer from it too.
static bool write_slab(MpiSession *session, const View *slab, Error *error) {
    static const int64_t one_voxel[AXES] = {1, 1, 1, 1, 1, 1};
    int axes = session->file->array.shape.rank;
    hsize_t count[AXES];
    hdf5_dims(slab ? slab->box.count : one_voxel, axes, count);
    hid_t memory = H5Screate_simple(axes, count, NULL), space = H5Dget_space(session->dataset);
    const void *voxels = slab ? (const void *)slab->data : one_voxel;
    bool ok = select_slab(memory, space, axes, slab) || fail_write(session, error);
    ok =
        ranks_agree(session->ranks, ok, error) &&
        (H5Dwrite(session->dataset, session->type, memory, space, session->transfer, voxels) >= 0 ||
         fail_write(session, error));
    hdf5_release(space);
    hdf5_release(memory);
    return regroup(session, ok, error);
}

// A block is cut into slabs that one transfer can take. All ranks make as many calls as the one
// with the most slabs.
static bool write_block(void *context, const View *block, Error *error) {
    MpiSession *session = context;
    int64_t tile[AXES], slabs = 0;
    if (block) {
        box_slab_tile(&block->box, LARGEST_TRANSFER / dtype_size(block->type), tile);
        slabs = box_tile_count(&block->box, tile);
    }
    int64_t calls = slabs;
    ranks_combine(session->ranks, &calls, 1, MPI_MAX, "arranging a collective write");
    for (int64_t call = 0; call < calls; call++) {
        View slab;
        if (call < slabs) {
            Box box = box_tile(&block->box, tile, call);
            slab = view_part(block, &box);
        }
        if (!write_slab(session, call < slabs ? &slab : NULL, error))
            return false;
    }
    return true;
}

// H5Fflush() would also write metadata, where a failure on one rank hangs them all.
static bool sync_mpi_file(const MpiSession *session, Error *error) {
    MPI_File *handle = NULL;
    if (H5Fget_vfd_handle(session->root, H5P_DEFAULT, (void **)&handle) < 0)
        return fail_write(session, error);
    return MPI_File_sync(*handle) == MPI_SUCCESS ||
           file_error_write(session->file->path.text, EIO, error);
}

static bool sync_session(void *context, Error *error) {
    MpiSession *session = context;
    Error vague = {0}; // It is reported only if the descriptor knows of no better cause.
    bool synced = sync_mpi_file(session, &vague);
    bool ok = sync_descriptor(session, error) && (synced || error_fail(error, "%s", vague.message));
    return regroup(session, ok, error);
}

const CollectiveWriting hdf5_collective = {.suits = suits,
                                           .open = open_session,
                                           .write = write_block,
                                           .sync = sync_session,
                                           .close = close_session};
