#include "io/array/output_writer.h"

#include "core/hash.h"
#include "core/memory.h"
#include "io/array/write/prepare.h"
#include "io/array/write/siblings.h"
#include "io/array/write/spread/folder.h"
#include "io/array/write/writer_state.h"
#include "io/file/file.h"
#include "io/resume/notes.h"
#include "io/resume/partial_files.h"

#include <stdlib.h>

struct OutputWriter {
    OutputSpec spec;
    const Ranks *ranks;
    const Workers *workers;
    Warnings *warnings;
    Claim claim;
    Writer *open;     // Or NULL, after a failure to open an array.
    int first_number; // What is added to the numbers of scratch arrays and notes.
    Error gap;        // Says that an array was closed unfinished, which bars the commit.
    AssemblyResult assembly;
    ArraySetup setups[]; // One for each array.
};

bool output_writer_check_metadata(const Format *format, const ArraySpec *arrays, int count,
                                  Error *error) {
    return !format->writing->check_metadata ||
           format->writing->check_metadata(arrays, count, error);
}

bool output_writer_was_begun(const char *file) {
    return partial_exists(file);
}

// The layout of an output that holds one array is that array's own, as format 1 demands.
static uint64_t output_layout(const OutputSpec *spec) {
    uint64_t layout = array_layout(&spec->arrays[0]);
    for (int i = 1; i < spec->array_count; i++)
        layout = hash_word(layout, array_layout(&spec->arrays[i]));
    return layout;
}

static bool check_older_folder(const void *context, Error *error) {
    const OutputSpec *spec = context;
    return spec->format->writing->folder->check_replaceable(spec, error);
}

// The spec must outlive the result.
static ClaimSpec claim_spec(const OutputSpec *spec, const Ranks *ranks) {
    const FolderWriting *folder = spec->format->writing->folder;
    return (ClaimSpec){.output = spec->file,
                       .overwrite = spec->overwrite,
                       .scratch_folder = spec->scratch_folder,
                       .job_fingerprint = spec->job_fingerprint,
                       .input_fingerprint = spec->input_fingerprint,
                       .hdf5_job_fingerprint = spec->hdf5_job_fingerprint,
                       .layout = output_layout(spec),
                       .ranks = ranks->size,
                       .extra_arrays = spec->array_count - 1,
                       .check_older_folder = folder ? check_older_folder : NULL,
                       .context = spec};
}

static bool check_format_suits(const OutputSpec *spec, Error *error) {
    const Format *format = spec->format;
    bool shares_file = spec->array_count > 1 && !format->writing->folder;
    if (shares_file && !format->writing->find_offsets)
        return error_refuse(error, "'%s' can hold only one array, since its format is %s",
                            spec->file, format->name);
    for (const ArraySpec *array = spec->arrays; array < spec->arrays + spec->array_count; array++) {
        if (array->storage.chunked && !format->writing->put)
            return error_refuse(error, "'%s' cannot have chunks, since its format is %s",
                                spec->file, format->name);
        if (shares_file && array->storage.chunked != spec->arrays->storage.chunked)
            return error_refuse(error,
                                "only one of %s and %s can have chunks, but the arrays of '%s' "
                                "must be stored alike; give them jobs of their own",
                                spec->arrays->dataset, array->dataset, spec->file);
    }
    return true;
}

static void warn_if_not_collective(const OutputWriter *output) {
    const OutputSpec *spec = &output->spec;
    if (spec->io == IO_COLLECTIVE && spec->format->writing->folder) {
        warnings_add(output->warnings, "io = \"collective\" has no effect on a folder of files");
        return;
    }
    if (spec->io == IO_COLLECTIVE && !mpi_io_reports_failures())
        warnings_add(
            output->warnings,
            "io = \"collective\" is ignored, since Open MPI could hide a failed write; set "
            "OMPI_MCA_fcoll=individual and OMPI_MCA_fbtl_posix_write_datasieving=0 before "
            "the program starts");
    for (int i = 0; i < spec->array_count; i++)
        if (spec->io == IO_COLLECTIVE && spec->arrays[i].storage.compression != COMPRESSION_NONE)
            warnings_add(output->warnings,
                         "compressed output does not go through MPI-IO: with io = "
                         "\"collective\", each rank writes a spool of its own");
}

