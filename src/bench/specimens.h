// The kinds of data that the codecs are timed on. A codec's speed and ratio depend on the data, so
// they range from noisy to nearly empty. These are pure functions, for any thread.
#pragma once

#include "core/view.h"

typedef struct {
    const char *name;
    DType type;
    double mean_count; // Of a detector's Poisson counts. Zero stands for the phantom.
} Specimen;

enum { SPECIMENS = 4 };
extern const Specimen SPECIMEN_LIST[SPECIMENS];

// Fills a dense view of one frame of a volume of three axes.
void specimen_paint(const Specimen *specimen, const Shape *shape, const View *frame);
