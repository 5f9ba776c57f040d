// A program with an MPI, an HDF5 and other settings of its own, which libvolproc must leave alone.
// test_host.py runs it on three ranks. Two of them run jobs, while the third takes no part.
#include <hdf5.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>
#include <volproc.h>

#define CHECK(condition)                                                                           \
    ((condition) ? 0 : fprintf(stderr, "line %d: %s\n", __LINE__, #condition) + stop_all())

enum { BITSHUFFLE = 32008 };

extern char **environ;
static int hdf5_errors, filter_calls, warnings, blocks, last_block;

static int stop_all(void) {
    return MPI_Abort(MPI_COMM_WORLD, 1);
}

static herr_t count_hdf5_error(hid_t stack, void *data) {
    return ++hdf5_errors;
}

static void ignore_tiff_error(const char *module, const char *format, va_list arguments) {}

// What it gives must not be passed to free().
static void *allocate_shifted(size_t size) {
    return (char *)malloc(size + 16) + 16;
}

static void free_shifted(void *memory) {
    free(memory ? (char *)memory - 16 : NULL);
}

static size_t count_filter_call(unsigned flags, size_t count, const unsigned *parameters,
                                size_t size, size_t *capacity, void **buffer) {
    filter_calls++;
    return size;
}

// As bitshuffle's own plugin does, it puts three parameters before those that it is given.
static herr_t add_parameters(hid_t creation, hid_t type, hid_t space) {
    unsigned flags = 0, values[16] = {0, 5, (unsigned)H5Tget_size(type)};
    size_t count = 8;
    H5Pget_filter_by_id2(creation, BITSHUFFLE, &flags, &count, values + 3, 0, NULL, NULL);
    return H5Pmodify_filter(creation, BITSHUFFLE, flags, count + 3, values);
}

static unsigned long digest_of_process(void) {
    unsigned long digest = 0;
    for (char **entry = environ; *entry; entry++)
        for (const char *letter = *entry; *letter; letter++)
            digest = digest * 31 + (unsigned char)*letter;
    for (int number = 1; number < 32; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        digest = digest * 31 + (unsigned long)action.sa_handler;
    }
    return digest;
}

static void count_warning(void *user, VolprocLevel level, const char *message) {
    warnings += level == VOLPROC_WARNING && strstr(message, "OMPI_MCA_fcoll");
}

static void fail_late(void *user, VolprocBlock *block) {
    CHECK(strcmp(block->args, "{gain = 2.0}") == 0);
    block->is_done = last_block == 0 || ++blocks < last_block;
    strcpy(block->message, "the beam is off");
}

static VolprocStatus run(VolprocSession *session, const char *output, const char *more) {
    const char *sets[] = {output, getenv("BACKEND"), more};
    VolprocJob job = {.file = "job.toml", .sets = sets, .set_count = more ? 3 : 2};
    return volproc_run(session, &job);
}

static void run_jobs(MPI_Comm comm, int rank) {
    VolprocSession *session = volproc_open(&(VolprocCallbacks){.log = count_warning});
    volproc_set_comm(session, MPI_Comm_c2f(comm));
    CHECK(run(session, "output.file=out.h5", NULL) == VOLPROC_REFUSED && !volproc_json(session));
    CHECK(volproc_add_step(session, "late", &(VolprocStep){.run = fail_late}) == VOLPROC_DONE);
    last_block = rank == 1 ? 4 : 0;
    CHECK(run(session, "output.file=out.h5", NULL) == VOLPROC_FAILED);
    CHECK(strstr(volproc_message(session), "the beam is off"));
    last_block = 0;
    CHECK(run(session, "output.file=out.h5", NULL) == VOLPROC_DONE);
    CHECK(strstr(volproc_json(session), "\"ranks\": 2") && !*volproc_message(session));
    CHECK(!strstr(volproc_json(session), "\"blocks_resumed\": 0"));
    CHECK(run(session, "output.file=out.zarr", NULL) == VOLPROC_DONE);
    CHECK(run(session, "output.file=half.h5", "output.dtype=float16") == VOLPROC_DONE);
    CHECK(run(session, "output.file=packed.h5", "output.compression=bitshuffle-lz4") == 0);
    CHECK(run(session, "output.file=together.h5", "output.io=collective") == VOLPROC_DONE);
    CHECK(warnings == (rank == 0));
    CHECK(volproc_info(session, "out.zarr") == VOLPROC_DONE);
    CHECK(volproc_info(session, "job.toml") == VOLPROC_REFUSED);
    volproc_close(session);
}

// The identifiers that are made here get the numbers that the library's had before.
static void run_after_closing_hdf5(MPI_Comm comm) {
    CHECK(H5close() >= 0);
    for (int i = 0; i < 200; i++)
        CHECK(H5Pcreate(H5P_LINK_CREATE) >= 0 && H5Tcopy(H5T_NATIVE_INT16) >= 0);
    VolprocSession *session = volproc_open(NULL);
    volproc_set_comm(session, MPI_Comm_c2f(comm));
    CHECK(volproc_add_step(session, "late", &(VolprocStep){.run = fail_late}) == VOLPROC_DONE);
    CHECK(run(session, "output.file=later.h5", "output.dtype=float16") == VOLPROC_DONE);
    volproc_close(session);
}

// Rank 0 calls it for the library's own checks of arrays.
static void apply_badly(void) {
    VolprocSession *session = volproc_open(NULL);
    short in[4] = {1, 2, 3, 4}, out[8] = {0};
    VolprocApplication flip = {.steps = "step = [{op = 'flip', axis = 0}]",
                               .input = {in, VOLPROC_INT16, 1, {4}, {1}}};
    CHECK(volproc_prepare(session, &flip) == VOLPROC_REFUSED);
    flip.input.strides[0] = 2;
    CHECK(volproc_apply(session, &flip) == VOLPROC_REFUSED);
    CHECK(volproc_prepare(session, &flip) == VOLPROC_DONE);
    flip.output.data = out;
    flip.output.strides[0] = 4;
    CHECK(volproc_apply(session, &flip) == VOLPROC_DONE);
    CHECK(memcmp(out, (short[]){4, 0, 3, 0, 2, 0, 1, 0}, sizeof out) == 0);
    flip.steps = "output.format = 'ome-zarr'";
    CHECK(volproc_prepare(session, &flip) == VOLPROC_REFUSED);
    volproc_close(session);
}

static void write_own_dataset(hid_t file) {
    hsize_t length = 4;
    hid_t space = H5Screate_simple(1, &length, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, &length);
    H5Pset_filter(creation, BITSHUFFLE, 0, 0, NULL);
    hid_t dataset = H5Dcreate2(file, "own", H5T_NATIVE_INT, space, 0, creation, 0);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, 0, (int[]){1, 2, 3, 4}) >= 0);
    CHECK(H5Dclose(dataset) >= 0 && H5Pclose(creation) >= 0 && H5Sclose(space) >= 0);
}

