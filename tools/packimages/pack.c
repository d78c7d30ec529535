#include "pack.h"

#include "alloc.h"
#include "interrupt.h"
#include "pipeline.h"
#include "pixels.h"
#include "progress.h"

#include <stdlib.h>

static const uint64_t max_bytes_in_flight = UINT64_C(4) << 30;

typedef struct image_job {
    frame *view;
    rf_encoded_image *encoded;
    char *warning;
    char *error; /* not the image's fault, so no case for --skip-bad */
} image_job;

typedef struct packer {
    const pack_options *options;
    rf_writer *writer;
    image_job *jobs;
    uint32_t packed;
    progress bar;
} packer;

static uint64_t pixel_count(const frame *view) {
    return (uint64_t)view->header.width * view->header.height;
}

static uint64_t job_cost_bytes(void *context, size_t index) {
    const packer *pack = context;
    return loading_bytes(pack->options, pack->jobs[index].view);
}

static void encode_image(void *context, size_t index) {
    const packer *pack = context;
    image_job *job = &pack->jobs[index];
    frame_pixels pixels = {.planes = RF_INIT(rf_pixels)};
    if (load_mask(pack->options, job->view, &pixels) &&
        load_color_and_depth(pack->options, job->view, &pixels) &&
        rf_image_encode(&job->view->image, &pixels.planes, &job->encoded) != RF_OK)
        pixels.error = copy_text(rf_last_error());
    job->warning = pixels.warning;
    job->error = pixels.error;
    pixels.warning = pixels.error = NULL;
    frame_pixels_free(&pixels);
}

/* Prints what became of an image, if that is news. Returns whether the pack goes on. */
static bool report_job(packer *pack, const image_job *job) {
    const frame *view = job->view;
    if (job->encoded && !job->warning)
        return true;
    progress_clear(&pack->bar);
    if (job->warning) {
        cli_warn("%s: %s", view->path, job->warning);
        return true;
    }
    if (job->error) {
        cli_fail("%s: %s", view->path, job->error);
        return false;
    }
    if (pack->options->skip_bad)
        cli_warn("skipped %s", view->problem);
    else
        cli_fail("%s, or leave it out with --skip-bad", view->problem);
    return pack->options->skip_bad;
}

static bool append_image(void *context, size_t index) {
    packer *pack = context;
    image_job *job = &pack->jobs[index];
    if (!report_job(pack, job))
        return false;
    if (job->encoded) {
        if (rf_writer_append(pack->writer, job->encoded) != RF_OK) {
            progress_clear(&pack->bar);
            cli_fail("%s", rf_last_error());
            return false;
        }
        rf_encoded_image_free(job->encoded);
        job->encoded = NULL;
        job->view->store_index = pack->packed++;
    }
    progress_advance(&pack->bar, pixel_count(job->view));
    return true;
}

static uint64_t memory_budget_bytes(void) {
    rf_device_info host = RF_INIT(rf_device_info);
    if (rf_device_query(RF_DEVICE_CPU, &host) != RF_OK)
        return 0; /* one image at a time */
    uint64_t half = host.free_bytes / 2;
    return half < max_bytes_in_flight ? half : max_bytes_in_flight;
}

static bool write_images(dataset *set, packer *pack) {
    pipeline_jobs jobs = {
        .context = pack,
        .cost_bytes = job_cost_bytes,
        .produce = encode_image,
        .consume = append_image,
    };
    uint64_t pixels = 0;
    pack->jobs = allocate(set->frame_count, sizeof *pack->jobs);
    for (size_t i = 0; i < set->frame_count; i++) {
        if (set->frames[i].state == FRAME_GOOD) {
            pack->jobs[jobs.count++].view = &set->frames[i];
            pixels += pixel_count(&set->frames[i]);
        }
    }
    pack->bar = progress_start("packing", jobs.count, pixels);
    bool written = pipeline_run(&jobs, set->options->threads, memory_budget_bytes());
    progress_clear(&pack->bar);
    if (written && pack->packed == 0)
        cli_fail("%s has no usable images", set->options->dataset);

    for (size_t i = 0; i < jobs.count; i++) {
        rf_encoded_image_free(pack->jobs[i].encoded);
        free(pack->jobs[i].warning);
        free(pack->jobs[i].error);
    }
    free(pack->jobs);
    return written && pack->packed > 0;
}

/* Tracks go from frames to the images that made it into the store, each once. */
static rf_status write_points(const dataset *set, rf_writer *writer) {
    const point_cloud *cloud = &set->points;
    uint64_t *track_start = allocate(cloud->count + 1, sizeof *track_start);
    uint32_t *track_image = allocate(cloud->track_length, sizeof *track_image);
    uint64_t *points_passed = allocate(set->frame_count, sizeof *points_passed);
    uint64_t length = 0;
    for (uint64_t point = 0, sighting = 0; point < cloud->count; point++) {
        for (; sighting < cloud->track_end[point]; sighting++) {
            uint32_t index = cloud->track_frame[sighting];
            if (set->frames[index].state == FRAME_GOOD && points_passed[index] <= point)
                track_image[length++] = set->frames[index].store_index;
            points_passed[index] = point + 1;
        }
        track_start[point + 1] = length;
    }
    rf_points points = RF_INIT(rf_points);
    points.count = cloud->count;
    points.position = cloud->position[0];
    points.color = cloud->color[0];
    points.track_start = track_start;
    points.track_image = track_image;
    rf_status status = rf_writer_set_points(writer, &points);
    free(points_passed);
    free(track_image);
    free(track_start);
    return status;
}

static bool finish_store(const dataset *set, packer *pack) {
    progress_say(&pack->bar, "finishing the store");
    rf_status status = rf_writer_set_scene(pack->writer, &set->scene);
    if (status == RF_OK && set->points.count)
        status = write_points(set, pack->writer);
    if (status == RF_OK)
        status = rf_writer_finish(pack->writer);
    progress_clear(&pack->bar);
    return cli_check(status) == CLI_OK;
}

bool pack_dataset(dataset *set) {
    packer pack = {.options = set->options};
    rf_writer_options options = RF_INIT(rf_writer_options);
    options.threads = set->options->threads;
    bool packed =
        cli_check(interrupt_open_writer(set->options->output, &options, &pack.writer)) == CLI_OK &&
        write_images(set, &pack) && finish_store(set, &pack);
    interrupt_close_writer(pack.writer);
    return packed;
}
