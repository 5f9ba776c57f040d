// Chooses the CUDA function that runs a kernel. It is host code that makes no CUDA call, so the
// tests can check the choice on a machine with no GPU.
#include "kernels/cuda/launch.h"

const char *launch_choose(const Kernel *kernel, Launch *launch) {
    static const struct {
        const char *name;
        bool (*prepare)(const Kernel *kernel, Launch *launch);
    } paths[] = {
        {"move", launch_move},           {"transpose", launch_transpose}, {"packed", launch_packed},
        {"pointwise", launch_pointwise}, {"formula", launch_formula},     {"gather", launch_gather},
        {"prefilter", launch_prefilter}, {"separable", launch_separable}, {"rows", launch_rows},
        {"plane", launch_plane},         {"volume", launch_volume},       {"halve", launch_halve},
        {"reduce", launch_reduce},       {"slabs", launch_slabs},         {"cube", launch_cube},
        {"span", launch_span},           {"sweep", launch_sweep},         {"fill", launch_fill},
        {"sort", launch_sort},           {"unsort", launch_unsort},       {"warp", launch_warp},
        {"plain", launch_plain}};
    int chosen = 0;
    while (!paths[chosen].prepare(kernel, launch))
        chosen++;
    return paths[chosen].name;
}