// Collective.
static bool take_claim(OutputWriter *output, Error *error) {
    const Ranks *ranks = output->ranks;
    Claim *claim = &output->claim;
    bool is_first = ranks->rank == 0;
    if (!ranks_agree(ranks, !is_first || claim_take(claim, output->warnings, error), error))
        return false;
    if (is_first)
        warn_if_not_collective(output);
    ranks_broadcast(ranks, &claim->state, sizeof claim->state, "sharing the output's state");
    return ranks_agree(ranks, is_first || claim_join(claim, error), error);
}

// All that an array needs to be opened, except for the names of its files.
static PartialArray describe_array(const OutputWriter *output, const Format *format,
                                   const ArraySpec *spec, int number) {
    return (PartialArray){.file = {.output = &output->spec,
                                   .array = *spec,
                                   .ranks = output->ranks,
                                   .workers = output->workers,
                                   .warnings = output->warnings},
                          .format = format->writing,
                          .state = &output->claim.state,
                          .number = number,
                          .served = output->open ? &output->open->array : NULL};
}

static PartialArray own_array(const OutputWriter *output, int index) {
    PartialArray any =
        describe_array(output, output->spec.format, output->spec.arrays, ARRAY_OUTPUT);
    PartialArray array = array_sibling(&any, index);
    array.setup = output->setups[index];
    return array;
}

static bool is_published(const OutputWriter *output) {
    return output->claim.state.stamp != 0;
}

// Collective.
static bool prepare_arrays(OutputWriter *output, Error *error) {
    if (is_published(output))
        return true;
    PartialArray first = own_array(output, 0);
    bool ok =
        output->ranks->rank != 0 ||
        (array_is_spread(&first) ? folder_prepare(&first, output->setups, error)
                                 : prepare_file(&first, &output->claim, output->setups, error));
    if (!ranks_agree(output->ranks, ok, error))
        return false;
    ranks_broadcast(output->ranks, output->setups,
                    (size_t)output->spec.array_count * sizeof(ArraySetup),
                    "sharing the output's state");
    return true;
}

// Collective.
static bool open_array(OutputWriter *output, int index, Error *error) {
    PartialArray array = own_array(output, index);
    output->open = writer_open(&array, error);
    return output->open != NULL;
}

// Collective. A run does this as it begins, so that a failure costs no work. It does it again at
// the commit, in case somebody has removed a file since.
static bool describe_folder(const OutputWriter *output, Error *error) {
    const FolderWriting *folder = output->spec.format->writing->folder;
    if (!folder || !folder->describe || is_published(output))
        return true;
    bool ok = output->ranks->rank != 0 ||
              folder->describe(&output->spec, partial_data(output->spec.file).text, error);
    return ranks_agree(output->ranks, ok, error);
}

OutputWriter *output_writer_open(const OutputSpec *spec, const Ranks *ranks, const Workers *workers,
                                 Warnings *warnings, Error *error) {
    size_t size = sizeof(OutputWriter) + (size_t)spec->array_count * sizeof(ArraySetup);
    OutputWriter *output = check_format_suits(spec, error) ? memory_new(1, size, error) : NULL;
    if (!ranks_agree(ranks, output != NULL, error)) {
        free(output);
        return NULL;
    }
    *output = (OutputWriter){*spec, ranks, workers, .warnings = warnings};
    ClaimSpec wanted = claim_spec(&output->spec, ranks);
    output->claim = claim_new(&wanted);
    if (take_claim(output, error) && prepare_arrays(output, error) &&
        open_array(output, 0, error) && describe_folder(output, error))
        return output;
    error->status = STATUS_REFUSED; // Whatever the cause, no work was done.
    output_writer_close(output);
    return NULL;
}

Writer *output_writer_array(OutputWriter *output) {
    return output->open;
}

bool output_writer_was_stored(const OutputWriter *output, int index) {
    return is_published(output) || output->setups[index].is_stored;
}

bool output_writer_advance(OutputWriter *output, Error *error) {
    int next = output->open->array.file.index + 1;
    if (writer_check_complete(output->open, &output->gap) &&
        !writer_leave(output->open, &output->assembly, error))
        return false;
    writer_close(output->open);
    return open_array(output, next, error);
}

