#include "src/execute/machine.h"

#include "core/box.h"
#include "core/hash.h"

#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Up to two positive numbers from a cgroup file. A limit that is absent, "max" or -1 reads as 0.
static void read_numbers(const char *folder, const char *name, int64_t numbers[2]) {
    char path[PATH_MAX + 64], line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        (void)fclose(file);
    }
    char *rest = line;
    for (int i = 0; i < 2; i++)
        numbers[i] = max_i64(0, strtoll(rest, &rest, 10));
}

static int64_t memory_limit_in(const char *folder) {
    int64_t unified[2], legacy[2];
    read_numbers(folder, "memory.max", unified);
    read_numbers(folder, "memory.limit_in_bytes", legacy);
    return max_i64(unified[0], legacy[0]);
}

static int64_t core_limit_in(const char *folder) {
    int64_t share[2], period[2];
    read_numbers(folder, "cpu.max", share);
    if (share[0] && share[1])
        return divide_up(share[0], share[1]);
    read_numbers(folder, "cpu.cfs_quota_us", share);
    read_numbers(folder, "cpu.cfs_period_us", period);
    return period[0] ? divide_up(share[0], period[0]) : 0;
}

typedef int64_t (*LimitReader)(const char *folder);

// Slurm sets limits on the job's cgroup, some levels above the task's own.
static int64_t tightest_above(char *folder, LimitReader read_limit, int64_t limit) {
    for (char *slash; strcmp(folder, "/sys/fs") != 0 && (slash = strrchr(folder, '/'));) {
        int64_t here = read_limit(folder);
        if (here > 0)
            limit = min_i64(limit, here);
        *slash = '\0';
    }
    return limit;
}

// Lines of /proc/self/cgroup read "ID:CONTROLLERS:PATH", with no controllers in version 2.
static int64_t cgroup_limit(const char *controller, LimitReader read_limit, int64_t limit) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return limit;
    for (char line[PATH_MAX], folder[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        (void)strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *path = strsep(&rest, "\n");
        if (!path || (*controllers && !strstr(controllers, controller)))
            continue;
        snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", controllers, path);
        limit = tightest_above(folder, read_limit, limit);
    }
    (void)fclose(file);
    return limit;
}

int machine_core_quota(void) {
    return (int)cgroup_limit("cpu", core_limit_in, INT32_MAX);
}

int machine_cores(void) {
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    int64_t cores = known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)max_i64(1, min_i64(cores, machine_core_quota()));
}

int machine_gpus(void) {
    glob_t found = {0};
    int gpus = glob("/proc/driver/nvidia/gpus/*", 0, NULL, &found) == 0 ? (int)found.gl_pathc : 0;
    globfree(&found);
    return gpus;
}

// A launcher hides GPUs with a variable, or with a cgroup that denies access to their device files.
uint64_t machine_gpu_view(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    uint64_t view = visible ? hash_add(HASH_START, visible, strlen(visible) + 1) : HASH_START;
    glob_t found = {0};
    size_t files = glob("/dev/nvidia[0-9]*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    for (size_t i = 0; i < files; i++)
        if (access(found.gl_pathv[i], R_OK) == 0)
            view = hash_add(view, found.gl_pathv[i], strlen(found.gl_pathv[i]));
    globfree(&found);
    return view;
}

bool machine_simulates_gpu(void) {
    return getenv("VOLPROC_SIMULATE_GPU") != NULL;
}

CodecChoice machine_codec_choice(void) {
    const char *choice = getenv("VOLPROC_CODECS");
    if (choice && strcmp(choice, "cores") == 0)
        return CODECS_ON_CORES;
    return choice && strcmp(choice, "device") == 0 ? CODECS_ON_DEVICE : CODECS_BY_COST;
}

int64_t machine_host_budget(int node_ranks) {
    int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const int64_t least = 256 << 20; // Assumed if sysconf() fails.
    int64_t memory = cgroup_limit("memory", memory_limit_in, max_i64(installed, least));
    // The other half is for the page cache, which a cgroup also pays for, and the libraries.
    return memory / 2 / node_ranks;
}

int64_t machine_device_budget(int64_t device_bytes, int sharers) {
    // The other half is for each rank's CUDA context, and for other programs on the card.
    return device_bytes / 2 / sharers;
}
