// Explains why a card that is in a restrictive compute mode has turned a process away. CUDA itself
// says only that the device is "busy or unavailable". The CUDA back end calls this when it fails to
// select a device. It needs no CUDA, so any build can test it.
#pragma once

#include <stddef.h>

// These have the values of cudaComputeMode.
enum { COMPUTE_MODE_PROHIBITED = 2, COMPUTE_MODE_EXCLUSIVE_PROCESS = 3 };

// The cause and the remedy, or NULL if this mode turns nobody away.
static inline const char *compute_mode_obstacle(int mode) {
    if (mode == COMPUTE_MODE_EXCLUSIVE_PROCESS)
        return "it is in exclusive mode, and another process or rank is using it; start one rank "
               "for each GPU, choose a free one with CUDA_VISIBLE_DEVICES, or share it through "
               "NVIDIA's MPS";
    if (mode == COMPUTE_MODE_PROHIBITED)
        return "its compute mode is \"prohibited\"; choose another with CUDA_VISIBLE_DEVICES, or "
               "set run.backend = \"cpu\"";
    return NULL;
}
