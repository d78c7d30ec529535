#include "compress.h"

#include "alloc.h"
#include "pipeline.h"
#include "pixels.h"
#include "progress.h"

#include <stdlib.h>

static const uint64_t max_bytes_in_flight = UINT64_C(4) << 30;

typedef struct image_job {
    frame *view;
    rf_encoded_image *encoded; /* stays NULL after an error, or if the frame is rejected */
    bool reused;
    char *warning;
    char *error; /* not the frame's fault, so no case for --skip-bad */
} image_job;

typedef struct compressor {
    const pack_options *options;
    compression *work;
    image_job *jobs;
    progress bar;
} compressor;

static uint64_t source_pixels(const frame *view) {
    return (uint64_t)view->header.width * view->header.height;
}

static uint64_t job_cost_bytes(void *context, size_t index) {
    const compressor *self = context;
    return loading_bytes(self->options, self->jobs[index].view);
}

static rf_status reuse_or_encode(const compressor *self, image_job *job, frame_pixels *pixels) {
    const rf_image *image = &job->view->image;
    rf_status status = RF_OK;
    if (self->work->writer)
        status = rf_writer_reuse(self->work->writer, image, pixels->planes.mask, &job->encoded);
    job->reused = job->encoded != NULL;
    if (status == RF_OK && !job->reused && load_color_and_depth(self->options, job->view, pixels))
        status = rf_image_encode(image, &pixels->planes, &job->encoded);
    return status;
}

static void compress_image(void *context, size_t index) {
    const compressor *self = context;
    image_job *job = &self->jobs[index];
    frame_pixels pixels = {.planes = RF_INIT(rf_pixels)};
    if (source_tag(self->options, job->view, &job->view->image.source_tag) &&
        load_mask(self->options, job->view, &pixels) &&
        reuse_or_encode(self, job, &pixels) != RF_OK)
        pixels.error = copy_text(rf_last_error());
    job->warning = pixels.warning;
    job->error = pixels.error;
    pixels.warning = pixels.error = NULL;
    frame_pixels_free(&pixels);
}

static void free_job(image_job *job) {
    rf_encoded_image_free(job->encoded);
    free(job->warning);
    free(job->error);
    *job = (image_job){.view = job->view};
}

static void report_job(compressor *self, const image_job *job) {
    const frame *view = job->view;
    if (job->encoded && !job->warning)
        return;
    progress_clear(&self->bar);
    if (job->error)
        cli_fail("%s: %s", view->path, job->error);
    else if (job->encoded)
        cli_warn("%s: %s", view->path, job->warning);
    else if (self->options->skip_bad)
        cli_warn("skipped %s", view->problem);
    else
        cli_fail("%s", view->problem);
}

static bool take_image(compressor *self, const image_job *job) {
    compression *work = self->work;
    if (work->writer && rf_writer_append(work->writer, job->encoded) != RF_OK) {
        progress_clear(&self->bar);
        cli_fail("%s", rf_last_error());
        return false;
    }
    job->view->store_index = work->images++;
    work->reused_images += job->reused;
    work->pixels += (uint64_t)job->view->image.camera.width * job->view->image.camera.height;
    work->bytes += rf_encoded_image_bytes(job->encoded);
    return true;
}

static bool finish_job(void *context, size_t index) {
    compressor *self = context;
    image_job *job = &self->jobs[index];
    report_job(self, job);
    if (job->error || (job->encoded && !take_image(self, job)))
        return false;
    progress_advance(&self->bar, source_pixels(job->view));
    free_job(job);
    return true;
}

static uint64_t memory_budget_bytes(void) {
    rf_device_info host = RF_INIT(rf_device_info);
    if (rf_device_query(RF_DEVICE_CPU, &host) != RF_OK)
        return 0; /* one image at a time */
    uint64_t half = host.free_bytes / 2;
    return half < max_bytes_in_flight ? half : max_bytes_in_flight;
}

static bool enough_came_through(const pack_options *options, size_t good, size_t tried) {
    if (good == 0)
        cli_fail("%s has no usable images", options->dataset);
    else if (good < tried && !options->skip_bad)
        cli_fail(
            "%zu of %zu images cannot be decoded; mend them, or leave them out with --skip-bad",
            tried - good, tried);
    return good > 0 && (good == tried || options->skip_bad);
}

bool compress_frames(dataset *set, compression *work) {
    compressor self = {set->options, work, allocate(set->frame_count, sizeof(image_job)), {0}};
    pipeline_jobs jobs = {
        .context = &self,
        .cost_bytes = job_cost_bytes,
        .produce = compress_image,
        .consume = finish_job,
    };
    uint64_t pixels = 0;
    for (size_t i = 0, good = 0; i < set->frame_count; i++) {
        if (set->frames[i].state == FRAME_GOOD && good++ % work->every == 0) {
            self.jobs[jobs.count++].view = &set->frames[i];
            pixels += source_pixels(&set->frames[i]);
        }
    }
    self.bar = progress_start(work->activity, jobs.count, pixels);
    bool ran = pipeline_run(&jobs, set->options->threads, memory_budget_bytes());
    progress_clear(&self.bar);
    for (size_t i = 0; i < jobs.count; i++)
        free_job(&self.jobs[i]);
    free(self.jobs);
    return ran && enough_came_through(set->options, work->images, jobs.count);
}
