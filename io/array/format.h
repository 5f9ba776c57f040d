// A file format, as the rest of volproc sees it.
//
// Readers and writers (reader.h, writer.h) do everything that is the same for all formats: joins,
// scheduling chunks on the workers, memory budgets, locks, journals and publishing. They call the
// two tables below for the rest. Each format fills them in, in its own folder under io/formats.
#pragma once

typedef struct Format {
    const char *name;
    const struct FormatReading *reading; // See format_reading.h.
    const struct FormatWriting *writing; // See format_writing.h.
} Format;
