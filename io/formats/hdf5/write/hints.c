#include "io/formats/hdf5/write/hints.h"

#include <stdlib.h>
#include <string.h>

static const char *const HINTING = "setting MPI-IO hints";

// ROMIO reads the MPI standard's name for a hint, and Open MPI up to 4.1.5 only a name of its own.
typedef struct {
    const char *standard, *open_mpi;
} Spellings;

static const Spellings STRIPE_COUNT = {"striping_factor", "stripe_width"};
static const Spellings STRIPE_BYTES = {"striping_unit", "stripe_size"};

bool hints_check(const WriterSpec *spec, Error *error) {
    for (size_t i = 0; i < (size_t)spec->hint_count; i++) {
        size_t key = strlen(spec->hints[2 * i]), value = strlen(spec->hints[2 * i + 1]);
        if (key == 0 || key >= MPI_MAX_INFO_KEY || value == 0 || value >= MPI_MAX_INFO_VAL)
            return error_refuse(error,
                                "the MPI-IO hint '%s' needs a name of 1 to %d bytes and a value of "
                                "1 to %d",
                                spec->hints[2 * i], MPI_MAX_INFO_KEY - 1, MPI_MAX_INFO_VAL - 1);
    }
    return true;
}

// The value under either name, or NULL. If the job gives both, the standard's counts.
static const char *find_value(const WriterSpec *spec, const Spellings *names) {
    const char *value = NULL;
    for (size_t i = 0; i < (size_t)spec->hint_count; i++) {
        if (strcmp(spec->hints[2 * i], names->standard) == 0)
            return spec->hints[2 * i + 1];
        if (strcmp(spec->hints[2 * i], names->open_mpi) == 0)
            value = spec->hints[2 * i + 1];
    }
    return value;
}

int64_t hints_stripe_bytes(const WriterSpec *spec) {
    const char *value = find_value(spec, &STRIPE_BYTES);
    return value ? strtoll(value, NULL, 10) : 0;
}

static void set_both_spellings(MPI_Info hints, const WriterSpec *spec, const Spellings *names) {
    const char *value = find_value(spec, names);
    if (!value)
        return;
    mpi_check(MPI_Info_set(hints, names->standard, value), HINTING);
    mpi_check(MPI_Info_set(hints, names->open_mpi, value), HINTING);
}

MPI_Info hints_make(const WriterSpec *spec) {
    MPI_Info hints = MPI_INFO_NULL;
    mpi_check(MPI_Info_create(&hints), HINTING);
    for (size_t i = 0; i < (size_t)spec->hint_count; i++)
        mpi_check(MPI_Info_set(hints, spec->hints[2 * i], spec->hints[2 * i + 1]), HINTING);
    set_both_spellings(hints, spec, &STRIPE_COUNT);
    set_both_spellings(hints, spec, &STRIPE_BYTES);
    return hints;
}

void hints_free(MPI_Info *hints) {
    mpi_check(MPI_Info_free(hints), HINTING);
}
