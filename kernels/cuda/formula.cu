// The `formula` path evaluates a user's formula that has too many ops, or too unusual ones, for the
// other paths. Each thread takes a small rectangle of voxels, its *fragment*, through all the ops.
// Partial results are put aside on numbered *shelves*. Those lie in shared memory, since registers
// cannot be chosen by a number that is only known at run time.
#include "kernels/cuda/fragment.cuh"
#include "kernels/formula.h"

// Where an op's argument comes from. Spreading a constant over a fragment would cost as much as a
// simple op does, so such ops have a second form, which takes the constant as it is.
enum ArgumentPlace : uint8_t { FROM_CONSTANT, FROM_SPREAD_CONSTANT, FROM_SHELF, FROM_OPERAND };

enum { NO_SHELF = MAX_SHELVES };

// Choosing an op costs more than a simple op does. So the moves to and from shelves that come
// before an op are made part of it.
struct FormulaOp {
    uint8_t put_by; // The shelf that first gets a copy of the running value, or NO_SHELF.
    uint8_t resume; // The shelf whose value then becomes the running one, or NO_SHELF.
    uint8_t code;
    ArgumentPlace from;
    uint8_t number; // Of the argument's shelf or operand.
    uint8_t shelf;
    bool lines_agree; // The result is the same on each of a fragment's lines.
    uint64_t value;
};

struct FormulaArguments {
    CellGrid grid;
    Tail tail; // Without the ops and the operands, for which it has too little room.
    CellView operand[MAX_OPERANDS];
    int op_count;
    FormulaOp op[MAX_OPS];
};

// A thread's fragment has this many vectors, whatever the size of a word.
enum { FRAGMENT_VECTORS = 4, SHELF_BYTES = THREADS * FRAGMENT_VECTORS * VECTOR_BYTES };

template <typename Word> constexpr int FORMULA_LINES = IS_WIDE<Word> ? 2 : 4;
template <typename Word> using FormulaFragment = Fragment<Word, QUAD, FORMULA_LINES<Word>>;

// Gives a value that the compiler knows nothing about, so that it can neither move work on it out
// of the loop over the ops nor merge it with another. Either would cost registers, or copies of the
// whole fragment before every op.
DEVICE_INLINE uint32_t opaque(uint32_t value) {
    asm volatile("" : "+r"(value));
    return value;
}

DEVICE_INLINE uint64_t opaque(uint64_t value) {
    asm volatile("" : "+l"(value));
    return value;
}

// Neighbouring threads have neighbouring vectors, which avoids bank conflicts. No thread reads
// another's, so there is nothing to wait for.
DEVICE_INLINE uint4 &shelf_vector(int shelf, int vector) {
    return shared_array<uint4>()[(shelf * FRAGMENT_VECTORS + vector) * THREADS + threadIdx.x];
}

template <typename Word, int N> DEVICE_INLINE void shelf_read(int shelf, Word (&word)[N]) {
    uint4 vector[FRAGMENT_VECTORS];
#pragma unroll
    for (int i = 0; i < FRAGMENT_VECTORS; i++)
        vector[i] = shelf_vector(shelf, i);
    memcpy(word, vector, sizeof word);
}

template <typename Word, int N> DEVICE_INLINE void shelf_write(int shelf, const Word (&word)[N]) {
    uint4 vector[FRAGMENT_VECTORS];
    memcpy(vector, word, sizeof word);
#pragma unroll
    for (int i = 0; i < FRAGMENT_VECTORS; i++)
        shelf_vector(shelf, i) = vector[i];
}

