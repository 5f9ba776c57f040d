// Runs real jobs as a program that embeds volproc would: it starts MPI once, and then one context
// after another. Every run also checks that the context left the process as it found it.
#include "core/clock.h"
#include "core/hash.h"
#include "core/path.h"
#include "io/formats/registry.h"
#include "src/batch/run.h"
#include "src/process/environment.h"
#include "src/synth/phantom.h"
#include "src/synth/synth.h"

#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include <cmocka.h>

enum { SIDE = 128, VOXELS = SIDE * SIDE * SIDE };

// The small budget cuts the volume into many blocks, so that a run can stop between them.
static const char JOB[] = "[input]\nfile = 'in.h5'\n"
                          "[[step]]\nop = 'flip'\naxis = 0\n"
                          "[output]\nfile = 'out.h5'\n"
                          "[run]\nbackend = 'cpu'\nthreads = 1\nhost_memory = '256KiB'\n";

// The embedding program: what it asks for, and what its callbacks have heard.
typedef struct {
    const char *set; // As for --set, or NULL.
    bool ignores_locks, cancels;
    double share_done;
    int open_progress; // Beginnings less ends.
    int message_count[LOG_ERROR + 1];
    char last_message[ERROR_MESSAGE_SIZE];
    jmp_buf after_fatal;
    Error error;
    OutputFigures figures; // Of the first output.
} Host;

static void note_message(void *user, LogLevel level, const char *message) {
    Host *host = user;
    host->message_count[level]++;
    snprintf(host->last_message, sizeof host->last_message, "%s", message);
}

static void note_progress(void *user, ProgressEvent event, const char *label, double share_done) {
    (void)label;
    Host *host = user;
    host->open_progress += (event == PROGRESS_BEGIN) - (event == PROGRESS_END);
    host->share_done = share_done;
}

// Progress comes only every 20 ms, and a block starts only after this has been asked. The pause
// therefore keeps the run from finishing before its first progress has been heard.
static StopReason cancel_once_begun(void *user) {
    const Host *host = user;
    if (host->share_done > 0)
        return STOP_CANCELLED;
    (void)usleep(5000);
    return STOP_NONE;
}

static void leave_call(void *user, const Error *error) {
    Host *host = user;
    host->error = *error;
    longjmp(host->after_fatal, 1);
}

static bool start(Context *context, Host *host) {
    const ContextSettings settings = {
        .callbacks = {.user = host,
                      .log = note_message,
                      .progress = note_progress,
                      .cancel = host->cancels ? cancel_once_begun : NULL,
                      .fatal = leave_call},
        .heeds_locks = !host->ignores_locks};
    return context_start(context, MPI_COMM_WORLD, &settings, &host->error);
}

// A hash of the environment, the signal handlers, this thread's cores and MPI's error handling.
static uint64_t process_state(void) {
    uint64_t hash = HASH_START;
    for (char **variable = environ; *variable; variable++)
        hash = hash_add(hash, *variable, strlen(*variable) + 1);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0)
            hash = hash_word(hash, (uintptr_t)action.sa_handler);
    }
    cpu_set_t cores;
    assert_int_equal(sched_getaffinity(0, sizeof cores, &cores), 0);
    MPI_Errhandler handler;
    assert_int_equal(MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler), MPI_SUCCESS);
    hash = hash_word(hash, handler == MPI_ERRORS_ARE_FATAL);
    assert_int_equal(MPI_Errhandler_free(&handler), MPI_SUCCESS);
    return hash_add(hash, &cores, sizeof cores);
}

// Standard output and standard error, while they are redirected to one file.
typedef struct {
    FILE *file;
    int saved_out, saved_error;
} Capture;

static Capture capture_begin(void) {
    assert_int_equal(fflush(NULL), 0);
    Capture capture = {tmpfile(), dup(STDOUT_FILENO), dup(STDERR_FILENO)};
    assert_true(capture.file && capture.saved_out >= 0 && capture.saved_error >= 0);
    assert_true(dup2(fileno(capture.file), STDOUT_FILENO) >= 0 &&
                dup2(fileno(capture.file), STDERR_FILENO) >= 0);
    return capture;
}

