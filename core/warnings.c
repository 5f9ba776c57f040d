#include "core/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_WARNING = 2000 };

void warnings_add(Warnings *warnings, const char *format, ...) {
    char message[LONGEST_WARNING];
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
        warnings_flush(warnings);
        used = warnings->flushed = 0;
    }
    memcpy(warnings->text + used, line, length + 1);
}

void warnings_flush(Warnings *warnings) {
    const char *line = warnings->text + warnings->flushed;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        char message[LONGEST_WARNING];
        snprintf(message, sizeof message, "%.*s", (int)(end - line), line);
        if (warnings->callbacks)
            callbacks_log(warnings->callbacks, LOG_WARNING, message);
    }
    warnings->flushed = (size_t)(line - warnings->text);
}
