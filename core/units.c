#include "core/units.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MAX_ALIASES = 6 };

typedef struct {
    const char *spelling[SPELLING_COUNT];
    // In picometres or picoseconds. These are whole numbers, so that ratios such as 1000 are exact.
    double magnitude;
    const char *alias[MAX_ALIASES];
} UnitEntry;

// Unicode has two signs each for micro and for ångström. Files also have them in Latin-1, and as
// the escapes that ImageJ writes.
static const UnitEntry UNITS[UNIT_COUNT] = {
    [UNIT_PICOMETER] = {{"picometer", "pm", "pm"}, 1, {"picometre"}},
    [UNIT_ANGSTROM] = {{"angstrom", "\u00C5", "angstrom"},
                       1e2,
                       {"A", "\u212B", "\xC5", "\\u00C5", "\\u212B", "\u00E5ngstr\u00F6m"}},
    [UNIT_NANOMETER] = {{"nanometer", "nm", "nm"}, 1e3, {"nanometre"}},
    [UNIT_MICROMETER] = {{"micrometer", "\u00B5m", "micron"},
                         1e6,
                         {"micrometre", "um", "\u03BCm", "\xB5m", "\\u00B5m", "\\u03BCm"}},
    [UNIT_MILLIMETER] = {{"millimeter", "mm", "mm"}, 1e9, {"millimetre"}},
    [UNIT_CENTIMETER] = {{"centimeter", "cm", "cm"}, 1e10, {"centimetre"}},
    [UNIT_INCH] = {{"inch", "in", "inch"}, 2.54e10, {"inches"}},
    [UNIT_METER] = {{"meter", "m", "meter"}, 1e12, {"metre"}},
    [UNIT_KILOMETER] = {{"kilometer", "km", "km"}, 1e15, {"kilometre"}},
    [UNIT_PICOSECOND] = {{"picosecond", "ps", "ps"}, 1, {"psec"}},
    [UNIT_NANOSECOND] = {{"nanosecond", "ns", "ns"}, 1e3, {"nsec"}},
    [UNIT_MICROSECOND] = {{"microsecond", "\u00B5s", "us"},
                          1e6,
                          {"usec", "\u03BCs", "\xB5s", "\\u00B5s"}},
    [UNIT_MILLISECOND] = {{"millisecond", "ms", "ms"}, 1e9, {"msec"}},
    [UNIT_SECOND] = {{"second", "s", "sec"}, 1e12, {NULL}},
    [UNIT_MINUTE] = {{"minute", "min", "min"}, 60e12, {NULL}},
    [UNIT_HOUR] = {{"hour", "h", "hour"}, 3600e12, {"hr"}},
    [UNIT_DAY] = {{"day", "d", "day"}, 86400e12, {NULL}},
};

// Case tells symbols apart, as it does "mm" from "Mm". A word may have any case, and be plural.
static bool spells(const char *text, const char *spelling) {
    size_t length = spelling ? strlen(spelling) : 0;
    if (length < 3 || !strchr("abcdefghijklmnopqrstuvwxyz", spelling[0]))
        return spelling && strcmp(text, spelling) == 0;
    return strncasecmp(text, spelling, length) == 0 &&
           (text[length] == '\0' || strcasecmp(text + length, "s") == 0);
}

Unit unit_parse(const char *text) {
    for (int unit = UNIT_UNKNOWN + 1; text && unit < UNIT_COUNT; unit++) {
        for (int i = 0; i < SPELLING_COUNT; i++)
            if (spells(text, UNITS[unit].spelling[i]))
                return (Unit)unit;
        for (int i = 0; i < MAX_ALIASES; i++)
            if (spells(text, UNITS[unit].alias[i]))
                return (Unit)unit;
    }
    return UNIT_UNKNOWN;
}

const char *unit_text(Unit unit, UnitSpelling spelling) {
    return UNITS[unit].spelling[spelling];
}

bool unit_is_length(Unit unit) {
    return unit >= UNIT_PICOMETER && unit <= UNIT_KILOMETER;
}

bool unit_is_time(Unit unit) {
    return unit >= UNIT_PICOSECOND && unit <= UNIT_DAY;
}

double unit_convert(double amount, Unit from, Unit to) {
    if (unit_is_length(from) != unit_is_length(to) || unit_is_time(from) != unit_is_time(to))
        return NAN;
    if (from == to)
        return amount;
    // Dividing by 1000 rounds once, where multiplying by 0.001 would round twice.
    double old = UNITS[from].magnitude, new = UNITS[to].magnitude;
    return old > new ? amount *(old / new) : amount / (new / old);
}