static void capture_expect_nothing(const Capture *capture) {
    assert_int_equal(fflush(NULL), 0);
    assert_true(dup2(capture->saved_out, STDOUT_FILENO) >= 0 && close(capture->saved_out) == 0);
    assert_true(dup2(capture->saved_error, STDERR_FILENO) >= 0 && close(capture->saved_error) == 0);
    char printed[1000] = "";
    assert_true(pread(fileno(capture->file), printed, sizeof printed - 1, 0) >= 0);
    assert_int_equal(fclose(capture->file), 0);
    assert_string_equal(printed, "");
}

static void keep_figures(void *host, const Results *results, Error *error) {
    (void)error;
    if (results->has_report)
        ((Host *)host)->figures = results->report.outputs[0].figures;
}

static void run_job(Context *context, Host *host) {
    const Request request = {.job_files = (const char *[]){"job.toml"},
                             .job_count = 1,
                             .sets = &host->set,
                             .set_count = host->set != NULL,
                             .overwrite = true,
                             .shard_count = 1,
                             .began = clock_seconds()};
    (void)run_request(context, &request, keep_figures, host, &host->error);
}

static Status run_in_new_context(Host *host) {
    uint64_t before = process_state();
    Capture capture = capture_begin();
    Context context;
    if (start(&context, host))
        run_job(&context, host);
    (void)context_end(&context, &host->error);
    capture_expect_nothing(&capture);
    assert_true(process_state() == before);
    assert_int_equal(host->open_progress, 0);
    return host->error.status;
}

static Shape cube(void) {
    return shape_make(3, (const int64_t[]){SIDE, SIDE, SIDE});
}

static void expect_flipped_phantom(void) {
    static uint16_t phantom[VOXELS];
    static double output[VOXELS];
    Shape shape = cube();
    Box whole = shape_box(&shape);
    View view = view_dense(phantom, DTYPE_U16, &whole);
    phantom_paint(&shape, &view);

    Host host = {0};
    Context context;
    assert_true(start(&context, &host));
    Reader *reader =
        reader_open(context.reading, &(ReadRequest){.name = {"out.h5", "/data", JOIN_NONE}},
                    &context.warnings, &host.error);
    assert_true(reader && reader_load(reader, output, &host.error));
    reader_close(reader);
    assert_true(context_end(&context, &host.error));
    for (int z = 0, slice = SIDE * SIDE; z < SIDE; z++)
        for (int i = 0; i < slice; i++)
            assert_int_equal(output[z * slice + i], phantom[(SIDE - 1 - z) * slice + i]);
}

static void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "we");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int enter_folder_with_job(void **state) {
    const char *temporary = getenv("TMPDIR");
    static Path folder;
    folder = path_printf("%s/volproc-context.XXXXXX", temporary ? temporary : "/tmp");
    assert_true(mkdtemp(folder.text) && chdir(folder.text) == 0);
    *state = folder.text;
    write_text("job.toml", JOB);

    ArraySpec array = {.dataset = "/data", .shape = cube(), .type = DTYPE_U16};
    for (int axis = 0; axis < AXES; axis++)
        array.storage.chunk[axis] = 1;
    OutputSpec spec = {.format = &format_hdf5, .file = "in.h5", .arrays = &array, .array_count = 1};
    Host host = {0};
    Context context;
    assert_true(start(&context, &host) && synth_write(&context, spec, &host.error));
    assert_true(context_end(&context, &host.error));
    return 0;
}

