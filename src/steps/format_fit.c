#include "src/steps/format_fit.h"

#include "core/numbered_name.h"

#include <stdio.h>
#include <string.h>

#define HDF5_ONLY SET_OF(FORMAT_HDF5), "HDF5"
#define ZARR_FORMATS (SET_OF(FORMAT_ZARR) | SET_OF(FORMAT_OME_ZARR))

// The keys of [output] that only some formats take.
static const struct {
    const char *key;
    unsigned formats;
    const char *titles; // Of those formats.
    bool is_ignored;    // By the others, with a warning, since the output then lacks nothing.
} LIMITED_KEYS[] = {
    {"dataset", HDF5_ONLY, .is_ignored = true},
    {"hints", HDF5_ONLY, .is_ignored = true},
    {"copy", HDF5_ONLY, .is_ignored = false},
    {"follow", HDF5_ONLY, .is_ignored = false},
    {"chunks", SET_OF(FORMAT_HDF5) | ZARR_FORMATS, "HDF5 and Zarr", .is_ignored = false},
    {"shards", ZARR_FORMATS, "Zarr", .is_ignored = false},
    {"pyramid", SET_OF(FORMAT_OME_ZARR), "OME-Zarr", .is_ignored = false},
    {"zarr_version", ZARR_FORMATS, "Zarr", .is_ignored = false},
};

// Release 0.1.0 wrote HDF5 under any name, so each refusal says how to get that.
#define OR_HDF5 ", or set output.format to \"hdf5\""

static bool check_keys(const Value *output, OutputFormat format, Warnings *warnings, Error *error) {
    const char *title = format_traits(format)->title;
    for (int i = 0; i < COUNT_OF(LIMITED_KEYS); i++) {
        const Value *value = table_find(output, LIMITED_KEYS[i].key);
        if (!value || (LIMITED_KEYS[i].formats & SET_OF(format)))
            continue;
        if (!LIMITED_KEYS[i].is_ignored)
            return value_refuse(value, error,
                                "output.%s is only for %s, and this output is %s; remove the key, "
                                "or change output.file or output.format",
                                value->key, LIMITED_KEYS[i].titles, title);
        warnings_add(warnings, "output.%s has no effect on %s", value->key, title);
    }
    return true;
}

// Lists the members of a set, given the names of all that it might have.
static Text set_text(unsigned set, const char *const *names, int count) {
    Text list = {{0}};
    for (int i = 0; i < count; i++) {
        size_t used = strlen(list.text);
        const char *separator = used == 0 ? "" : set >> (i + 1) ? ", " : " or ";
        if (set & SET_OF(i))
            snprintf(list.text + used, sizeof list.text - used, "%s%s", separator, names[i]);
    }
    return list;
}

static bool check_compression(const Value *output, const FormatTraits *traits, Error *error) {
    static const char *const names[] = {COMPRESSION_NAMES};
    const Value *compression = table_find(output, "compression");
    unsigned allowed = traits->compressions | SET_OF(COMPRESSION_NONE);
    return !compression || (allowed & SET_OF((int)compression->number)) ||
           value_refuse(compression, error, "%s cannot be compressed with %s; use %s" OR_HDF5,
                        traits->title, names[(int)compression->number],
                        set_text(allowed, names, COUNT_OF(names)).text);
}

static bool check_result(const Value *file, const FormatTraits *traits, const Shape *shape,
                         DType type, Error *error) {
    static const char *const names[] = {DTYPE_NAMES};
    if (!(traits->types & SET_OF(type)))
        return value_refuse(file, error, "%s cannot hold %s; set output.dtype to %s" OR_HDF5,
                            traits->title, names[type],
                            set_text(traits->types, names, COUNT_OF(names)).text);
    return (shape->rank >= traits->least_axes && shape->rank <= traits->most_axes) ||
           value_refuse(file, error,
                        "%s holds %d to %d axes, and the result has %d; change the steps" OR_HDF5,
                        traits->title, traits->least_axes, traits->most_axes, shape->rank);
}

static void warn_of_name(const Value *output, OutputFormat format, Warnings *warnings) {
    const char *file = table_text(output, "file", "");
    const char *promised = unwritten_format_of_name(file);
    if (promised && !table_find(output, "format"))
        warnings_add(warnings,
                     "volproc does not write %s, so the output is HDF5 in spite of its name; end "
                     "the name in .h5, .tif, .zarr, .mrc or .raw",
                     promised);
    if (format != FORMAT_TIFF_SLICES && numbered_name_find(file))
        warnings_add(warnings, "{index} numbers only TIFF slices, so it stays in the name of %s",
                     format_traits(format)->title);
}

bool format_fit_check(const Value *output, OutputFormat format, const Shape *shape, DType type,
                      Warnings *warnings, Error *error) {
    const FormatTraits *traits = format_traits(format);
    warn_of_name(output, format, warnings);
    return check_keys(output, format, warnings, error) &&
           check_compression(output, traits, error) &&
           check_result(table_find(output, "file"), traits, shape, type, error);
}
