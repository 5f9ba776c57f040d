// libtiff has one handler for errors and one for warnings, for the whole process. The registry
// installs ours before any file is read, on the main thread.
#pragma once

#include <stdarg.h>

typedef struct {
    void (*error)(const char *module, const char *format, va_list arguments);
    void (*warning)(const char *module, const char *format, va_list arguments);
} LibtiffHandlers;

// Installs these handlers, or ours if that is NULL, and returns those that they replace.
LibtiffHandlers libtiff_set_handlers(const LibtiffHandlers *handlers);