static int remove_folder(void **state) {
    glob_t files;
    assert_int_equal(glob(path_printf("%s/*", (char *)*state).text, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        assert_int_equal(unlink(files.gl_pathv[i]), 0);
    globfree(&files);
    return chdir("/") == 0 ? rmdir(*state) : -1;
}

static void each_context_follows_its_own_wish_about_locks(void **state) {
    (void)state;
    int writer = open("in.h5", O_RDWR | O_CLOEXEC);
    assert_true(writer >= 0 && flock(writer, LOCK_EX) == 0);
    for (int i = 0; i < 2; i++) {
        Host host = {0};
        assert_int_equal(run_in_new_context(&host), STATUS_REFUSED);
        assert_non_null(strstr(host.error.message, "HDF5_USE_FILE_LOCKING"));
    }
    assert_int_equal(run_in_new_context(&(Host){.ignores_locks = true}), STATUS_DONE);
    assert_int_equal(run_in_new_context(&(Host){0}), STATUS_REFUSED);
    assert_int_equal(close(writer), 0);
    assert_int_equal(run_in_new_context(&(Host){0}), STATUS_DONE);
    expect_flipped_phantom();
}

static void a_second_context_continues_a_cancelled_run(void **state) {
    (void)state;
    Host first = {.cancels = true}, second = {0};
    assert_int_equal(run_in_new_context(&first), STATUS_STOPPED);
    assert_non_null(strstr(first.error.message, "stopped by the caller"));
    assert_int_equal(first.figures.status, OUTPUT_STOPPED);
    assert_int_not_equal(access("out.h5", F_OK), 0);

    assert_int_equal(run_in_new_context(&second), STATUS_DONE);
    assert_int_equal(second.figures.status, OUTPUT_DONE);
    assert_in_range(second.figures.blocks_resumed, 1, second.figures.blocks - 1);
    expect_flipped_phantom();
}

static void each_context_logs_its_warnings(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        Host host = {.set = "output.dtype=uint8"};
        assert_int_equal(run_in_new_context(&host), STATUS_DONE);
        assert_int_equal(host.message_count[LOG_WARNING], 1);
        assert_non_null(strstr(host.last_message, "saturated"));
    }
}

static void a_batch_logs_the_input_that_fails(void **state) {
    (void)state;
    write_text("job.toml", "[input]\nfile = 'in*.h5'\n[output]\nfile = 'out_{stem}.h5'\n"
                           "[run]\nbackend = 'cpu'\n");
    write_text("in_broken.h5", "This is no HDF5 file.");
    Host host = {0};
    assert_int_equal(run_in_new_context(&host), STATUS_FAILED);
    assert_non_null(strstr(host.error.message, "1 of 2 outputs failed"));
    assert_int_equal(host.message_count[LOG_ERROR], 1);
    assert_non_null(strstr(host.last_message, "in_broken.h5"));
    assert_int_equal(access("out_in.h5", F_OK), 0);
}

static void one_context_serves_one_run_after_another(void **state) {
    (void)state;
    Host host = {.set = "output.dtype=uint8"};
    Context context;
    assert_true(start(&context, &host));
    for (int runs = 1; runs <= 2; runs++) {
        run_job(&context, &host);
        assert_int_equal(host.error.status, STATUS_DONE);
        assert_int_equal(host.message_count[LOG_WARNING], runs);
        assert_int_equal(context.record.blocks, host.figures.blocks);
    }
    assert_true(context_end(&context, &host.error));
}

static void a_failed_mpi_call_reaches_the_fatal_callback(void **state) {
    (void)state;
    static Host host; // Static, so that longjmp() keeps what the callback stored.
    static Context context;
    assert_true(start(&context, &host));
    const Ranks *all = &context.ranks.all;
    if (setjmp(host.after_fatal) == 0)
        ranks_check(all, MPI_Bcast(&(int){0}, 1, MPI_INT, all->size, all->comm), "asking no rank");
    assert_int_equal(host.error.status, STATUS_FAILED);
    assert_non_null(strstr(host.error.message, "MPI failed while asking no rank"));
    assert_true(context_end(&context, &(Error){0}));
}

// ASan asks for its options here. Open MPI's plugins leak, and are unloaded by the time leaks are
// listed. Only a full stack then reaches the libraries that tests/e2e/lsan.supp names.
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "fast_unwind_on_malloc=0";
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder_with_job, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(each_context_follows_its_own_wish_about_locks),
        IN_FOLDER(a_second_context_continues_a_cancelled_run),
        IN_FOLDER(each_context_logs_its_warnings),
        IN_FOLDER(a_batch_logs_the_input_that_fails),
        IN_FOLDER(one_context_serves_one_run_after_another),
        cmocka_unit_test(a_failed_mpi_call_reaches_the_fatal_callback)};
    // Open MPI is tuned as for the command, so that it starts quickly and without a daemon.
    Error error = {0};
    int provided = 0;
    if (unsetenv("HDF5_USE_FILE_LOCKING") != 0 || !environment_prepare(&error) ||
        !formats_start(&error) ||
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    bool has_ended = MPI_Finalize() == MPI_SUCCESS;
    environment_clean_up();
    return failures > 0 || !has_ended;
}
