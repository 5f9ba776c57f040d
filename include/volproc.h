// The interface of libvolproc, which offers what the volproc command does. docs/library.md
// introduces it, and examples/rotate.c is a whole program.
//
// All calls go through a session. Each returns a status, and leaves its message and its JSON in the
// session. The library prints nothing, and leaves signals and the environment as they were.
//
// A session serves one call at a time, and its callbacks come on the thread that made the call.
// Different threads may use different sessions. Calls that use files then take turns, and no other
// thread may use the same HDF5 or libtiff meanwhile.
//
// Start every struct zeroed. Strings are UTF-8, and the library keeps no pointer of yours after a
// call returns, apart from the callbacks and their `user`.
#ifndef VOLPROC_H
#define VOLPROC_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// Such as "0.2.0".
const char *volproc_version(void);

// ---- Sessions

typedef struct VolprocSession VolprocSession;

// These are also the command's exit statuses.
typedef enum {
    VOLPROC_DONE = 0,
    VOLPROC_FAILED = 1,  // During the work. What was finished is kept for the next run.
    VOLPROC_REFUSED = 2, // Before any work.
    VOLPROC_STOPPED = 75 // By the `cancel` callback. The same job continues the work.
} VolprocStatus;

typedef enum {
    VOLPROC_HINT,    // The run could be faster.
    VOLPROC_WARNING, // The run goes on, but the user should know.
    VOLPROC_ERROR    // One output of a batch has failed, and the others go on.
} VolprocLevel;

typedef enum { VOLPROC_BEGIN, VOLPROC_UPDATE, VOLPROC_END } VolprocEvent;

// The room for a message that your code gives to the library, with its terminating zero.
enum { VOLPROC_MESSAGE_SIZE = 1800 };

// Any of these may be NULL.
typedef struct {
    void *user; // The first argument of each.

    // Takes one message, without a newline. Most come on rank 0.
    void (*log)(void *user, VolprocLevel level, const char *message);

    // Tells rank 0, many times a second, what share of the work called `label` is done.
    void (*progress)(void *user, VolprocEvent event, const char *label, double share_done);

    // Is asked about 50 times a second whether to stop. True on one rank stops all of them, once
    // the blocks in flight are stored.
    bool (*cancel)(void *user);

    // For the Python package. It is called for each `python` step, and must give the function
    // called `name` to volproc_add_step(), or else write a message and return false.
    bool (*import_step)(void *user, const char *name, char *message);
} VolprocCallbacks;

// `callbacks` may be NULL. This is cheap, and returns NULL only when memory runs out.
VolprocSession *volproc_open(const VolprocCallbacks *callbacks);

// Accepts NULL.
void volproc_close(VolprocSession *session);

// Why the last call did not succeed, with a remedy, or "". It lasts until the next call.
const char *volproc_message(const VolprocSession *session);

// The JSON that the last call made, or NULL. It lasts until the next call.
const char *volproc_json(const VolprocSession *session);

// ---- Jobs

typedef struct {
    const char *file; // A job file. With `text`, it is only the job's name in messages, or NULL.
    const char *text; // The job as TOML, or NULL to read the file.
    const char *const *sets; // Each is KEY=VALUE, as for --set.
    int set_count;
    bool overwrite, skip_existing; // As the options of those names.
} VolprocJob;

// Makes later runs use a communicator of yours in place of MPI_COMM_WORLD. Give it as
// MPI_Comm_c2f(comm), and keep it until the last run has ended.
void volproc_set_comm(VolprocSession *session, int comm);

// Runs a job. It is collective: all ranks must give the same job, and get the same status, message
// and JSON. That is the report, which a run has unless it was refused.
//
// If MPI has not been started, this starts it, and ends it when the process exits. If you start it,
// ask for MPI_THREAD_FUNNELED or more. One kind of error cannot be returned: when MPI itself fails,
// the ranks cannot agree on that, so the library prints the cause and calls MPI_Abort().
VolprocStatus volproc_run(VolprocSession *session, const VolprocJob *job);

