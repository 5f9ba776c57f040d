// Copies and takes on the CPU, which pool threads run. Reading the source is all that they do, so
// their samples go straight to the tail.
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/samples.h"

// A brick is up to SIDE voxels long on the source's fastest axis, so that a transpose reads long
// runs too, and then grows in the order of the target.
void copy_plan(const Kernel *kernel, Bricks *bricks) {
    enum { BRICK_VOXELS = 256 << 10, TAKE_VOXELS = 32 << 10, SIDE = 256 };
    Box box = kernel->target.box;
    AxisOrder order = order_of(&kernel->target);
    bool takes = kernel->recipe.primitive == PRIMITIVE_TAKE;
    // samples.c reads a take's table along its axis only, so a brick must be one voxel thick along
    // any other axis on which the table varies.
    for (int axis = 0; takes && axis < AXES; axis++)
        if (axis != kernel->recipe.take_axis && kernel->indices.stride[axis] != 0)
            box.count[axis] = 1;
    int source_axis = order_of(&kernel->source).axis[0];
    bricks->tile[source_axis] = min_i64(box.count[source_axis], SIDE);
    // A take along the rows has short runs, and each of them crosses every row of the brick. A
    // smaller brick stays in the cache from one run to the next.
    bool takes_columns = takes && (kernel->recipe.take_axis == order.axis[0] ||
                                   kernel->recipe.take_axis == source_axis);
    order_grow_tile(order, &box, takes_columns ? TAKE_VOXELS : BRICK_VOXELS, bricks->tile);
}

void copy_run(Worker *worker, const Box *brick) {
    samples_to_tail(worker, brick);
}