// Reads an operand that has only WIDTH by LINES different voxels in a fragment, and repeats them.
template <int WIDTH, int LINES, typename Word>
DEVICE_INLINE void operand_read_part(FormulaFragment<Word> &fragment, const CellView &view,
                                     char *at) {
    constexpr uint32_t FIRST_LINE = 0xf, LINE_STARTS = 0x1111;
    Fragment<Word, WIDTH, LINES> part;
    part.valid = LINES == 1   ? fragment.valid & FIRST_LINE
                 : WIDTH == 1 ? (1U << __popc(fragment.valid & LINE_STARTS)) - 1
                              : fragment.valid;
    fragment_load(part, view, at);
    words_decode(part.word, view.type);
#pragma unroll
    for (int i = 0; i < fragment.N; i++)
        fragment.word[i] = part.word[i / QUAD % LINES * WIDTH + i % WIDTH];
}

template <typename Word>
DEVICE_INLINE void operand_read(FormulaFragment<Word> &fragment, const CellView &view,
                                const Cell &cell) {
    char *at = cell_address(view, cell);
    if (view.stride[LINE] == 0)
        operand_read_part<QUAD, 1, Word>(fragment, view, at);
    else if (view.stride[LANE] == 0)
        operand_read_part<1, FORMULA_LINES<Word>, Word>(fragment, view, at);
    else
        operand_read_part<QUAD, FORMULA_LINES<Word>, Word>(fragment, view, at);
}

template <OpCode CODE>
DEVICE_INLINE uint32_t word_apply(uint32_t word, uint32_t argument, uint32_t shelved) {
    float shelf = real_of(shelved);
    return word_of(apply_any_op_f32(CODE, real_of(word), real_of(argument), &shelf));
}

template <OpCode CODE>
DEVICE_INLINE uint64_t word_apply(uint64_t word, uint64_t argument, uint64_t shelved) {
    double shelf = real_of(shelved);
    return word_of(apply_any_op_f64(CODE, real_of(word), real_of(argument), &shelf));
}

// Whether the op takes so long that it is worth computing one line for all, where they agree.
static constexpr __host__ __device__ bool op_is_costly(OpCode code) {
    return code == OP_DIVIDE || (code >= OP_DIVIDE_INTO && code <= OP_HYPOT) ||
           (code >= OP_SQRT && code <= OP_COS);
}

template <OpCode CODE, typename Word, int N, typename Argument>
DEVICE_INLINE void words_apply_formula(Word (&word)[N], const FormulaOp &op, Argument argument) {
    if constexpr (CODE == OP_LOAD) {
#pragma unroll
        for (int i = 0; i < N; i++)
            word[i] = opaque(argument(i));
        return;
    }
    Word shelved[N] = {};
    if constexpr (CODE == OP_SHELVE)
        shelf_write(op.shelf, word);
    if constexpr (CODE == OP_WHERE || CODE == OP_WHERE_NOT)
        shelf_read(op.shelf, shelved);
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        word[i] = word_apply<CODE>(word[i], argument(i), shelved[i]);
    if (!op_is_costly(CODE) || !op.lines_agree) {
#pragma unroll
        for (int i = QUAD; i < N; i++)
            word[i] = word_apply<CODE>(word[i], argument(i), shelved[i]);
    }
    // As an `else`, this would make the compiler copy these words before every op.
    if (op_is_costly(CODE) && opaque((uint32_t)op.lines_agree)) {
#pragma unroll
        for (int i = QUAD; i < N; i++)
            word[i] = word[i % QUAD];
    }
}

// Whether the op has the form FROM_CONSTANT. An op without an argument has no other.
static constexpr __host__ __device__ bool op_takes_constant(OpCode code) {
    return code != OP_DIVIDE && code != OP_MISSING && (code < OP_DIVIDE_INTO || code > OP_HYPOT);
}

// Every way through the switch changes the words. One that kept them would make the compiler copy
// them all before each op.
template <bool IS_CONSTANT, typename Word, int N, typename Argument>
DEVICE_INLINE void words_apply_op(Word (&word)[N], const FormulaOp &op, Argument argument) {
#define OP_CASE(name)                                                                              \
    case name:                                                                                     \
        if constexpr (IS_CONSTANT ? op_takes_constant(name) : OP_HAS_ARGUMENT(name))               \
            words_apply_formula<name>(word, op, argument);                                         \
        else                                                                                       \
            __builtin_unreachable();                                                               \
        return;
    switch (op.code) { EACH_BASIC_OP(OP_CASE) EACH_FORMULA_OP(OP_CASE) EACH_SHELF_OP(OP_CASE) }
#undef OP_CASE
    __builtin_unreachable();
}