// Checks a job, and makes the JSON of `volproc plan --json --ranks RANKS`. It needs no MPI.
VolprocStatus volproc_plan(VolprocSession *session, const VolprocJob *job, int ranks);

// Makes the JSON of `volproc info --json PATH`. It needs no MPI.
VolprocStatus volproc_info(VolprocSession *session, const char *path);

// Is the volproc command, and returns its exit status. Unlike the rest, it takes over the process:
// it prints, catches signals, sets the environment, and starts and ends MPI. So call it once, and
// then exit. Jobs may use the steps of `session`, which may be NULL.
int volproc_main(VolprocSession *session, int argc, char **argv);

// ---- Arrays

// In this machine's byte order.
typedef enum {
    VOLPROC_UINT8,
    VOLPROC_INT8,
    VOLPROC_UINT16,
    VOLPROC_INT16,
    VOLPROC_UINT32,
    VOLPROC_INT32,
    VOLPROC_UINT64,
    VOLPROC_INT64,
    VOLPROC_FLOAT16,
    VOLPROC_FLOAT32,
    VOLPROC_FLOAT64,
    VOLPROC_BOOL // One byte, which is 0 or 1.
} VolprocType;

enum { VOLPROC_MAX_AXES = 6 };

// As in NumPy, the voxel [i, j, k] lies i * strides[0] + j * strides[1] + k * strides[2] bytes from
// `data`. Strides may be negative or zero. Every voxel must be aligned to its size.
typedef struct {
    void *data;
    VolprocType type;
    int ndim;
    int64_t shape[VOLPROC_MAX_AXES], strides[VOLPROC_MAX_AXES];
} VolprocArray;

// Where arrays lie. Zeroed, it means host memory.
typedef struct {
    bool on_device;
    int device;   // CUDA's number for the card.
    void *stream; // The cudaStream_t in whose order the arrays are used.
} VolprocPlace;

// An array that steps can name with `source`, or in a formula.
typedef struct {
    const char *name;
    VolprocArray array;
} VolprocSource;

typedef struct {
    // A job as TOML, without its files, such as "step = [{op = 'flip', axis = 0}]". It may also
    // have output.dtype, input.missing, output.missing, [run], and `steps` for a source.
    const char *steps;
    VolprocArray input; // The input and the sources are only read.
    const VolprocSource *sources;
    int source_count;
    VolprocPlace place; // Of all the arrays, and of the scratch memory.

    VolprocArray output; // It must not overlap any other array, or itself.
    void *scratch;       // From cudaMalloc() or the like. Arrays on the host need none.
    int64_t scratch_bytes;
} VolprocApplication;

// Checks the steps. Sets `scratch_bytes`, and all of `output` but its data, with the strides of C
// order. You then allocate `output.data` and `scratch`, and may change the output's strides.
VolprocStatus volproc_prepare(VolprocSession *session, VolprocApplication *application);

// Fills the output. It needs no MPI. Arrays on the host go through a GPU block by block, if there
// is one. For arrays on a device, this only queues kernels on the stream, and allocates nothing.
// It does not wait for them, so it cannot warn of voxels that saturate or are not finite.
VolprocStatus volproc_apply(VolprocSession *session, const VolprocApplication *application);

// ---- Your own steps

typedef struct {
    // It has the job's axes, and is float32 or float64. Rows may be padded, so mind the strides.
    VolprocArray array;
    // It is on a device if the step has arrays = "device". Queue your work on that stream. Other
    // blocks have other streams, which run at the same time.
    VolprocPlace place;
    const char *args; // The step's `args`, as a TOML inline table such as "{weight = 0.1}".
    bool is_done;     // Set this once the block is changed. Otherwise the run fails on all ranks.
    char *message;    // Write here why it is not.
} VolprocBlock;

typedef struct {
    void *user;
    void (*run)(void *user, VolprocBlock *block); // Changes a block in place.
    // Any text that changes when the function's results do. A stopped run is continued only with
    // the same version.
    const char *version;
} VolprocStep;

// Lets this session's jobs use {op = "function", call = "NAME"}. It replaces any step of that name.
VolprocStatus volproc_add_step(VolprocSession *session, const char *name, const VolprocStep *step);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
