/* packimages: read a dataset's cameras, check them against its images, then pack the pixels. */
#include "check.h"
#include "estimate.h"
#include "formats/format.h"
#include "pack.h"

int main(int argc, char **argv) {
    double started = cli_now();
    pack_options options;
    int status = parse_options(argc, argv, &options);
    if (status != CLI_OK)
        return status;

    dataset set = {.options = &options, .scene = RF_INIT(rf_scene)};
    read_dataset(&set);
    bool done = check_dataset(&set) &&
                (options.dry_run ? estimate_dataset(&set) : pack_dataset(&set, started));
    dataset_free(&set);
    return cli_finish(done ? CLI_OK : CLI_FAILED);
}
