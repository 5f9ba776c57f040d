#include "core/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void warnings_add(Warnings *warnings, const char *format, ...) {
    char message[2000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    char line[sizeof message + 1];
    size_t length = (size_t)snprintf(line, sizeof line, "%s\n", message);
    if (strstr(warnings->text, line))
        return;
    size_t used = strlen(warnings->text);
    if (used + length >= sizeof warnings->text) {
        warnings_print(warnings);
        used = warnings->printed = 0;
    }
    memcpy(warnings->text + used, line, length + 1);
}

void warnings_print(Warnings *warnings) {
    const char *line = warnings->text + warnings->printed;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        fprintf(stderr, "volproc: warning: %.*s\n", (int)(end - line), line);
    warnings->printed = (size_t)(line - warnings->text);
}
