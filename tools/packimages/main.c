/* packimages: read a dataset's cameras, check them against its images, then pack the pixels. */
#include "check/check.h"
#include "command_line.h"
#include "pack/estimate.h"
#include "pack/pack.h"
#include "parts.h"

#include <malloc.h>

/* Each image needs buffers much like the last one's. Giving them back to the system in between
 * would have it clear every page again. */
static void keep_freed_memory(void) {
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

int main(int argc, char **argv) {
    double started = cli_now();
    pack_options options;
    int status = parse_options(argc, argv, &options);
    if (status != CLI_OK)
        return status;

    keep_freed_memory();
    dataset set = {.options = &options, .scene = RF_INIT(rf_scene)};
    read_datasets(&set);
    bool done = check_dataset(&set) &&
                (options.dry_run ? estimate_dataset(&set) : pack_dataset(&set, started));
    dataset_free(&set);
    return cli_finish(done ? CLI_OK : CLI_FAILED);
}