DEVICE_INLINE uint32_t cell_number() {
    return blockIdx.x * THREADS + threadIdx.x;
}

template <typename Word>
DEVICE_INLINE void fragment_apply(FormulaFragment<Word> &fragment, const FormulaArguments &formula,
                                  const FormulaOp &op) {
    if (op.put_by != NO_SHELF)
        shelf_write(op.put_by, fragment.word);
    if (op.resume != NO_SHELF)
        shelf_read(op.resume, fragment.word);
    Word constant = (Word)op.value;
    if (op.from == FROM_CONSTANT)
        return words_apply_op<true>(fragment.word, op, [=](int) { return constant; });
    FormulaFragment<Word> argument;
    argument.valid = opaque(fragment.valid);
    if (op.from == FROM_SHELF)
        shelf_read(op.number, argument.word);
    else if (op.from == FROM_OPERAND)
        operand_read<Word>(argument, formula.operand[op.number],
                           grid_cell(formula.grid, opaque(cell_number())));
    else
        words_change(argument.word, [=](Word) { return constant; });
    words_apply_op<false>(fragment.word, op, [&](int i) { return argument.word[i]; });
}

// A thread beyond the last cell runs the ops too, on no voxels.
template <typename Word>
static __global__ void __launch_bounds__(THREADS, 4)
    formula_run(const __grid_constant__ FormulaArguments formula, Counters *counters) {
    const CellView &source = formula.tail.views[VIEW_SOURCE];
    const CellView &target = formula.tail.views[VIEW_TARGET];
    uint32_t number = cell_number();
    Cell cell = grid_cell(formula.grid, number);
    FormulaFragment<Word> fragment;
    fragment.set_extent(number < formula.grid.total ? cell.extent[LANE] : 0, cell.extent[LINE]);
    fragment_load(fragment, source, cell_address(source, cell));
    char *to = cell_address(target, cell);
    words_decode(fragment.word, source.type);
#pragma unroll 1
    for (int i = 0; i < formula.op_count; i++)
        fragment_apply<Word>(fragment, formula, formula.op[i]);
    LossCounts losses = {};
    words_encode(fragment.word, fragment.valid, formula.tail, losses);
    fragment_store(fragment, target, to);
    losses_report(losses, counters);
}

// How well an axis suits the fragments' lines. A transposed source's rows are best, since each
// sector then serves several voxels while it is in the cache. Next is an axis along which operands
// do not change, as a flat field and a mask do not from slice to slice.
static int line_merit(const Frame *frame, int axis) {
    const FrameAxis *line = &frame->axes[axis];
    int64_t distance = llabs(line->stride[VIEW_SOURCE]);
    if (distance == dtype_size(frame->type[VIEW_SOURCE]))
        return MAX_VIEWS;
    int merit = 0;
    for (int view = VIEW_OPERAND; view < frame->view_count && line->count >= QUAD; view++)
        merit += line->stride[view] == 0;
    return merit;
}

static void frame_choose_lines(Frame *frame) {
    for (int axis = LAYER; axis < AXES; axis++)
        if (line_merit(frame, axis) > line_merit(frame, LINE))
            frame_promote(frame, axis, LINE);
}

