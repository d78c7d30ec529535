#include "estimate.h"

#include "compress.h"
#include "paths.h"
#include "sample.h"
#include "summary.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

enum { INDEX_BYTES_PER_IMAGE = 200, BYTES_PER_POINT = 35, PIXELS_PER_COARSE_PIXEL = 64 };

/* What the pages of coarse pixels and the index of the tiles add to an image's own bytes, as
 * measured on photographs. Pages hold one pixel in 64 without loss, so beside JPEG blocks they go
 * by the number of samples, unless the image is nearly flat. */
static double bytes_on_top(const frame *view) {
    const double own = (double)view->stored_bytes;
    const double samples = (double)stored_pixels(view) * view->image.channels;
    return view->codec == RF_CODEC_JPEG ? fmin(0.01 * samples, 0.25 * own) : 0.03 * own;
}

static uint64_t expected_store_bytes(const dataset *set) {
    double bytes = BYTES_PER_POINT * (double)set->points.count;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state == FRAME_GOOD)
            bytes += (double)view->stored_bytes + bytes_on_top(view) + INDEX_BYTES_PER_IMAGE;
    }
    return (uint64_t)bytes;
}

/* Until it writes the pages, the writer keeps the coarse pixels of JPEG images in a temporary
 * file. */
static uint64_t temporary_bytes(const dataset *set) {
    uint64_t samples = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state == FRAME_GOOD && view->codec == RF_CODEC_JPEG)
            samples += stored_pixels(view) * (view->image.channels < 3 ? 1 : 3);
    }
    return samples / PIXELS_PER_COARSE_PIXEL;
}

/* Returns how many frames it compressed, or 0 if the dataset cannot be packed. */
static uint32_t compress_sample(dataset *set) {
    bool *chosen = choose_sample(set);
    compression sample = {.activity = "sampling", .chosen = chosen};
    const bool compressed = compress_frames(set, &sample);
    if (compressed)
        extrapolate_sample(set, chosen);
    free(chosen);
    return compressed ? sample.images : 0;
}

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
    uint64_t free_bytes;
    if (!find_free_bytes(set->options->output, &free_bytes))
        return false;
    const uint32_t sampled = compress_sample(set);
    if (sampled == 0)
        return false;

    totals sum = add_up(set);
    const uint64_t store_bytes = expected_store_bytes(set);
    dataset_note(set, "disk", "%s free", cli_format_bytes(free_bytes).text);
    printf("Checked the dataset, and estimated the size from %s; nothing was written\n",
           cli_format_quantity(sampled, "image").text);
    print_summary(set, &sum, store_bytes);
    const uint64_t needed_bytes = store_bytes + temporary_bytes(set);
    if (needed_bytes > free_bytes)
        cli_fail("the pack needs about %s and will not fit in %s; make room, or use --downscale",
                 cli_format_bytes(needed_bytes).text, cli_format_bytes(free_bytes).text);
    return needed_bytes <= free_bytes;
}
