// Builds a pass's tree of terms (see pass.h), and follows a block backwards through it to what each
// term must hold. The planner uses this to size buffers and to price blocks. A slot uses it on the
// main thread, to find the boxes and kernels of the block that it runs.
#pragma once

#include "src/plan/pass.h"
#include "src/steps/primitives/primitive.h"

// What every part of the planner works from.
typedef struct {
    const Graph *graph;
    const Resources *resources;
    const void **measurements; // By node: what its PrimitiveKind has measured, if anything.
    bool *stored;              // By node: whether it goes through a scratch file.
    double read_penalty;       // Seconds added for each byte read, to favour plans that read less.
} Planner;

// Sets the planner's measurements, in the arena. Extents cannot be bounded without them.
bool planner_measure(Planner *planner, Arena *arena, Error *error);

// Fills the pass's terms, which must have room for MAX_TERMS. False if that is too few.
bool pass_expand(const Planner *planner, Pass *pass, int root);

// The term that reads this one, and as which of its inputs. The pass's last term has no user.
int term_user(const Pass *pass, int term, int *input);

// Sets each term's extent from the pass's block shape and the length of its parts.
void pass_bound_extents(const Planner *planner, Pass *pass);

// Walks backwards from a block, or a piece of one, to each term's box for all its parts together.
// A term with an empty box is not needed.
void pass_walk(const Graph *graph, const Pass *pass, const Box *block, Precision precision,
               Box *boxes);

// Walks in the same way from the boxes of the terms `from` down to `to`, which must be known, to
// the boxes of the terms that they read.
void pass_walk_terms(const Graph *graph, const Pass *pass, int from, int to, Precision precision,
                     Box *boxes);

// The kernel of a stage's term, given a view of each term at its box.
Kernel pass_kernel(const Graph *graph, const Pass *pass, int term, const View *views);

// How many indices of the chain's source lie behind one index of a term in the chain.
int64_t chain_span(const Graph *graph, const Pass *pass, const Chain *chain, int term);

// Block lengths that are multiples of these tend to cut no input chunk. See src/steps/grain.h.
void pass_grain(const Planner *planner, const Pass *pass, int64_t grain[AXES]);

// The same for lengths along one axis of a stage's source, as its primitive sees that.
int64_t term_source_grain(const Planner *planner, const Pass *pass, int term, int axis);

// The dataset that a term reads, or NULL: for a stage, a table or a scratch file.
const DatasetInfo *term_dataset(const Planner *planner, const Pass *pass, int term);

// The shape of the chunks that a term reads, in its node's indices. It is all 1 if there are none.
void term_chunk(const Planner *planner, const Pass *pass, int term, int64_t chunk[AXES]);

// The decoded size of all the datasets that the graph's stages read.
double graph_input_bytes(const Graph *graph);