// Follows, through the ops, which values are the same on each of a fragment's lines.
static void ops_mark_agreement(FormulaArguments *formula) {
    bool agrees = false, shelf_agrees[MAX_SHELVES] = {};
    for (FormulaOp *op = formula->op; op < formula->op + formula->op_count; op++) {
        agrees |= op->code == OP_LOAD;
        if (op->from == FROM_SHELF)
            agrees &= shelf_agrees[op->number];
        else if (op->from == FROM_OPERAND)
            agrees &= formula->operand[op->number].stride[LINE] == 0;
        if (op->code == OP_SHELVE)
            shelf_agrees[op->shelf] = agrees;
        else if (op->code > OP_SHELVE)
            agrees &= shelf_agrees[op->shelf];
        op->lines_agree = agrees;
    }
}

// Makes each move to or from a shelf part of the op after it, where there is one.
static void ops_absorb_moves(FormulaArguments *formula) {
    const FormulaOp *last = &formula->op[formula->op_count - 1];
    formula->op_count = 0;
    for (const FormulaOp *op = formula->op; op <= last; op++) {
        uint8_t put_by = NO_SHELF, resume = NO_SHELF;
        if (op < last && op->code == OP_SHELVE)
            put_by = op++->shelf;
        if (op < last && op->code == OP_LOAD && op->from == FROM_SHELF)
            resume = op++->number;
        FormulaOp *made = &(formula->op[formula->op_count++] = *op);
        made->put_by = put_by;
        made->resume = resume;
    }
}

static FormulaOp formula_op_make(const Op *op, const Tail *tail) {
    FormulaOp made = {};
    made.code = (uint8_t)op->code;
    made.shelf = (uint8_t)op->shelf;
    made.value = tail_word(tail, op->value);
    if (op->operand == NO_OPERAND || !OP_HAS_ARGUMENT(op->code)) {
        made.from = op_takes_constant(op->code) ? FROM_CONSTANT : FROM_SPREAD_CONSTANT;
        return made;
    }
    made.from = op->operand < FIRST_SHELF ? FROM_OPERAND : FROM_SHELF;
    made.number = (uint8_t)(op->operand < FIRST_SHELF ? op->operand : op->operand - FIRST_SHELF);
    return made;
}

static bool formula_make_tail(Kernel kernel, Frame frame, FormulaArguments *formula) {
    kernel.recipe.op_count = kernel.recipe.operand_count = 0;
    frame.view_count = VIEW_OPERAND;
    return tail_make(&kernel, &frame, &formula->grid, &formula->tail);
}

template <typename Word>
static bool formula_prepare(const Kernel *kernel, const Frame *frame, Launch *launch) {
    const Recipe *recipe = &kernel->recipe;
    const int extent[CELL_AXES] = {QUAD, FORMULA_LINES<Word>, 1};
    FormulaArguments formula = {};
    if (!grid_make(frame, extent, &formula.grid) || !formula_make_tail(*kernel, *frame, &formula))
        return false;
    for (int i = 0; i < recipe->operand_count; i++) {
        formula.operand[i] = cell_view_make(frame, &formula.grid, VIEW_OPERAND + i);
        if (formula.operand[i].size > (int)sizeof(Word))
            return false;
    }
    int shared_bytes = 0;
    for (const Op *op = recipe->op; op < recipe->op + recipe->op_count; op++) {
        formula.op[formula.op_count++] = formula_op_make(op, &formula.tail);
        if (op->code == OP_SHELVE)
            shared_bytes = (int)max_i64(shared_bytes, (op->shelf + 1) * SHELF_BYTES);
    }
    ops_mark_agreement(&formula);
    ops_absorb_moves(&formula);
    return shared_bytes <= launch->shared_limit &&
           launch_set(launch, formula_run<Word>, formula, divide_up(formula.grid.total, THREADS),
                      shared_bytes);
}

bool launch_formula(const Kernel *kernel, Launch *launch) {
    Frame frame;
    if (tail_is_short(&kernel->recipe) || !frame_make_copy(kernel, &frame))
        return false;
    frame_choose_lines(&frame);
    return kernel_is_wide(kernel) ? formula_prepare<uint64_t>(kernel, &frame, launch)
                                  : formula_prepare<uint32_t>(kernel, &frame, launch);
}
