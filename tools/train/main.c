/* rayfeed-train: a hash-grid NeRF, as the worked example of the C API. Start at train.c. */
#include "cli.h"
#include "files.h"
#include "report.h"

/* Settles the device and brings it up, before anything else takes host memory. */
static int start_device(settings *s, uint64_t *runtime_bytes) {
    uint64_t before = resident_bytes();
    rf_device_info info = RF_INIT(rf_device_info);
    if (cli_check(rf_device_query(s->stream.device, &info)) ||
        kernels_for(info.device)->start(info.device))
        return CLI_FAILED;
    uint64_t after = resident_bytes();
    *runtime_bytes = info.device != RF_DEVICE_CPU && after > before ? after - before : 0;
    settings_complete(s, info.device);
    return CLI_OK;
}

/* A folder that cannot be made should not wait for the end of training to say so. */
static int make_renders_folder(const settings *s) {
    char path[PATH_MAX];
    return s->renders && (cli_join_path(path, s->renders, "0.png") || cli_make_parents(path));
}

static int train_and_report(const settings *s, const scene *world, uint64_t runtime_bytes) {
    trainer t;
    double psnr;
    int status = trainer_open(&t, s, world) || train(&t) || evaluate(&t, &psnr) ||
                 report(&t, psnr, runtime_bytes);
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
