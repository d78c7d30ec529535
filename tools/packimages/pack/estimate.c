#include "estimate.h"

#include "compress.h"
#include "paths.h"
#include "summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

enum { SAMPLED_IMAGES = 12, INDEX_BYTES_PER_IMAGE = 200, BYTES_PER_POINT = 35 };

/* The second copy of the coarse levels, which compress badly, and the index of the tiles. */
static const double share_on_top = 0.03;

static bool find_free_bytes(const char *output, uint64_t *bytes) {
    char *folder = path_folder(output ? output : "store");
    struct statvfs disk;
    /* An output that exists may be a link to another disk. */
    bool found = (output && statvfs(output, &disk) == 0) || statvfs(folder, &disk) == 0;
    if (found)
        *bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    else
        cli_fail("%s: %s; make the folder for the store", folder, strerror(errno));
    free(folder);
    return found;
}

bool estimate_dataset(dataset *set) {
    size_t good = dataset_count(set, FRAME_GOOD);
    compression sample = {.activity = "sampling",
                          .every = (good + SAMPLED_IMAGES - 1) / SAMPLED_IMAGES};
    uint64_t free_bytes;
    if (!find_free_bytes(set->options->output, &free_bytes) || !compress_frames(set, &sample))
        return false;

    totals sum = add_up(set);
    double pixel_bytes = (double)sample.bytes / (double)sample.pixels * (1 + share_on_top);
    uint64_t store_bytes = (uint64_t)(pixel_bytes * (double)sum.pixels) +
                           INDEX_BYTES_PER_IMAGE * sum.images + BYTES_PER_POINT * set->points.count;
    dataset_note(set, "disk", "%s free", cli_format_bytes(free_bytes).text);
    printf("Checked the dataset, and estimated the size from %s; nothing was written\n",
           cli_format_quantity(sample.images, "image").text);
    print_summary(set, &sum, store_bytes);
    if (store_bytes > free_bytes)
        cli_fail("a store of about %s will not fit in %s; make room, or use --downscale",
                 cli_format_bytes(store_bytes).text, cli_format_bytes(free_bytes).text);
    return store_bytes <= free_bytes;
}
