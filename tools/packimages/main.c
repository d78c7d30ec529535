/* packimages: read a dataset's cameras, check them against its images, then pack the pixels. */
#include "check.h"
#include "formats/format.h"
#include "pack.h"
#include "summary.h"

int main(int argc, char **argv) {
    double started = cli_now();
    pack_options options;
    int status = parse_options(argc, argv, &options);
    if (status != CLI_OK)
        return status;

    dataset set = {.options = &options, .scene = RF_INIT(rf_scene)};
    read_dataset(&set);
    bool packed = check_dataset(&set) && pack_dataset(&set);
    if (packed)
        print_summary(&set, cli_now() - started);
    dataset_free(&set);
    return cli_finish(packed ? CLI_OK : CLI_FAILED);
}
