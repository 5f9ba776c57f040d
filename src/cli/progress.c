#include "src/cli/progress.h"

#include "core/clock.h"
#include "core/text.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

// FIGURES_COLUMNS is the width of all but the label: the bar, the percentage and the time left.
enum { BAR_CELLS = 20, FIGURES_COLUMNS = 50 };

static Text duration_text(double seconds) {
    long whole = lround(fmin(seconds, 1e9));
    Text duration;
    if (whole < 60)
        snprintf(duration.text, sizeof duration.text, "%ld s", whole);
    else if (whole < 3600)
        snprintf(duration.text, sizeof duration.text, "%ld min %02ld s", whole / 60, whole % 60);
    else
        snprintf(duration.text, sizeof duration.text, "%ld h %02ld min", whole / 3600,
                 whole / 60 % 60);
    return duration;
}

static Text progress_eta(const Progress *progress, double share_done, double elapsed) {
    double gained = share_done - progress->first_share;
    return gained > 0 ? duration_text(elapsed * (1 - share_done) / gained) : (Text){"unknown"};
}

// Opens the terminal that standard error leads to, or gives -1. Under mpirun a rank's standard
// error is a pipe, so the terminal to look for is that of mpirun, the rank's parent.
static int terminal_open(void) {
    if (isatty(STDERR_FILENO))
        return fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/fd/%d", (long)getppid(), STDERR_FILENO);
    struct stat own, launchers;
    if (!getenv("OMPI_COMM_WORLD_RANK") || fstat(STDERR_FILENO, &own) != 0 ||
        !S_ISFIFO(own.st_mode) || stat(path, &launchers) != 0 || !S_ISCHR(launchers.st_mode))
        return -1;
    int device = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (device < 0 || isatty(device))
        return device;
    (void)close(device);
    return -1;
}

// The seconds between updates. Lines in a log grow rarer, so that a day's run leaves fewer than two
// hundred.
static double progress_interval(const Progress *progress, double elapsed) {
    return progress->terminal >= 0 ? 0.2 : fmin(fmax(10, elapsed / 5), 600);
}

// A line that wraps cannot be drawn over, so the label is what gives way.
static int label_columns(int terminal) {
    struct winsize size = {0};
    int columns = ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    return columns > FIGURES_COLUMNS ? columns - FIGURES_COLUMNS : 0;
}

static void progress_draw_bar(const Progress *progress, double share_done, const char *eta) {
    char bar[BAR_CELLS + 1] = {0};
    memset(bar, '.', BAR_CELLS);
    memset(bar, '#', (size_t)(share_done * BAR_CELLS));
    (void)dprintf(progress->terminal, "\r%.*s [%s] %3d%% ETA %s\033[K",
                  label_columns(progress->terminal), progress->label, bar, (int)(100 * share_done),
                  eta);
}

Progress progress_begin(const char *label, double share_done) {
    double now = clock_seconds();
    return (Progress){
        .label = label, .began = now, .shown_at = now, .first_share = share_done, .terminal = -1};
}

void progress_update(Progress *progress, double share_done) {
    double now = clock_seconds(), elapsed = now - progress->began;
    if (elapsed < 1)
        return;
    if (!progress->knows_terminal)
        progress->terminal = terminal_open();
    progress->knows_terminal = true;
    if (now - progress->shown_at < progress_interval(progress, elapsed))
        return;
    progress->shown_at = now;
    share_done = fmin(fmax(share_done, 0), 1);
    Text eta = progress_eta(progress, share_done, elapsed);
    if (progress->terminal >= 0)
        progress_draw_bar(progress, share_done, eta.text);
    else
        fprintf(stderr, "volproc: %s: %d%% after %s, ETA %s\n", progress->label,
                (int)(100 * share_done), duration_text(elapsed).text, eta.text);
}

void progress_end(Progress *progress) {
    if (progress->terminal < 0)
        return;
    (void)dprintf(progress->terminal, "\r\033[K");
    (void)close(progress->terminal);
    progress->terminal = -1;
}
