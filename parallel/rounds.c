#include "parallel/rounds.h"

#include "core/clock.h"

// Often enough that a stop seems prompt, and rarely enough that rounds cost nothing.
static const double ROUND_SECONDS = 0.02;

void rounds_join(Rounds *rounds, const RoundStatus *mine, bool urgent) {
    double now = clock_seconds();
    if (rounds->in_flight || (!urgent && now - rounds->joined_at < ROUND_SECONDS))
        return;
    rounds->sent = *mine;
    rounds->joined_at = now;
    rounds->in_flight = true;
    if (rounds->ranks->comm == MPI_COMM_NULL) {
        rounds->result = *mine;
        return;
    }
    ranks_check(rounds->ranks,
                MPI_Iallreduce(&rounds->sent, &rounds->result,
                               sizeof(RoundStatus) / sizeof(int64_t), MPI_INT64_T, MPI_MAX,
                               rounds->ranks->comm, &rounds->request),
                "joining a round");
}

bool rounds_poll(Rounds *rounds) {
    if (!rounds->in_flight)
        return false;
    int over = rounds->ranks->comm == MPI_COMM_NULL;
    if (!over)
        ranks_check(rounds->ranks, MPI_Test(&rounds->request, &over, MPI_STATUS_IGNORE),
                    "awaiting a round");
    rounds->in_flight = !over;
    if (over && rounds->result.stop)
        rounds->heard_stop = rounds->result.stop;
    return over;
}
