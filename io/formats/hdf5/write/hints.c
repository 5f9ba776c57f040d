#include "io/formats/hdf5/write/hints.h"

#include "io/formats/hdf5/write/mpi_path.h"

#include <stdlib.h>
#include <string.h>

static const char *const HINTING = "setting MPI-IO hints";

// ROMIO reads the MPI standard's name for a hint, and Open MPI up to 4.1.5 only a name of its own.
typedef struct {
    const char *standard, *open_mpi;
} Spellings;

static const Spellings STRIPE_COUNT = {"striping_factor", "stripe_width"};
static const Spellings STRIPE_BYTES = {"striping_unit", "stripe_size"};

// The value under either name, or NULL. If the job gives both, the standard's counts.
static const char *find_value(const OutputSpec *spec, const Spellings *names) {
    const char *value = NULL;
    for (size_t i = 0; i < (size_t)spec->hint_count; i++) {
        if (strcmp(spec->hints[2 * i], names->standard) == 0)
            return spec->hints[2 * i + 1];
        if (strcmp(spec->hints[2 * i], names->open_mpi) == 0)
            value = spec->hints[2 * i + 1];
    }
    return value;
}

int64_t hints_stripe_bytes(const OutputSpec *spec) {
    const char *value = find_value(spec, &STRIPE_BYTES);
    return value ? strtoll(value, NULL, 10) : 0;
}

static void set_hint(const ArrayFile *file, MPI_Info hints, const char *key, const char *value) {
    ranks_check(file->ranks, MPI_Info_set(hints, key, value), HINTING);
}

static void set_both_spellings(const ArrayFile *file, MPI_Info hints, const Spellings *names) {
    const char *value = find_value(file->output, names);
    if (!value)
        return;
    set_hint(file, hints, names->standard, value);
    set_hint(file, hints, names->open_mpi, value);
}

MPI_Info hints_make(const ArrayFile *file) {
    const OutputSpec *spec = file->output;
    MPI_Info hints = MPI_INFO_NULL;
    ranks_check(file->ranks, MPI_Info_create(&hints), HINTING);
    for (size_t i = 0; i < (size_t)spec->hint_count; i++)
        set_hint(file, hints, spec->hints[2 * i], spec->hints[2 * i + 1]);
    set_both_spellings(file, hints, &STRIPE_COUNT);
    set_both_spellings(file, hints, &STRIPE_BYTES);
    return hints;
}

void hints_free(const ArrayFile *file, MPI_Info *hints) {
    ranks_check(file->ranks, MPI_Info_free(hints), HINTING);
}

static bool create_through_mpi(const ArrayFile *file, const char *name, Error *error) {
    MPI_Info hints = hints_make(file);
    MPI_File handle = MPI_FILE_NULL;
    int code = MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_RDWR, hints, &handle);
    if (code == MPI_SUCCESS)
        code = MPI_File_close(&handle);
    hints_free(file, &hints);
    if (code == MPI_SUCCESS)
        return true;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    (void)MPI_Error_string(code, reason, &length);
    return error_refuse(error, "MPI-IO cannot create '%s': %s; check the hints", file->path.text,
                        reason);
}

bool hints_create_file(const ArrayFile *file, Error *error) {
    if (file->output->hint_count == 0)
        return true;
    MpiPath name;
    bool ok = mpi_path_open(&name, file, error) && create_through_mpi(file, name.path.text, error);
    mpi_path_close(&name);
    return ok;
}