bool output_writer_renumber(OutputWriter *output, int count, Error *error) {
    int first = output->first_number;
    output->first_number += count;
    if (output->first_number + count >= MOST_PIECES)
        return error_refuse(error,
                            "'%s' has too many datasets for a job of so many steps; split it",
                            output->spec.file);
    bool ok = output->ranks->rank != 0 ||
              partial_remove_scratch_range(output->spec.file, &output->claim.state, first,
                                           output->first_number, error);
    return ranks_agree(output->ranks, ok, error);
}

Writer *output_writer_open_scratch(OutputWriter *output, const ScratchSpec *scratch, Error *error) {
    int number = output->first_number + scratch->number;
    const Ranks *ranks = output->ranks;
    Claim *claim = &output->claim;
    // The state lists the file before it exists, so that a kill cannot leave it behind unknown.
    claim->state.scratches = max_i64(claim->state.scratches, number + 1);
    if (!ranks_agree(ranks, ranks->rank != 0 || claim_save(claim, error), error))
        return NULL;
    ArraySpec spec = {
        .shape = scratch->shape, .type = scratch->type, .storage = {.chunk = {1, 1, 1, 1, 1, 1}}};
    PartialArray array = describe_array(output, scratch->format, &spec, number);
    array.contents = scratch->contents;
    array.file.path = partial_scratch(output->spec.file, &claim->state, number);
    return writer_open(&array, error);
}

bool output_writer_has_scratch(const OutputWriter *output, int number, bool *found, Error *error) {
    const Ranks *ranks = output->ranks;
    Path path =
        partial_scratch(output->spec.file, &output->claim.state, output->first_number + number);
    *found = ranks->rank == 0 && file_size(path.text, error) > 0;
    ranks_broadcast(ranks, found, sizeof *found, "looking for an earlier run's results");
    return ranks_agree(ranks, error->status == STATUS_DONE, error);
}

bool output_writer_note_size(const OutputWriter *output, int number, size_t *size, Error *error) {
    return note_size(&output->claim, output->ranks, output->first_number + number, size, error);
}

bool output_writer_save_note(OutputWriter *output, int number, const void *note, size_t size,
                             Error *error) {
    return note_save(&output->claim, output->ranks, output->first_number + number, note, size,
                     error);
}

bool output_writer_load_note(OutputWriter *output, int number, void *note, size_t size, bool *found,
                             Error *error) {
    return note_load(&output->claim, output->ranks, output->first_number + number, note, size,
                     found, error);
}

// Collective.
static bool check_may_commit(const OutputWriter *output, Error *error) {
    const Ranks *ranks = output->ranks;
    if (output->gap.status != STATUS_DONE)
        return error_fail(error, "%s", output->gap.message);
    if (!writer_check_complete(output->open, error))
        return false;
    return ranks_agree(ranks, ranks->rank != 0 || claim_check_held(&output->claim, error), error);
}

// Collective. Any node may go on to read the output, for a preview or as a later job's input, so
// none may keep pages from before it was whole.
static bool finish_output(OutputWriter *output, Error *error) {
    return is_published(output) || (describe_folder(output, error) &&
                                    writer_finish(output->open, &output->assembly, error) &&
                                    writer_refresh_nodes(output->open, error));
}

bool output_writer_commit(OutputWriter *output, const Losses *losses, int64_t *bytes_read,
                          int64_t *bytes_written, Error *error) {
    if (!check_may_commit(output, error) || !finish_output(output, error))
        return false;
    *bytes_read += output->assembly.copied_bytes;
    *bytes_written += output->assembly.copied_bytes;
    output->claim.is_rebuilt = output->assembly.is_rebuilt;
    if (output->ranks->rank == 0 && output->spec.once_whole)
        output->spec.once_whole(output->spec.user, claim_whole_path(&output->claim).text);
    bool ok =
        output->ranks->rank != 0 || claim_publish(&output->claim, losses, output->warnings, error);
    if (!ranks_agree(output->ranks, ok, error))
        return false;
    output->open->is_writing = false; // Its journals are gone.
    return true;
}

void output_writer_abandon(OutputWriter *output) {
    output->claim.is_abandoned = true;
}

void output_writer_close(OutputWriter *output) {
    if (!output)
        return;
    writer_close(output->open);
    // Rank 0 may remove the pieces as it lets go, so it waits until the others have done with them.
    if (output->ranks->rank != 0)
        claim_release(&output->claim);
    Error ignored = {0};
    (void)ranks_agree(output->ranks, true, &ignored);
    claim_release(&output->claim);
    free(output);
}
