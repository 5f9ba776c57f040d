#include "src/execute/ranking.h"

#include <stdlib.h>
#include <string.h>

// A note is the selection. Within a sweep, the histogram and the boxes follow.
enum {
    HISTOGRAM_BYTES = HISTOGRAM_BINS * sizeof(int64_t),
    BOXES_AT = sizeof(Selection) + HISTOGRAM_BYTES
};

static bool start_count(void *context, const View *block, TaskGroup *group, Error *error) {
    Ranking *ranking = context;
    return selection_count(&ranking->selection, block, ranking->histogram, ranking->pool, group,
                           error);
}

static bool record_count(void *context, const Box *box, const Losses *losses, Error *error) {
    (void)losses, (void)error; // The message keeps a failure for the next save.
    message_add(&((Ranking *)context)->boxes, box, sizeof *box);
    return true;
}

static void forget_counts(Ranking *ranking) {
    memset(ranking->histogram, 0, HISTOGRAM_BYTES);
    ranking->boxes.size = 0;
}

static void pack_note(Ranking *ranking, Message *note) {
    Message *boxes = &ranking->boxes;
    boxes->size = boxes_coalesce((void *)boxes->data, boxes->size / sizeof(Box)) * sizeof(Box);
    message_add(note, &ranking->selection, sizeof ranking->selection);
    if (boxes->size == 0)
        return;
    message_add(note, ranking->histogram, HISTOGRAM_BYTES);
    message_add(note, boxes->data, boxes->size);
}

static bool save_counts(void *context, Error *error) {
    Ranking *ranking = context;
    const Ranks *ranks = ranking->ranks;
    if (!message_gather(&ranking->boxes, ranks, error))
        return false;
    mpi_check(MPI_Reduce(ranks->rank == 0 ? MPI_IN_PLACE : ranking->histogram,
                         ranks->rank == 0 ? ranking->histogram : NULL, HISTOGRAM_BINS, MPI_INT64_T,
                         MPI_SUM, 0, ranks->comm),
              "summing histograms");
    Message note = {0};
    if (ranks->rank == 0)
        pack_note(ranking, &note);
    else
        forget_counts(ranking);
    bool ok = message_agree(&note, ranks, error) &&
              writer_save_note(ranking->output, ranking->note, note.data, note.size, error);
    message_free(&note);
    return ok;
}

Sink ranking_sink(Ranking *ranking) {
    return (Sink){.context = ranking,
                  .phase = PHASE_KERNEL,
                  .start = start_count,
                  .record = record_count,
                  .save = save_counts};
}

static void unpack_note(Ranking *ranking, size_t size) {
    memcpy(&ranking->selection, ranking->loaded, sizeof ranking->selection);
    if (size <= BOXES_AT)
        return;
    ranking->resumed = (Resumed){.boxes = (const void *)(ranking->loaded + BOXES_AT),
                                 .count = (int64_t)((size - BOXES_AT) / sizeof(Box))};
    if (ranking->ranks->rank != 0)
        return;
    memcpy(ranking->histogram, ranking->loaded + sizeof(Selection), HISTOGRAM_BYTES);
    message_add(&ranking->boxes, ranking->resumed.boxes, size - BOXES_AT);
}

bool ranking_open(Ranking *ranking, Error *error) {
    size_t size = 0;
    if (!writer_note_size(ranking->output, ranking->note, &size, error))
        return false;
    ranking->histogram = memory_new(HISTOGRAM_BINS, sizeof(int64_t), error);
    ranking->loaded = memory_new(size + sizeof(Selection), 1, error);
    bool found = false;
    if (!ranks_agree(ranking->ranks, ranking->histogram && ranking->loaded, error) ||
        !writer_load_note(ranking->output, ranking->note, ranking->loaded, size, &found, error))
        return false;
    if (found)
        unpack_note(ranking, size);
    return true;
}

bool ranking_end_sweep(Ranking *ranking, DType type, const double percent[2], Error *error) {
    mpi_check(MPI_Allreduce(MPI_IN_PLACE, ranking->histogram, HISTOGRAM_BINS, MPI_INT64_T, MPI_SUM,
                            ranking->ranks->comm),
              "summing histograms");
    selection_narrow(&ranking->selection, type, percent, ranking->histogram);
    forget_counts(ranking);
    ranking->resumed = (Resumed){0};
    return writer_save_note(ranking->output, ranking->note, &ranking->selection,
                            sizeof ranking->selection, error);
}

void ranking_close(Ranking *ranking) {
    free(ranking->histogram);
    free(ranking->loaded);
    message_free(&ranking->boxes);
}
