// Votes on the CPU, which pool threads run. Each bin's voxels are turned into keys once, and the
// keys are then swept as voxel_vote() sweeps the source.
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/tail.h"
#include "kernels/voxel.h"

enum { BRICK_SAMPLES = 1 << 18 };

// A bin's voxels in C order: where each lies, in bytes from the first, and its key.
typedef struct {
    int64_t count;
    int64_t offset[MAX_VOTERS];
    uint64_t key[MAX_VOTERS];
} Voters;

_Static_assert(sizeof(Voters) <= SAMPLE_BYTES, "a thread's memory holds the largest bin");

void vote_plan(const Kernel *kernel, Bricks *bricks) {
    int64_t results = min_i64(VALUE_BYTES / sizeof(uint64_t),
                              BRICK_SAMPLES / extent_voxels(kernel->recipe.reduce.factor));
    order_grow_tile(order_of(&kernel->source), &kernel->target.box, results, bricks->tile);
}

static void voters_list(const Kernel *kernel, Voters *voters) {
    const int64_t *factor = kernel->recipe.reduce.factor;
    voters->count = extent_voxels(factor);
    for (int64_t voter = 0; voter < voters->count; voter++) {
        int64_t rest = voter, offset = 0;
        for (int axis = LAST_AXIS; axis >= 0; rest /= factor[axis--])
            offset += rest % factor[axis] * kernel->source.stride[axis];
        voters->offset[voter] = offset;
    }
}

// One sweep. It has no branch that depends on a voxel, since noise would make those unpredictable.
// Keys below the floor wrap round, and so lie further from it than any other.
static Tally voters_tally_least(const Voters *voters, uint64_t floor) {
    uint64_t nearest = UINT64_MAX;
    for (int64_t i = 0; i < voters->count; i++)
        nearest = voters->key[i] - floor < nearest ? voters->key[i] - floor : nearest;
    Tally tally = {.key = floor + nearest};
    for (int64_t i = 0; i < voters->count; i++)
        tally.votes += voters->key[i] == tally.key;
    return tally;
}

// The voxel that wins in the bin which starts at `first`.
static const char *voters_elect(Voters *voters, DType type, const char *first) {
    uint64_t differences = 0;
    for (int64_t i = 0; i < voters->count; i++) {
        voters->key[i] = vote_key(type, first + voters->offset[i]);
        differences |= voters->key[i] ^ voters->key[0];
    }
    if (differences == 0) // As in most bins of a labelled volume.
        return first;
    Election election = {.uncounted = voters->count};
    while (election_is_open(&election)) {
        election.least = voters_tally_least(voters, election.floor);
        election_end_sweep(&election);
    }
    int64_t winner = 0;
    while (voters->key[winner] != election.winner.key)
        winner++;
    return first + voters->offset[winner];
}

// Computes the line of results that starts at `index` and runs along `axis`.
static void vote_line(const Kernel *kernel, Voters *voters, const View *values,
                      const int64_t index[AXES], int axis) {
    const View *source = &kernel->source;
    const int64_t *factor = kernel->recipe.reduce.factor;
    int64_t corner[AXES], step = factor[axis] * source->stride[axis];
    for (int i = 0; i < AXES; i++)
        corner[i] = index[i] * factor[i];
    const char *bin = view_at(source, corner);
    char *result = view_at(values, index);
    int size = dtype_size(source->type);
    for (int64_t i = 0; i < values->box.count[axis]; i++)
        bits_store(result + i * size, size,
                   bits_load(voters_elect(voters, source->type, bin + i * step), size));
}

void vote_run(Worker *worker, const Box *brick) {
    const Kernel *kernel = worker->kernel;
    Voters *voters = (Voters *)worker->memory->samples;
    AxisOrder order = order_of(&kernel->source);
    View values = order_lay_out(order, worker->memory->values, kernel->source.type, brick);
    voters_list(kernel, voters);
    int64_t index[AXES];
    index_copy(index, brick->start);
    do
        vote_line(kernel, voters, &values, index, order.axis[0]);
    while (index_advance_beside(index, brick, order.axis[0]));
    tail_run(worker, &values);
}
