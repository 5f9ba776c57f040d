#include "src/process/environment.h"

#include "core/path.h"
#include "core/staging.h"
#include "io/formats/registry.h"
#include "src/process/mca.h"

#include <ftw.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Empty unless this process has made a folder for Open MPI's temporary files.
static Path session_folder;

int environment_number(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

// Tuning gives way to a value that is already set, and a failure to set it only costs time.
static void suggest(const char *name, const char *value) {
    (void)setenv(name, value, 0);
}

static bool has_launcher(void) {
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
           getenv("ALPS_APP_PE") || environment_number("SLURM_STEP_NUM_TASKS") > 1;
}

// MPI has not started yet, so this is false under a launcher that does not say.
static bool is_on_one_node(void) {
    int ranks = environment_number("OMPI_COMM_WORLD_SIZE");
    return ranks > 0 ? ranks == environment_number("OMPI_COMM_WORLD_LOCAL_SIZE") : !has_launcher();
}

// glibc maps each buffer above the threshold by itself, and unmaps it when it is freed. Otherwise
// chunk buffers are recycled, which saves faulting them in afresh each time.
void environment_frugal_heap(bool is_wanted) {
    (void)mallopt(M_MMAP_THRESHOLD, is_wanted ? FRUGAL_HEAP_BYTES : 32 << 20);
}

static void tune_process(void) {
    // A file-size limit then comes back as an error from the write, which names the file.
    (void)signal(SIGXFSZ, SIG_IGN);
    environment_frugal_heap(false);
    (void)mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

// The folder in which Open MPI would put its temporary files.
static Path temporary_folder(const McaSettings *site) {
    const char *choices[] = {mca_value(site, "orte_local_tmpdir_base"),
                             mca_value(site, "orte_tmpdir_base"), getenv("TMPDIR"), getenv("TEMP"),
                             getenv("TMP")};
    for (int i = 0; i < COUNT_OF(choices); i++)
        if (choices[i] && choices[i][0])
            return path_printf("%s", choices[i]);
    return path_printf("/tmp");
}

// A user's processes that have no launcher all keep their temporary files in one folder, which
// each removes as it ends. One that is starting just then dies in MPI_Init. So each gets a folder
// of its own inside the usual one. Open MPI 4 has a parameter for that, and 5 follows TMPDIR.
static void make_session_folder(const McaSettings *site) {
    if (mca_value(site, "orte_top_session_dir"))
        return;
    Path folder = path_printf("%s/volproc.XXXXXX", temporary_folder(site).text);
    if (!mkdtemp(folder.text))
        return; // Open MPI makes the missing parents of its usual folder, or says why it cannot.
    session_folder = folder;
    suggest("OMPI_MCA_orte_top_session_dir", folder.text);
    (void)setenv("TMPDIR", folder.text, 1);
}

// Open MPI's ob1 layer needs the transports `self` and shared memory, which is called `vader` in
// version 4 and `sm` in 5. A site that asks for a fabric by name, or tunes any layer, keeps it.
static bool allows_ob1(const McaSettings *site) {
    return site->is_complete && mca_allows(site, "pml", "ob1") && mca_allows(site, "btl", "self") &&
           (mca_lists(site, "btl", "vader") || mca_lists(site, "btl", "sm") ||
            (mca_allows(site, "btl", "vader") && mca_allows(site, "btl", "sm"))) &&
           !mca_lists(site, "mtl", NULL) && !mca_has_prefix(site, "pml_");
}

// hwloc ignores these other sources of a node's layout once HWLOC_COMPONENTS is set.
static bool hwloc_has_other_source(void) {
    return getenv("HWLOC_XMLFILE") || getenv("HWLOC_SYNTHETIC") || getenv("HWLOC_FSROOT") ||
           getenv("HWLOC_CPUID_PATH");
}

static void tune_mpi(void) {
    McaSettings site;
    mca_read(&site);
    if (!has_launcher()) {
        make_session_folder(&site);
        // Open MPI 4 would otherwise fork a daemon that volproc has no use for.
        if (!mca_value(&site, "ess_singleton_isolated"))
            suggest("OMPI_MCA_ess_singleton_isolated", "1");
    }
    // On one node MPI need not spend 0.2 s looking for a network, nor as long on starting CUDA to
    // list the GPUs, while nothing else can proceed.
    if (is_on_one_node() && allows_ob1(&site))
        suggest("OMPI_MCA_pml", "ob1");
    if (is_on_one_node() && !hwloc_has_other_source())
        suggest("HWLOC_COMPONENTS", "-opencl,-cuda,-nvml,-gl");
    mca_free(&site);
}

// Open MPI's aggregating writers report success after a failed write, which would leave a hole in
// the output. Without them, ranks must not rewrite the gaps between their own bytes either. This
// protects data and is not tuning, so it takes precedence over a site's files.
static bool make_mpi_io_report_failures(Error *error) {
    return (setenv("OMPI_MCA_fcoll", "individual", 0) == 0 &&
            setenv("OMPI_MCA_fbtl_posix_write_datasieving", "0", 0) == 0) ||
           error_fail(error, "out of host memory while starting MPI");
}

bool environment_prepare(Error *error) {
    tune_process();
    tune_mpi();
    // A context has 8 work queues by default, and they are most of the time that it takes to start.
    suggest("CUDA_DEVICE_MAX_CONNECTIONS", "2");
    return make_mpi_io_report_failures(error);
}

void environment_prepare_for_host(void) {
    tune_mpi();
    suggest("OMPI_MCA_opal_signal", ""); // Open MPI would catch crashes, to print a stack trace.
}

bool environment_heeds_locks(void) {
    const char *wish = getenv("HDF5_USE_FILE_LOCKING");
    return !wish || (strcmp(wish, "FALSE") != 0 && strcmp(wish, "0") != 0);
}

bool environment_start_formats(bool *heeds_locks, Error *error) {
    *heeds_locks = environment_heeds_locks();
    // HDF5 must take no locks: many cluster file systems have none, and outputs have their own.
    if (setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1) != 0)
        return error_fail(error, "out of host memory while starting HDF5");
    return formats_start(error);
}

ReadContext *environment_start_reading(Error *error) {
    bool heeds_locks = true;
    return environment_start_formats(&heeds_locks, error)
               ? read_context_new(format_of_input, heeds_locks, error)
               : NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    (void)remove(path); // What is left behind is a few bytes in a temporary folder.
    return 0;
}

void environment_clean_up(void) {
    enum { MOST_OPEN_FOLDERS = 8 };
    // This fails, harmlessly, if Open MPI has removed the folder itself.
    if (session_folder.text[0])
        (void)nftw(session_folder.text, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
