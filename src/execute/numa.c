#include "src/execute/numa.h"

#include "core/path.h"

#include <ctype.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// A file in sysfs holds at most one page of text.
typedef struct {
    char text[4096];
} SysfsLine;

// The line is empty if the file cannot be read.
static SysfsLine read_line(const char *path) {
    SysfsLine line = {""};
    FILE *file = fopen(path, "re");
    if (!file)
        return line;
    if (!fgets(line.text, sizeof line.text, file))
        line.text[0] = '\0';
    (void)fclose(file);
    return line;
}

static SysfsLine read_node_file(const char *sysfs, int node, const char *name) {
    return read_line(path_printf("%s/devices/system/node/node%d/%s", sysfs, node, name).text);
}

// Parses a list such as "0-15,32-47".
static cpu_set_t parse_list(SysfsLine line) {
    cpu_set_t members;
    CPU_ZERO(&members);
    for (char *rest = line.text; isdigit((unsigned char)*rest); rest += *rest == ',') {
        long first = strtol(rest, &rest, 10);
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
        for (long member = first; member <= last && member < CPU_SETSIZE; member++)
            CPU_SET(member, &members);
    }
    return members;
}

// The file gives the distance to each node that is online, in order. False if it has too few.
static bool read_distances(const char *sysfs, int from, NumaLayout *layout) {
    SysfsLine line = read_node_file(sysfs, from, "distance");
    char *rest = line.text;
    for (int to = 0; to < MOST_NUMA_NODES; to++) {
        if (!(layout->nodes & numa_set_of(to)))
            continue;
        layout->distance[from][to] = (uint8_t)strtol(rest, &rest, 10);
        if (layout->distance[from][to] == 0)
            return false;
    }
    return true;
}

void numa_read_layout(const char *sysfs, NumaLayout *layout) {
    *layout = (NumaLayout){0};
    cpu_set_t online =
        parse_list(read_line(path_printf("%s/devices/system/node/online", sysfs).text));
    for (int node = 0; node < MOST_NUMA_NODES; node++)
        if (CPU_ISSET(node, &online))
            layout->nodes |= numa_set_of(node);
    for (int node = 0; node < MOST_NUMA_NODES; node++) {
        if (!(layout->nodes & numa_set_of(node)))
            continue;
        layout->cores[node] = parse_list(read_node_file(sysfs, node, "cpulist"));
        if (!read_distances(sysfs, node, layout))
            *layout = (NumaLayout){0};
    }
}

int numa_node_of_device(const char *sysfs, const char *pci_address) {
    // CUDA writes addresses in capitals, and Linux does not.
    Path name = path_printf("%s", pci_address);
    for (char *letter = name.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    SysfsLine line =
        read_line(path_printf("%s/bus/pci/devices/%s/numa_node", sysfs, name.text).text);
    // Linux gives -1 where the firmware does not say, as in most virtual machines.
    return isdigit((unsigned char)line.text[0]) ? (int)strtol(line.text, NULL, 10) : NUMA_UNKNOWN;
}

NumaSet numa_nodes_of_cores(const NumaLayout *layout, const cpu_set_t *cores) {
    NumaSet nodes = 0;
    for (int node = 0; node < MOST_NUMA_NODES; node++) {
        cpu_set_t common;
        CPU_AND(&common, &layout->cores[node], cores);
        if (CPU_COUNT(&common) > 0)
            nodes |= numa_set_of(node);
    }
    return nodes;
}

// The C library has no wrappers for these two calls, and they are all that libnuma would be for.
void numa_prefer_node(void *mapping, size_t bytes, int node) {
    unsigned long nodes = numa_set_of(node);
    int policy = MPOL_DEFAULT;
    if (!nodes || syscall(SYS_get_mempolicy, &policy, NULL, 0UL, NULL, 0UL) != 0 ||
        policy != MPOL_DEFAULT)
        return;
    // Linux reads one bit fewer than the count that it is given.
    (void)syscall(SYS_mbind, mapping, bytes, MPOL_PREFERRED, &nodes, MOST_NUMA_NODES + 1UL, 0U);
}
