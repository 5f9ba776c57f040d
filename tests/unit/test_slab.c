#include "src/plan/slab.h"
#include "tests/unit/kernel_dice.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const int64_t ONE_VOXEL[AXES] = {1, 1, 1, 1, 1, 1};

static void random_block(Dice *dice, const Box *whole, int64_t block[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        block[axis] = dice_range(dice, 1, whole->count[axis]);
}

static Pass random_pass(Dice *dice) {
    Pass pass = {0};
    int rank = dice_range(dice, 1, AXES);
    for (int axis = 0; axis < AXES; axis++)
        pass.whole.count[axis] =
            axis < AXES - rank ? 1 : dice_range(dice, 1, 1 + 60 / (rank * rank) + 2);
    random_block(dice, &pass.whole, pass.block);
    pass.block_count = box_tile_count(&pass.whole, pass.block);
    return pass;
}

static void mark(const View *marks, const Box *box) {
    for (int64_t i = 0; i < box_voxels(box); i++)
        ++*view_at(marks, box_tile(box, ONE_VOXEL, i).start);
}

static int64_t count_marked_blocks(const Pass *pass, const View *marks) {
    int64_t marked = 0;
    for (int64_t number = 0; number < pass->block_count; number++) {
        Box block = box_tile(&pass->whole, pass->block, number);
        bool is_marked = true;
        for (int64_t i = 0; i < box_voxels(&block); i++)
            is_marked = is_marked && *view_at(marks, box_tile(&block, ONE_VOXEL, i).start);
        marked += is_marked;
    }
    return marked;
}

// Returns the voxels of all its boxes, none of which may cross a block's border.
static int64_t mark_slab(const Pass *pass, Slab *slab, const View *marks) {
    for (int64_t voxels = 0;;) {
        Box box;
        assert_true(slab_next(slab, &box, &(Error){0}));
        if (box_voxels(&box) == 0)
            return voxels;
        Box blocks = box_round_out(&box, pass->block);
        assert_memory_equal(blocks.count, pass->block, sizeof pass->block);
        mark(marks, &box);
        voxels += box_voxels(&box);
    }
}

static void check_deal(Dice *dice) {
    Pass pass = random_pass(dice);
    int64_t left = box_voxels(&pass.whole), earlier[AXES], done_count = 0;
    View marks = view_dense(calloc((size_t)left, 1), DTYPE_U8, &pass.whole);
    Box *done = calloc((size_t)left, sizeof *done);
    assert_true(marks.data && done);
    random_block(dice, &pass.whole, earlier);
    double share = DICE_PICK(dice, double, 0, 0.2, 0.5, 0.9, 1);
    for (int64_t i = box_tile_count(&pass.whole, earlier) - 1; i >= 0; i--) {
        if (!dice_chance(dice, share))
            continue;
        done[done_count] = box_tile(&pass.whole, earlier, i);
        mark(&marks, &done[done_count]);
        left -= box_voxels(&done[done_count++]);
    }
    int64_t resumed = count_marked_blocks(&pass, &marks);
    for (int rank = 0, ranks = dice_range(dice, 1, 9); rank < ranks; rank++) {
        Slab *slab = slab_deal(&pass, done, done_count, rank, ranks, &(Error){0});
        resumed -= slab_blocks_resumed(slab);
        assert_true(llabs(mark_slab(&pass, slab, &marks) - left / ranks) <=
                    extent_voxels(pass.block));
        slab_free(slab);
    }
    assert_int_equal(resumed, 0);
    for (int64_t i = 0; i < box_voxels(&pass.whole); i++)
        assert_int_equal(marks.data[i], 1);
    free(marks.data);
    free(done);
}

static void slabs_share_each_unfinished_voxel_once_and_evenly(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        Dice dice = dice_seeded(seed);
        check_deal(&dice);
    }
}

static void a_slab_of_a_vast_pass_holds_nothing_for_each_block(void **state) {
    (void)state;
    const int64_t side = 1 << 20;
    Pass pass = {.whole.count = {1, 1, 1, side, side, side},
                 .block = {1, 1, 1, 1, 1, side},
                 .block_count = side * side};
    Slab *slab = slab_deal(&pass, NULL, 0, 3072, 4096, &(Error){0});
    Box first;
    assert_true(slab && slab_next(slab, &first, &(Error){0}));
    assert_int_equal(first.start[3], side / 4 * 3);
    assert_int_equal(first.start[4], 0);
    assert_true(slab_imbalance(&pass, 4096) == 1);
    slab_free(slab);

    Box done = pass.whole;
    done.count[3] = side - 1;
    slab = slab_deal(&pass, &done, 1, 0, 4096, &(Error){0});
    assert_true(slab && slab_next(slab, &first, &(Error){0}));
    assert_int_equal(first.start[3], side - 1);
    assert_int_equal(slab_blocks_resumed(slab), side * (side - 1));
    slab_free(slab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slabs_share_each_unfinished_voxel_once_and_evenly),
        cmocka_unit_test(a_slab_of_a_vast_pass_holds_nothing_for_each_block)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
