// One block on its way through a rank: read, upload, kernels, download, and into a sink. In a pass
// that is in parts (src/plan/parts.h) a slot carries one part, and only a block's last is stored.
#pragma once

#include "io/array/reader.h"
#include "src/execute/consumer.h"
#include "src/execute/context.h"
#include "src/plan/parts.h"

// What the slots of a pass share.
typedef struct {
    Context *context;
    Demand demand;
    Reader *const *reader_of_node; // For each node that is a leaf, other than a table.
    BlockConsumer consumer;
} Route;

typedef enum { SLOT_FREE, SLOT_READING, SLOT_COMPUTING, SLOT_COMPUTED, SLOT_STORING } SlotState;

typedef struct {
    int number;
    SlotState state;
    int64_t turn; // How many blocks or parts the rank had started before this one.
    Box block;
    Part part;
    Box *boxes; // For each term.
    View *views;
    bool is_kept[MAX_TERMS]; // A leaf that the slot's previous block left at the same box.
    TaskGroup group;
    Losses losses;
    uint64_t range; // On the profiler's time line.
} Slot;

// Each moves the slot to its next state, after a failure too, since work may be in flight.
bool slot_read(Slot *slot, const Route *route, const Box *block, int64_t part, Error *error);
bool slot_compute(Slot *slot, const Route *route, Error *error);
bool slot_store(Slot *slot, const Route *route, Error *error);

// Whether the present state's work is over. If so it is accounted, and a failure sets the error.
bool slot_poll(Slot *slot, const Route *route, Error *error);

// Sets every byte of the slot's back end buffers.
bool slot_fill(const Slot *slot, const Route *route, int byte, Error *error);

// Only once slot_poll() has held.
void slot_enter(Slot *slot, const Route *route, SlotState state);
