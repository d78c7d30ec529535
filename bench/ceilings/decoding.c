/* A view stream that fills no arrays does nothing but upload tiles and decode them. */
#include "ceilings/ceilings.h"

#include "alloc.h"
#include "store_access.h"

#include <math.h>
#include <stdlib.h>

/* Small enough to stay in the page cache, so that the disk plays no part. */
static const uint64_t MAX_SAMPLE_BYTES = 64 << 20;

/* JPEG images from all over the store. Returns how many. */
static uint32_t choose_images(const rf_store *store, uint32_t *images) {
    const rf_store_info info = store_info(store);
    const uint64_t every = 1 + info.file_bytes / MAX_SAMPLE_BYTES;
    uint32_t count = 0;
    for (uint32_t i = 0, seen = 0; i < info.image_count; i++)
        if (store_image(store, i).codec == RF_CODEC_JPEG && seen++ % every == 0)
            images[count++] = i;
    return count;
}

typedef struct view_run {
    rf_stream *stream;
    void *word; /* on the device: copying it waits for the queued kernels */
    uint64_t pixels;
} view_run;

/* Takes at least `views`, and goes on until the deadline. */
static rf_status take_views(view_run *run, uint32_t views, double deadline) {
    const rf_batch no_arrays = RF_INIT(rf_batch);
    rf_status status = RF_OK;
    run->pixels = 0;
    for (uint64_t taken = 0; status == RF_OK && (taken < views || cli_now() < deadline); taken++) {
        rf_view_info view = RF_INIT(rf_view_info);
        status = rf_stream_peek_view(run->stream, &view);
        if (status == RF_OK)
            status = rf_stream_next_view(run->stream, &no_arrays, NULL);
        run->pixels += (uint64_t)view.rect.width * view.rect.height;
    }
    uint32_t word;
    return status != RF_OK
               ? status
               : rf_device_copy(rf_stream_device(run->stream), &word, run->word, sizeof word, NULL);
}

static int time_views(rf_store *store, const rf_stream_options *options, double seconds,
                      double *rate) {
    view_run run = {0};
    bool failed = cli_check(rf_device_alloc(options->device, sizeof(uint32_t), &run.word)) ||
                  cli_check(rf_stream_open_views(store, options, NULL, &run.stream)) ||
                  cli_check(take_views(&run, options->image_count, 0)); /* fills the page cache */
    const double start = cli_now();
    failed = failed || cli_check(take_views(&run, 1, start + seconds));
    *rate = (double)run.pixels / (cli_now() - start);
    rf_stream_close(run.stream);
    rf_device_free(options->device, run.word);
    return failed ? CLI_FAILED : CLI_OK;
}

int measure_decoding(store_file file, rf_device device, uint32_t threads, double seconds,
                     double *rate) {
    rf_store *store = NULL;
    if (cli_check(rf_store_open(file.path, &store)))
        return CLI_FAILED;
    uint32_t *images = allocate(store_info(store).image_count, sizeof *images);
    rf_stream_options options = RF_INIT(rf_stream_options);
    options.device = device;
    options.threads = threads;
    options.buffered = 1;
    options.images = images;
    options.image_count = choose_images(store, images);
    *rate = NAN;
    const int status = options.image_count ? time_views(store, &options, seconds, rate) : CLI_OK;
    free(images);
    rf_store_close(store);
    return status;
}
