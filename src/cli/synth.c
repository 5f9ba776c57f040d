// `volproc synth`: turns the options into the description of a test volume, which all ranks write.
#include "src/synth/synth.h"

#include "io/formats/registry.h"
#include "src/cli/commands.h"
#include "src/cli/launch.h"
#include "src/cli/options.h"
#include "src/job/limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const char USAGE[] =
    "Writes a noisy, asymmetric phantom at /data, the same on any number of ranks.\n\n"
    "Usage: [mpirun -np N] volproc synth FILE --shape Z,Y,X [OPTION]...";

enum { CHUNK_BYTES = 1 << 20 };

typedef struct {
    const char *shape, *dtype, *chunks, *compression;
} SynthOptions;

static bool parse_compression(const char *text, Storage *storage, Error *error) {
    static const char *const names[] = {COMPRESSION_NAMES};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(text, names[i]) == 0) {
            *storage = (Storage){.chunked = i != COMPRESSION_NONE,
                                 .compression = (Compression)i,
                                 .level = 1,
                                 .shuffle = compression_has_options((Compression)i)};
            return true;
        }
    return error_refuse(error, "--compression takes none, bitshuffle-lz4, gzip or zstd, not '%s'",
                        text);
}

static bool parse_chunks(const char *text, ArraySpec *spec, Error *error) {
    Storage *storage = &spec->storage;
    Box whole = shape_box(&spec->shape);
    int size = dtype_size(spec->type);
    box_slab_tile(&whole, storage->chunked ? CHUNK_BYTES / size : 1, storage->chunk);
    Shape given;
    if (!text)
        return true;
    if (!option_shape("chunks", text, &given, error))
        return false;
    storage->chunked = true;
    for (int axis = 0; axis < AXES; axis++)
        storage->chunk[axis] = min_i64(given.length[axis], whole.count[axis]);
    return extent_voxels(storage->chunk) * size <= MAX_CHUNK_BYTES ||
           error_refuse(error, "--chunks %s takes 2 GiB or more; aim at about 1 MiB", text);
}

static bool make_spec(const Arguments *arguments, const SynthOptions *words, OutputSpec *output,
                      ArraySpec *spec, Error *error) {
    if (arguments->count != 1 || !words->shape)
        return error_refuse(error, "synth takes one file and a shape: volproc synth phantom.h5 "
                                   "--shape 256,256,256");
    output->file = arguments->word[0];
    output->format = format_of_output(FORMAT_HDF5);
    if (!dtype_parse(words->dtype, &spec->type))
        return error_refuse(error,
                            "--dtype takes uint8 to uint64, int8 to int64, or float16 to float64, "
                            "not '%s'",
                            words->dtype);
    return option_shape("shape", words->shape, &spec->shape, error) &&
           parse_compression(words->compression, &spec->storage, error) &&
           parse_chunks(words->chunks, spec, error);
}

static bool write_phantom(Context *context, const void *output_spec, Error *error) {
    const OutputSpec *spec = output_spec;
    bool promises_other =
        output_format_of_name(spec->file) != FORMAT_HDF5 || unwritten_format_of_name(spec->file);
    if (promises_other && context->ranks.all.rank == 0)
        warnings_add(&context->warnings, "synth writes HDF5, whatever the file's name; use volproc "
                                         "convert to get another format");
    if (!synth_write(context, *spec, error))
        return false;
    if (context->ranks.all.rank == 0)
        printf("%s: /data, %s %s\n", spec->file, shape_text(&spec->arrays->shape).text,
               dtype_name(spec->arrays->type));
    return true;
}

int command_synth(int argc, char **argv) {
    ArraySpec array = {.dataset = "/data"};
    OutputSpec spec = {.arrays = &array, .array_count = 1};
    SynthOptions words = {.dtype = "float32", .compression = "none"};
    const Option options[] = {
        {"shape", "Z,Y,X", "the lengths of the three axes", .text = &words.shape},
        {"dtype", "TYPE", "such as uint8 or uint16 (float32)", .text = &words.dtype},
        {"chunks", "Z,Y,X", "store in chunks (contiguous; about 1 MiB when compressing)",
         .text = &words.chunks},
        {"compression", "CODEC", "bitshuffle-lz4, or gzip or zstd at level 1 with shuffle (none)",
         .text = &words.compression},
        {"overwrite", NULL, "replace the file", .flag = &spec.overwrite}};
    const Syntax syntax = {USAGE, options, COUNT_OF(options)};

    Error usage = {0};
    Arguments arguments = {0};
    bool parsed =
        console_catch_signals(&usage) && options_parse(&syntax, argc, argv, &arguments, &usage);
    if (parsed && arguments.wants_help)
        return options_print_help(&syntax);
    if (parsed)
        (void)make_spec(&arguments, &words, &spec, &array, &usage);

    return launch(write_phantom, &spec, &(Console){0}, &usage);
}
