// The one model of what an array's axes mean: their names, voxel sizes, origins and units. Each
// format reads its own conventions into it and writes them from it, and the steps move it from the
// input to the output (see lineage.h). These are plain values, for any thread.
//
// Any part may be unknown, and a model that is all zeros knows nothing.
#pragma once

#include "core/box.h"
#include "core/units.h"

typedef enum { AXIS_UNKNOWN, AXIS_TIME, AXIS_CHANNEL, AXIS_SPACE, AXIS_OTHER } AxisKind;

// A kind's name is "time", "channel", "space" or "other". An unknown kind has NULL, and any other
// text gives that kind.
const char *axis_kind_name(AxisKind kind);
AxisKind axis_kind_parse(const char *name);

enum { AXIS_NAME_BYTES = 48 };

// The centre of voxel i lies at origin + i * size.
typedef struct {
    // Empty if unknown. The usual names are t, c, z, y and x, and s for the samples of an RGB
    // pixel, which are channels too. Any other is a user's text, which a writer must escape.
    char name[AXIS_NAME_BYTES];
    AxisKind kind;
    Unit unit;     // Of both the size and the origin.
    double size;   // Positive, or 0 if unknown.
    double origin; // 0 unless has_origin.
    bool has_origin;
} Axis;

// Aligned to the right, like the lengths of a Shape: the user's axis a is axis[AXES - rank + a].
typedef struct {
    Axis axis[AXES];
} Axes;

// An axis of which only the name is known. The kind follows from the usual names in either case,
// and from words such as "time" and "channel"; for other names it is unknown. A name that is too
// long, or NULL, counts as none.
Axis axis_named(const char *name);

// The last axes, named by a letter each, as in "tczyx" or tifffile's "ZYXS". The letters q and i
// leave an axis unnamed.
Axes axes_from_letters(const char *letters);

// These two take a number as a file gives it. One that is not finite, or a size that is not
// positive, is unknown. A unit of length or time also settles a kind that is still unknown.
void axis_set_size(Axis *axis, double size, Unit unit);
void axis_set_origin(Axis *axis, double origin);

// The same axis under another name. If that changes its kind, as from z to t, its size and origin
// become unknown.
Axis axis_renamed(const Axis *axis, const char *name);

// The same axis in another unit, for a format that fixes one, as MRC does the ångström. The size
// and origin become unknown if unit_convert() cannot convert them.
Axis axis_in_unit(const Axis *axis, Unit unit);

// Whether the axis is one of space, or is taken for one since nothing says otherwise.
static inline bool axis_may_be_space(const Axis *axis) {
    return axis->kind == AXIS_SPACE || axis->kind == AXIS_UNKNOWN;
}

// Whether two sizes in one unit are equal, allowing for a file that stores them as float32.
bool sizes_match(double a, double b);

// The axis that has this name, from 0 to 5, or -1.
int axes_find(const Axes *axes, const char *name);

// Whether anything at all is known.
bool axes_are_known(const Axes *axes);

// Takes unnamed axes for space, and names them so that two are yx and three zyx. It changes nothing
// if that would give more than three axes of space, or one name twice.
void axes_name_by_default(Axes *axes, int rank);

// The names, for people: "tczyx", or "angle, y, x" if any is a word. An unnamed axis is "?".
Text axes_text(const Axes *axes, int rank);
