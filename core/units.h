// The units of length and time in which files give voxel sizes, with the ways that formats spell
// them. Readers and writers of every format share this table. These are pure functions, for any
// thread.
#pragma once

#include <stdbool.h>

typedef enum {
    UNIT_UNKNOWN,
    UNIT_PICOMETER,
    UNIT_ANGSTROM,
    UNIT_NANOMETER,
    UNIT_MICROMETER,
    UNIT_MILLIMETER,
    UNIT_CENTIMETER,
    UNIT_INCH,
    UNIT_METER,
    UNIT_KILOMETER,
    UNIT_PICOSECOND,
    UNIT_NANOSECOND,
    UNIT_MICROSECOND,
    UNIT_MILLISECOND,
    UNIT_SECOND,
    UNIT_MINUTE,
    UNIT_HOUR,
    UNIT_DAY,
    UNIT_COUNT
} Unit;

typedef enum {
    SPELLING_NAME,   // "micrometer", for jobs, messages, OME-Zarr and HDF5.
    SPELLING_SYMBOL, // "µm" in UTF-8, for OME-XML.
    SPELLING_IMAGEJ, // "micron", in ASCII.
    SPELLING_COUNT
} UnitSpelling;

// Reads any of those spellings, and other common ones, such as "um", "Microns" or "nanometres".
// Everything else, including "pixel" and NULL, is UNIT_UNKNOWN.
Unit unit_parse(const char *text);

// NULL for UNIT_UNKNOWN.
const char *unit_text(Unit unit, UnitSpelling spelling);

bool unit_is_length(Unit unit);
bool unit_is_time(Unit unit);

// An amount in another unit. It is NaN unless both are lengths, both are times or both are unknown.
double unit_convert(double amount, Unit from, Unit to);
