// Uses libvolproc twice, each time with a step of its own: on an array, and from file to file.
//
//   cc rotate.c -o rotate $(pkg-config --cflags --libs volproc)
//   mpirun -np 4 ./rotate IN.h5 OUT.h5
#include <stdio.h>
#include <volproc.h>

// The step. volproc gives it a block at a time, which it changes in place.
static void negate(void *user, VolprocBlock *block) {
    (void)user;
    const VolprocArray *a = &block->array;
    if (a->type != VOLPROC_FLOAT32 || a->ndim != 3) {
        snprintf(block->message, VOLPROC_MESSAGE_SIZE, "it takes only 3 axes of float32");
        return;
    }
    for (int64_t z = 0; z < a->shape[0]; z++)
        for (int64_t y = 0; y < a->shape[1]; y++) {
            char *row = (char *)a->data + z * a->strides[0] + y * a->strides[1];
            for (int64_t x = 0; x < a->shape[2]; x++)
                *(float *)(row + x * a->strides[2]) *= -1;
        }
    block->is_done = true;
}

static VolprocStatus turn_array(VolprocSession *session) {
    float in[1][2][3] = {{{1, 2, 3}, {4, 5, 6}}}, out[3][2];
    VolprocApplication turn = {
        .steps = "step = [{op = 'rot90', axes = [1, 2]}, {op = 'function', call = 'negate'}]",
        .input = {in, VOLPROC_FLOAT32, 3, {1, 2, 3}, {sizeof in, sizeof in[0][0], sizeof(float)}}};
    VolprocStatus status = volproc_prepare(session, &turn); // This sets the output's shape.
    turn.output.data = out;
    if (status == VOLPROC_DONE)
        status = volproc_apply(session, &turn);
    for (int y = 0; status == VOLPROC_DONE && y < 3; y++)
        printf("%g %g\n", out[y][0], out[y][1]);
    return status;
}

static VolprocStatus rotate_file(VolprocSession *session, const char *input, const char *output) {
    char reads[4200], writes[4200];
    snprintf(reads, sizeof reads, "input.file=%s", input);
    snprintf(writes, sizeof writes, "output.file=%s", output);
    VolprocJob job = {
        .text = "step = [{op = 'rotate', angle = 30}, {op = 'function', call = 'negate'}]",
        .sets = (const char *[]){reads, writes},
        .set_count = 2};
    return volproc_run(session, &job);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("Usage: rotate IN OUT\n", stderr);
        return VOLPROC_REFUSED;
    }
    VolprocSession *session = volproc_open(NULL);
    if (!session)
        return VOLPROC_FAILED;
    VolprocStatus status =
        volproc_add_step(session, "negate", &(VolprocStep){.run = negate, .version = "1"});
    if (status == VOLPROC_DONE)
        status = turn_array(session);
    if (status == VOLPROC_DONE)
        status = rotate_file(session, argv[1], argv[2]);
    if (status != VOLPROC_DONE)
        fprintf(stderr, "rotate: %s\n", volproc_message(session));
    volproc_close(session);
    return (int)status;
}
