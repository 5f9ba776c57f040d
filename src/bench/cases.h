// The jobs that `volproc bench` times, each on volumes of three axes.
#pragma once

#include "core/box.h"
#include "core/dtype.h"
#include "core/memory.h"

enum { RANK = 3, FIRST_AXIS = AXES - RANK, MAX_CASES = 64 };

typedef enum { MOVE_NONE, MOVE_FLIP, MOVE_ROT90, MOVE_TRANSPOSE } Move;
typedef enum { TURN_NONE, TURN_PLANE, TURN_OBLIQUE } Turn; // Oblique is about [1, 1, 1].

// A move, then a rotation, then the addition of a second volume. Each may be absent.
typedef struct {
    Move move;
    int axes[RANK];
    Turn turn;
    int plane[2], degrees, order;
    bool adds;
} Case;

typedef enum {
    ROWS_AS_GIVEN, // Pitched, as a job's buffers are.
    ROWS_ODD_PITCHED,
    ROWS_ODD_UNPADDED,
} Rows;

// Cases that share their inputs, and one copy as their yardstick.
typedef struct {
    DType type;
    Rows rows;
    Shape shape;
    Case cases[MAX_CASES];
    int count;
} Suite;

enum { SUITES = 5 };

void suite_make(Suite *suite, int number, const Shape *shape);

// Such as "flip 2 float32", for `what` = "flip 2".
Text suite_label(const Suite *suite, const char *what);
Text case_name(const Case *job);

// The job in TOML. It reads /data, and adds /other.
char *case_job(const Case *job, Arena *arena, Error *error);
