// Collects warnings. They are not logged where they arise, since every rank and every input of a
// batch would then repeat them. Whoever owns the list flushes it when the time is right. Any layer
// may add to it, on the main thread.
#pragma once

#include "core/callbacks.h"

#include <stddef.h>

BEGIN_C_LINKAGE

enum { WARNINGS_SIZE = 16384 };

// Starts zeroed, apart from `callbacks`.
typedef struct {
    const Callbacks *callbacks; // Whose log gets the warnings. With NULL they are discarded.
    char text[WARNINGS_SIZE];   // Lines that each end in a newline.
    size_t flushed;             // How much of the text has been logged.
} Warnings;

// A repeated line is dropped. A full list is flushed and emptied, so adding cannot fail.
void warnings_add(Warnings *warnings, const char *format, ...) PRINTF_LIKE(2);

// Logs the lines that have not been logged yet.
void warnings_flush(Warnings *warnings);

END_C_LINKAGE
