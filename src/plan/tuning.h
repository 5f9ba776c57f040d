// The planner's model of a machine, and the limits on its own work. Only the ratios between the
// rates matter. They steer block shapes and the use of scratch files, and never change a voxel.
#pragma once

// Bytes a second on one core. These scale with a rank's threads.
#define READ_RATE 2e9
#define DECODE_RATE 0.3e9
#define ENCODE_RATE 0.15e9
#define BITSHUFFLE_ENCODE_RATE 1.3e9
#define PERCENTILE_RATE 1e9 // Counting digits for percentiles.
#define CPU_COPY_RATE 2e9

// How often the time to encode doubles for each level above 1.
#define GZIP_DOUBLINGS_A_LEVEL 0.45
#define ZSTD_DOUBLINGS_A_LEVEL 0.3

// Taps a second on one core.
#define CPU_TAP_RATE 2e9

// Bytes a second for a whole rank.
#define WRITE_RATE 6e9
#define SCRATCH_RATE 6e9 // On top of the write: allocating, syncing and removing.
#define TRANSFER_RATE 40e9
#define ALLOCATE_RATE 12e9
#define DEVICE_COPY_RATE 2000e9
#define DEVICE_ENCODE_RATE 40e9

// Taps a second on a device.
#define DEVICE_TAP_RATE 1000e9

// Decoded bytes a second for each kind of stream: on one core, for one chunk on a device, and for a
// device that has chunks enough. These choose between the two (decoding.h). The last is kept near
// what the cores can fetch, since larger blocks that decode faster still would gain nothing.
#define PLAIN_DECODE_RATES 2e9, 20e9, 40e9
#define GZIP_DECODE_RATES 0.5e9, 0.5e9, 30e9
#define LZ4_DECODE_RATES 1.5e9, 0.7e9, 40e9
#define BITSHUFFLE_DECODE_RATES 1e9, 15e9, 60e9

// About how many slots are being decoded at once, if the device is what limits a pass.
#define DECODING_SLOTS 3.0

// The limits on a part of a long reduction that the device decodes. Smaller ones leave it idle, and
// larger ones take longer to pin than they save.
#define LEAST_BATCH_BYTES (32.0 * (1 << 20))
#define MOST_BATCH_BYTES (128.0 * (1 << 20))

// A leaf that the cores decode in less time is left to them. They decode while CUDA starts anyway.
#define DEVICE_DECODE_LEAST_SECONDS 0.2

// The cores take blocks beside the device only if they have this share of its rate. Slower ones
// would hold a slot for longer than the device takes over all the others.
#define CORES_LEAST_SHARE 0.25

// When the user has chosen the device, a block shape that leaves it no room costs this much more.
#define DEFIANCE_FACTOR 10.0

// The room for a leaf's chunks and for their stored bytes, over the most that was found in
// DECODING_SAMPLES blocks.
#define CHUNK_COUNT_ROOM 2.0
#define STORED_BYTES_ROOM 1.25
enum { DECODING_SAMPLES = 8 };

// Seconds on one core.
#define READ_RUN_SECONDS 2e-6

// Seconds for a whole rank.
#define WRITE_RUN_SECONDS 1e-6
#define STRIP_SECONDS 3e-6
#define CHUNK_SECONDS 8e-6
#define TILE_SECONDS 20e-6 // To open a mosaic's tile for a block, and to look up its chunks too.
#define DECODED_TILE_SECONDS 200e-6
#define TERM_SECONDS 10e-6
#define BLOCK_SECONDS 200e-6
#define SCRATCH_PASS_SECONDS 25e-3
#define DEVICE_BATCH_SECONDS 100e-6      // To launch an encoder's kernels, and for them to drain.
#define DEVICE_CODER_START_SECONDS 20e-3 // To load those kernels and allocate their memory.

// About how many samples of the device's chunks a rank's cores encode again, and the least size of
// one. src/execute/size_guard.c gives the reasons.
#define SIZE_SAMPLES 80
#define LEAST_SIZE_SAMPLE_BYTES (128.0 * (1 << 10))

// The share of its time that a rank loses to waiting, with 1, 2, 3... slots.
#define STALL_SHARES                                                                               \
    { 0.6, 0.2, 0.1, 0.04, 0.02, 0.01 }

