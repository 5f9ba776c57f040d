// Warnings are collected, not printed where they arise, so that many ranks say each one once.
#pragma once

#include "core/portable.h"

#include <stddef.h>

BEGIN_C_LINKAGE

enum { WARNINGS_SIZE = 16384 };

// Starts zeroed. Holds lines that each end in a newline.
typedef struct {
    char text[WARNINGS_SIZE];
    size_t printed;
} Warnings;

// A repeated line is dropped. A full list is printed and emptied, so adding cannot fail.
void warnings_add(Warnings *warnings, const char *format, ...) PRINTF_LIKE(2);

// Writes the lines not yet printed to standard error.
void warnings_print(Warnings *warnings);

END_C_LINKAGE
