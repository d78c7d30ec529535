#include "progress.h"

#include "cli.h"
#include "status_line.h"

#include <math.h>

static const double seconds_between_draws = 0.1;

progress progress_start(const char *activity, size_t images, uint64_t work) {
    return (progress){
        .activity = activity,
        .images = images,
        .work = work,
        .started = cli_now(),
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
    status_show("%s: %zu of %zu images, %d%%, %ld:%02ld:%02ld left", bar->activity,
                bar->images_done, bar->images, (int)(100 * fraction), left / 3600, left / 60 % 60,
                left % 60);
}
