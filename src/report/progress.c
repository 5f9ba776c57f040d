#include "src/report/progress.h"

#include "core/clock.h"
#include "core/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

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

// Lines in a log grow rarer, so that a day's run leaves a few hundred.
static double progress_interval(const Progress *progress, double elapsed) {
    if (progress->on_terminal)
        return progress->bar_is_drawn ? 0.2 : 1;
    return fmin(fmax(10, elapsed / 5), 600);
}

// A line that wraps cannot be drawn over, so the label is what gives way.
static int label_columns(void) {
    struct winsize size = {0};
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    return columns > FIGURES_COLUMNS ? columns - FIGURES_COLUMNS : 0;
}

static void progress_draw_bar(Progress *progress, double share_done, const char *eta) {
    char bar[BAR_CELLS + 1] = {0};
    memset(bar, '.', BAR_CELLS);
    memset(bar, '#', (size_t)(share_done * BAR_CELLS));
    fprintf(stderr, "\r%.*s [%s] %3d%% ETA %s\033[K", label_columns(), progress->label, bar,
            (int)(100 * share_done), eta);
    progress->bar_is_drawn = true;
}

Progress progress_begin(const char *label, double share_done) {
    double now = clock_seconds();
    return (Progress){.label = label,
                      .began = now,
                      .shown_at = now,
                      .first_share = share_done,
                      .on_terminal = isatty(STDERR_FILENO)};
}

void progress_update(Progress *progress, double share_done) {
    double now = clock_seconds(), elapsed = now - progress->began;
    if (now - progress->shown_at < progress_interval(progress, elapsed))
        return;
    progress->shown_at = now;
    share_done = fmin(fmax(share_done, 0), 1);
    Text eta = progress_eta(progress, share_done, elapsed);
    if (progress->on_terminal)
        progress_draw_bar(progress, share_done, eta.text);
    else
        fprintf(stderr, "volproc: %s: %d%% after %s, ETA %s\n", progress->label,
                (int)(100 * share_done), duration_text(elapsed).text, eta.text);
}

void progress_end(Progress *progress) {
    if (progress->bar_is_drawn)
        fputs("\r\033[K", stderr);
    progress->bar_is_drawn = false;
}