// The blocks' worth of time lost while the pipeline fills and drains.
#define FILL_BLOCKS 0.3

// Each doubling of a block's largest host buffer past a limit adds a share to its cost. The limit
// is low for a short job, in which pinning the buffers is much of the time. It rises for a long
// job, so that a rank has about LARGE_BLOCKS_A_RANK blocks and its journal stays short.
#define LARGE_BLOCK_BYTES (16.0 * (1 << 20))
#define LARGE_BLOCK_MOST_BYTES (64.0 * (1 << 20))
#define LARGE_BLOCKS_A_RANK 512
#define LARGE_BLOCK_SHARE 0.04

// A box that is this many times the slanted region that is needed is read in strips, of at least
// this many bytes each.
#define STRIP_LEAST_EXCESS 1.25
#define STRIP_LEAST_BYTES (16.0 * (1 << 10))
enum { MOST_STRIPS = 1024, MOST_STRIPS_AN_AXIS = 32 };

// A scratch copy of a thinly used node fills the disk with voxels that are never read again. It is
// charged as much as reading and decoding it this many times, penalty included. That is more than
// any ordinary budget makes a slice decode again, so the copy is a last resort.
#define THIN_COPY_DECODES 32.0

// A stop waits for the blocks in flight, and a kill loses them. Each doubling of their time past
// this adds a share to the cost.
#define AT_RISK_SECONDS 1.0
#define AT_RISK_SHARE 0.2

// A block in parts may take longer, since a stop does not wait for it and a shorter one needs more
// scratch. Past this, the same share is added for the square of the number of doublings.
#define AT_RISK_IN_PARTS_SECONDS 30.0

// Parts are made shorter until this many fit the budgets, so that reading never has to pause.
enum { AMPLE_SLOTS = 3 };

// Room on disk is scarce too. Data that is about to be reduced may take as much scratch as one
// result for each rank, or this many bytes. Past that, the cost of storing it rises by a share for
// the square of the number of doublings, so that a few results' worth hardly matter and thousands
// are avoided. Totals are charged less than frames, since they let more ranks share the work.
#define UNREDUCED_BYTES (64.0 * (1 << 20))
#define UNREDUCED_TOTALS_SHARE 0.02
#define UNREDUCED_FRAMES_SHARE 0.5
enum { UNREDUCED_NODES = 16 }; // How far ahead to look for reductions.

// A wave gives each rank at least this many blocks, since all ranks wait for each other at its end.
// It also fills UNREDUCED_BYTES, or a host budget that is smaller.
enum { WAVE_BLOCKS = 2 };

// What a voxel of a mosaic's canvas costs with no tile under it, if each tile adds 1. The first is
// for a pass that decodes or compresses, in which zeros take next to no time.
#define CODED_CANVAS_WORK 0.1
#define PLAIN_CANVAS_WORK 0.5

// On one rank, a pass whose buffers are no larger is one block, with no search.
#define SMALL_PASS_BYTES (8 << 20)

// A plan that reads its input more often than this is made again with each penalty in turn, until
// one does not. The penalties are in seconds for each byte read.
#define AMPLIFICATION_LIMIT 3.0
#define READ_PENALTIES                                                                             \
    { 2e-9, 100e-9 }

// The planner counts its own work in visits (see cost.h) and never looks at a clock, so that every
// rank makes the same plan. These limits keep the largest job to about a second, and an ordinary
// job reaches none of them. Once the first is reached, no further penalty is tried either.
enum {
    THOROUGH_VISITS = 5000000, // For thorough searches of what to store.
    QUICK_VISITS = 4000000,    // For the quick search that replaces one that did not finish.
    POLISH_VISITS = 1500000,   // For improving the block shapes that a quick search left.
    FINAL_VISITS = 1000000,    // For stating what the passes of a plan read.
};

// The most blocks visited to price a shape, and to state what the chosen shape reads. A large job
// gets fewer, down to the least.
enum { SEARCH_SAMPLES = 24, FINAL_SAMPLES = 2048, LEAST_SAMPLES = 2 };

// Parts visited in each block, the first and the last among them.
enum { PART_SAMPLES = 4 };

// Strips visited for each sampled block. A pass with fewer blocks visits more of each one's strips.
enum { STRIP_SAMPLES = 16 };
