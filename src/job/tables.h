// Follows the references between the tables of a checked job, and fills in what one table inherits
// from another. The code that builds a graph reads the job through these functions. They are pure,
// and for any thread.
#pragma once

#include "core/dataset.h"
#include "src/job/token.h"
#include "src/job/tree.h"

// The list of steps of [input] or of a source. May be NULL.
const Value *tables_steps(const Value *root, const Value *table);

// The source that a step's `source` key names, or NULL.
const Value *tables_source(const Value *root, const Value *step);

// The one among `sources` that a token of a formula names, or NULL.
const Value *tables_source_named(const Value *sources, FormulaToken token);

// Goes through all sources that a step names, in its `source` key or in its formula. `number` is
// the last one's place among the job's sources, and starts as BEFORE_SOURCES. NULL is the end.
enum { BEFORE_SOURCES = -1 };
const Value *tables_next_source(const Value *root, const Value *step, int *number);

// The dataset of [input], of a source or of an arithmetic step, with the defaults filled in.
DatasetName tables_dataset_name(const Value *root, const Value *table);

// Whether the name is of several files, by a list or a pattern.
bool dataset_name_spans_files(const DatasetName *name);

typedef enum { OUTPUT_TYPE_UNSET, OUTPUT_TYPE_SAME, OUTPUT_TYPE_NAMED } OutputTypeChoice;

// Sets `type` only where it is named.
OutputTypeChoice tables_output_type(const Value *root, DType *type);

// The value that marks bad pixels in [input] or in a source, or NULL. A source that names no data
// of its own has the input's.
const Value *tables_missing(const Value *root, const Value *table);
