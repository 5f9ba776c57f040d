// Builds the advice for someone who wrote a name that does not exist: the nearest valid name, and a
// list of them all. Start with the wrong name, and offer each valid one.
#pragma once

#include "core/text.h"

typedef struct {
    const char *wrong;
    const char *nearest; // NULL if none is near.
    int distance;
    char choices[512]; // All that were offered, between commas.
} Advice;

Advice advice_start(const char *wrong);
void advice_offer(Advice *advice, const char *name);

// "did you mean 'angle'? If not, ", or nothing.
Text advice_nearest(const Advice *advice);
