#include "progress.h"

#include "cli.h"
#include <math.h>
#include <unistd.h>

static const double seconds_between_draws = 0.1;

progress progress_start(const char *activity, size_t images, uint64_t work) {
    return (progress){
        .activity = activity,
        .images = images,
        .work = work,
        .started = cli_now(),
        .on_terminal = isatty(STDERR_FILENO),
    };
}

void progress_advance(progress *bar, uint64_t work) {
    bar->images_done++;
    bar->work_done += work;
    double now = cli_now();
    if (now < bar->next_draw)
        return;
    bar->next_draw = now + seconds_between_draws;

    double fraction = (double)bar->work_done / (double)bar->work;
    long left = lround(ceil((now - bar->started) * (1 - fraction) / fraction));
    char line[128];
    snprintf(line, sizeof line, "%s: %zu of %zu images, %d%%, %ld:%02ld:%02ld left", bar->activity,
             bar->images_done, bar->images, (int)(100 * fraction), left / 3600, left / 60 % 60,
             left % 60);
    progress_say(bar, line);
}

void progress_say(progress *bar, const char *text) {
    if (bar->on_terminal)
        fprintf(stderr, "\r%s\033[K", text);
    bar->drawn = bar->on_terminal;
}

void progress_clear(progress *bar) {
    if (bar->drawn)
        fputs("\r\033[K", stderr);
    bar->drawn = false;
}
