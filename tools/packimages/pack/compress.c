#include "compress.h"

#include "alloc.h"
#include "check/surprises.h"
#include "codec_choice.h"
#include "layers.h"
#include "pipeline.h"
#include "pixels.h"
#include "progress.h"
#include "status_line.h"

#include <stdlib.h>

static const uint64_t max_bytes_in_flight = UINT64_C(4) << 30;

/* Tiny images go to a thread in runs, since handing one over takes longer than packing it. */
enum { RUN_BYTES = 1 << 16, MAX_RUN_IMAGES = 128 };

typedef struct image_job {
    frame *view;
    rf_encoded_image *encoded; /* stays NULL after an error, or if the frame is rejected */
    bool reused;
    char *warning;
    char *error; /* not the frame's fault, so no case for --skip-bad */
} image_job;

typedef struct job_run {
    size_t first, count;
    uint64_t cost_bytes;
} job_run;

typedef struct compressor {
    const pack_options *options;
    compression *work;
    image_job *jobs;
    job_run *runs;
    size_t job_count, run_count;
    progress bar;
    size_t warnings;
} compressor;

static uint64_t source_pixels(const frame *view) {
    return (uint64_t)view->header.width * view->header.height;
}

static void add_job(compressor *self, frame *view) {
    const uint64_t bytes = loading_bytes(self->options, view);
    job_run *run = self->run_count ? &self->runs[self->run_count - 1] : NULL;
    if (!run || run->count == MAX_RUN_IMAGES || run->cost_bytes + bytes > RUN_BYTES) {
        run = &self->runs[self->run_count++];
        run->first = self->job_count;
    }
    run->count++;
    run->cost_bytes += bytes;
    self->jobs[self->job_count++].view = view;
}

static uint64_t run_cost_bytes(void *context, size_t index) {
    const compressor *self = context;
    return self->runs[index].cost_bytes;
}

static void encode_pixels(const compressor *self, image_job *job, frame_pixels *pixels) {
    if (load_color_and_depth(self->options, job->view, pixels) &&
        rf_image_encode(&job->view->image, &pixels->planes, &job->encoded) != RF_OK)
        pixels->error = copy_text(rf_last_error());
}

static void encode_jpeg(const compressor *self, image_job *job, frame_pixels *pixels) {
    if (!load_alpha_and_depth(self->options, job->view, pixels))
        return;
    const rf_status status = rf_image_encode_jpeg(
        &job->view->image, pixels->jpeg, pixels->jpeg_bytes, &pixels->planes, &job->encoded);
    const bool may_be_the_file = status == RF_ERROR_DAMAGED || status == RF_ERROR_ARGUMENT;
    /* Our own decoder tells whether --skip-bad applies, and in the words used for any image. */
    if (status != RF_OK && (!may_be_the_file || color_decodes(self->options, job->view, pixels)))
        pixels->error = copy_text(rf_last_error());
}

static void reuse_or_encode(const compressor *self, image_job *job, frame_pixels *pixels) {
    const rf_writer *writer = self->work->writer;
    if (writer &&
        rf_writer_reuse(writer, &job->view->image, pixels->planes.mask, &job->encoded) != RF_OK)
        pixels->error = copy_text(rf_last_error());
    else if (job->encoded)
        job->reused = true;
    else
        (pixels->jpeg ? encode_jpeg : encode_pixels)(self, job, pixels);
}

static void keep_outcome(image_job *job) {
    rf_encoded_info info = RF_INIT(rf_encoded_info);
    rf_encoded_image_get_info(job->encoded, &info);
    job->view->codec = info.codec;
    job->view->image.nonfinite_pixels = info.nonfinite_pixels;
    job->view->stored_bytes = rf_encoded_image_bytes(job->encoded);
    if (info.why_not_kept)
        job->view->why_not_kept = copy_text(info.why_not_kept);
    if (info.warning && !job->warning)
        job->warning = copy_text(info.warning);
}

