/* rayfeed-train: a hash-grid NeRF, as the worked example of the C API. Start at train.c. */
#include "cli.h"
#include "files.h"
#include "report.h"
#include "resident.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Settles the device and brings it up, before anything else takes host memory. */
static int start_device(settings *s, uint64_t *runtime_bytes) {
    uint64_t before = resident_bytes();
    rf_device_info info = RF_INIT(rf_device_info);
    if (cli_check(rf_device_query(s->stream.device, &info)) ||
        kernels_for(info.device)->start(info.device))
        return CLI_FAILED;
    cli_warn_of_fallback(s->stream.device);
    uint64_t after = resident_bytes();
    *runtime_bytes = info.device != RF_DEVICE_CPU && after > before ? after - before : 0;
    settings_complete(s, info.device);
    return CLI_OK;
}

/* A folder that cannot be used fails now, not at the end of training. */
static int make_renders_folder(const settings *s) {
    char inside[PATH_MAX];
    if (!s->renders)
        return CLI_OK;
    if (cli_join_path(inside, s->renders, ".") || cli_make_parents(inside))
        return CLI_FAILED;
    if (access(inside, W_OK) != 0)
        return cli_fail("%s: cannot write renders there: %s; name another folder", s->renders,
                        strerror(errno));
    return CLI_OK;
}

static int train_and_report(const settings *s, const scene *world, uint64_t runtime_bytes) {
    trainer t;
    score total;
    int status = trainer_open(&t, s, world) || train(&t) || evaluate(&t, &total) ||
                 report(&t, &total, runtime_bytes);
    trainer_close(&t);
    return status;
}

int main(int argc, char **argv) {
    settings s = settings_parse(argc, argv);
    scene world = {0};
    uint64_t runtime_bytes;
    int status = start_device(&s, &runtime_bytes) || scene_open(&world, &s) ||
                 make_renders_folder(&s) || train_and_report(&s, &world, runtime_bytes);
    scene_close(&world);
    return cli_finish(status);
}
