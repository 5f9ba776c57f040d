// A slot takes one block at a time through a rank: it is read, uploaded, computed, downloaded and
// handed to the consumer. Each slot has its own buffers and its own queue on the back end, so the
// phases of different blocks overlap. In a pass that is in parts (src/plan/parts.h) a slot takes
// one part of a block, and only the last part has a result to hand on.
//
// The pipeline (pipeline.h) calls these functions on the main thread. They start work on the
// workers or the back end, and slot_poll() tells when it is over.
#pragma once

#include "src/execute/pass_run.h"
#include "src/plan/parts.h"

typedef enum {
    SLOT_FREE,
    SLOT_READING,
    SLOT_DECODING,  // On the device. See slot_decode.h.
    SLOT_COMPUTING, // This includes the upload and the download.
    SLOT_COMPUTED,  // The block is in host memory, and waits to be stored.
    SLOT_CHECKING,  // The device has encoded it, and the workers sample the result.
    SLOT_STORING    // The consumer is taking it in.
} SlotState;

typedef struct {
    int number;
    SlotState state;
    int64_t turn; // How many blocks or parts the rank had started before this one.
    Box block;
    Part part;
    Box *boxes;           // For each term, the box that this block or part needs of it.
    View *views;          // For each term, where the kernels find that box.
    DeviceBatch *batches; // For each term, the stored chunks that the device has yet to decode.
    // For each leaf, whether the kernels have its box without an upload. Either the last block left
    // it there, or the device has decoded it.
    bool is_kept[MAX_TERMS];
    TaskGroup group;            // The tasks that read or store the block.
    TaskGroup by_product_group; // Those that store its by-product.
    Losses losses;
    bool is_encoded;      // The device encodes the block, and its size has yet to be judged.
    EncodedBatch encoded; // What the device has made of it.
    SizeSamples samples;
    bool is_counted_on_device; // For a percentile search. See slot_count.h.
    uint64_t range;            // Marks the present state on a profiler's time line.
} Slot;

// Each of these three starts some work and puts the slot in the state of that name. It does so
// after a failure too, since some of the work may be in flight, and must still be polled to its
// end. slot_store() is collective if the consumer is. With SITE_GPU, slot_read() leaves to the
// device all the decoding that it can.
bool slot_read(Slot *slot, const PassRun *run, const Box *block, int64_t part, CodecSite site,
               Error *error);
bool slot_compute(Slot *slot, const PassRun *run, Error *error);
bool slot_store(Slot *slot, const PassRun *run, Error *error);

// Puts the slot in SLOT_STORING, and begins to store any by-product. The caller hands over the
// block.
bool slot_begin_storing(Slot *slot, const PassRun *run, Error *error);

// Downloads a block that stayed on the device to be encoded there. The slot is then SLOT_COMPUTING.
bool slot_download(Slot *slot, const PassRun *run, Error *error);

// False for a block that the cores have read, in a pass that only copies.
bool slot_uses_backend(const Slot *slot, const PassRun *run);

// Whether the work of the present state is over. Its time and bytes then go into the rank's record.
// Work that has failed is over too, and sets the error.
bool slot_poll(Slot *slot, const PassRun *run, Error *error);

// Queues work that sets every byte of the slot's buffers on the back end.
bool slot_fill(const Slot *slot, const PassRun *run, int byte, Error *error);

// Changes the state without starting any work. The work of the present state must be over.
void slot_enter(Slot *slot, const PassRun *run, SlotState state);