int main(void) {
    int provided = 0, rank = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0, 0, &pair);
    H5Eset_auto2(H5E_DEFAULT, count_hdf5_error, NULL);
    H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, BITSHUFFLE, 1, 1, "own", NULL, add_parameters,
                                count_filter_call});
    TIFFSetErrorHandler(ignore_tiff_error);
    json_set_alloc_funcs(allocate_shifted, free_shifted);
    char name[32];
    snprintf(name, sizeof name, "own%d.h5", rank);
    hid_t own = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    unsigned long digest = digest_of_process();

    if (rank > 0)
        run_jobs(pair, rank - 1);
    else
        apply_badly();

    CHECK(digest_of_process() == digest && hdf5_errors == 0 && filter_calls == 0);
    CHECK(H5Dopen2(own, "absent", H5P_DEFAULT) < 0 && hdf5_errors == 1);
    write_own_dataset(own);
    CHECK(H5Fclose(own) >= 0 && filter_calls == 1);
    if (rank > 0)
        run_after_closing_hdf5(pair);
    CHECK(TIFFSetErrorHandler(NULL) == ignore_tiff_error);
    json_malloc_t allocate = NULL;
    json_get_alloc_funcs(&allocate, NULL);
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(pair, &handler);
    CHECK(allocate == allocate_shifted && handler == MPI_ERRORS_ARE_FATAL);
    MPI_Comm_free(&pair);
    return MPI_Finalize();
}