static void compress_image(const compressor *self, image_job *job) {
    const pack_options *options = self->options;
    frame *view = job->view;
    frame_pixels pixels = {.planes = RF_INIT(rf_pixels)};
    if ((!is_passed_as_jpeg(options, view) || load_jpeg(options, view, &pixels)) &&
        source_tag(options, view, &pixels, &view->image.source_tag) &&
        load_mask(options, view, &pixels))
        reuse_or_encode(self, job, &pixels);
    if (job->encoded && !add_layers(options, self->work->writer, view, &pixels, job->encoded)) {
        rf_encoded_image_free(job->encoded);
        job->encoded = NULL;
    }
    job->warning = pixels.warning;
    job->error = pixels.error;
    pixels.warning = pixels.error = NULL;
    frame_pixels_free(&pixels);
    if (job->encoded)
        keep_outcome(job);
}

static void compress_run(void *context, size_t index) {
    const compressor *self = context;
    for (size_t i = 0; i < self->runs[index].count; i++)
        compress_image(self, &self->jobs[self->runs[index].first + i]);
}

static void free_job(image_job *job) {
    rf_encoded_image_free(job->encoded);
    free(job->warning);
    free(job->error);
    *job = (image_job){.view = job->view};
}

static void report_job(compressor *self, const image_job *job) {
    const frame *view = job->view;
    if (job->encoded && (!job->warning || self->warnings++ >= LISTED_PROBLEMS))
        return;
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
    if (work->writer && cli_check(rf_writer_append(work->writer, job->encoded)))
        return false;
    job->view->store_index = work->images++;
    work->reused_images += job->reused;
    return true;
}

static bool finish_job(compressor *self, image_job *job) {
    report_job(self, job);
    if (job->error || (job->encoded && !take_image(self, job)))
        return false;
    progress_advance(&self->bar, source_pixels(job->view));
    free_job(job);
    return true;
}

static bool finish_run(void *context, size_t index) {
    compressor *self = context;
    bool going = true;
    for (size_t i = 0; going && i < self->runs[index].count; i++)
        going = finish_job(self, &self->jobs[self->runs[index].first + i]);
    return going;
}

static uint64_t memory_budget_bytes(void) {
    rf_device_info host = RF_INIT(rf_device_info);
    if (rf_device_query(RF_DEVICE_CPU, &host) != RF_OK)
        return 0; /* one image at a time */
    uint64_t half = host.free_bytes / 2;
    return half < max_bytes_in_flight ? half : max_bytes_in_flight;
}

bool compress_frames(dataset *set, compression *work) {
    compressor self = {
        .options = set->options,
        .work = work,
        .jobs = allocate(set->frame_count, sizeof(image_job)),
        .runs = allocate(set->frame_count, sizeof(job_run)),
    };
    uint64_t pixels = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        if (set->frames[i].state == FRAME_GOOD && (!work->chosen || work->chosen[i])) {
            add_job(&self, &set->frames[i]);
            pixels += source_pixels(&set->frames[i]);
        }
    }
    const pipeline_jobs runs = {
        .count = self.run_count,
        .context = &self,
        .cost_bytes = run_cost_bytes,
        .produce = compress_run,
        .consume = finish_run,
    };
    self.bar = progress_start(work->activity, self.job_count, pixels);
    bool ran = pipeline_run(&runs, set->options->threads, memory_budget_bytes());
    status_clear();
    for (size_t i = 0; i < self.job_count; i++)
        free_job(&self.jobs[i]);
    free(self.jobs);
    free(self.runs);
    if (self.warnings > LISTED_PROBLEMS)
        cli_warn("and %zu more images like these", self.warnings - LISTED_PROBLEMS);
    if (!ran ||
        !enough_are_good(set->options, work->images, self.job_count - work->images, "decoded"))
        return false;
    warn_of_empty_companions(set);
    return true;
}
