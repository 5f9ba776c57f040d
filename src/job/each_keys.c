#include "src/job/each_keys.h"

#include "core/pattern.h"
#include "src/job/output_name.h"

static bool check_input(const Value *input, Error *error) {
    const Value *file = table_find(input, "file"), *join = table_find(input, "join");
    if (!table_find(input, "dataset"))
        return value_refuse(table_find(input, "each"), error,
                            "'each' needs a pattern or a list in 'dataset'; add one, like dataset "
                            "= \"/exchange/data*\"");
    if (join && list_count(file) == 1 && !pattern_has_wildcards(list_at(file, 0)->text))
        return value_refuse(join, error,
                            "with 'each', 'join' joins each dataset across several files, but "
                            "'file' names one; remove 'join' or 'each'");
    return true;
}

static bool check_output(const Value *output, Error *error) {
    const Value *dataset = table_find(output, "dataset"), *format = table_find(output, "format");
    OutputFormat chosen = output_name_format(output);
    if (chosen != FORMAT_HDF5 && chosen != FORMAT_ZARR)
        return value_refuse(format ? format : table_find(output, "file"), error,
                            "input.each needs an output that holds several datasets, and this one "
                            "is %s; write HDF5 or plain Zarr, or use 'join' to make them one",
                            format_traits(chosen)->title);
    return !dataset || value_refuse(dataset, error,
                                    "with input.each, every dataset keeps its own path; remove "
                                    "output.dataset");
}

bool each_keys_check(const Value *root, Error *error) {
    const Value *input = table_find(root, "input"), *dataset = table_find(input, "dataset");
    if (table_integer(input, "each", false))
        return check_input(input, error) && check_output(table_find(root, "output"), error);
    return !dataset || dataset->kind != VALUE_LIST ||
           value_refuse(dataset, error,
                        "a list of datasets needs each = true, which runs the steps on each of "
                        "them; add that key, or name one dataset");
}
