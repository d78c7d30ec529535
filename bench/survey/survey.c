#include "survey.h"

#include "alloc.h"
#include "cli.h"
#include "flight.h"
#include "interrupt.h"
#include "jpeg_file.h"
#include "layers.h"
#include "paths.h"
#include "pipeline.h"
#include "progress.h"
#include "render.h"
#include "status_line.h"

#include <stdlib.h>
#include <string.h>

static const uint64_t MAX_BYTES_IN_FLIGHT = UINT64_C(1) << 30;

typedef struct rendered_view {
    rf_encoded_image *encoded;
    char *error;
    extent seen;
    size_t file_bytes;
} rendered_view;

typedef struct survey {
    const char *path;
    uint32_t threads;
    uint32_t jpeg_quality; /* 0 for lossless views */
    bool with_layers;
    uint32_t feature_channels;
    flight plan;
    terrain *land;
    rf_writer *writer;
    rendered_view **views; /* NULL but for those in flight */
    extent seen;
    uint64_t file_bytes; /* of the JPEG files */
    progress bar;
} survey;

static uint32_t view_count(const survey *job) {
    return job->plan.train_views + job->plan.test_views;
}

static uint64_t view_pixels(const flight *plan) {
    return (uint64_t)plan->width * plan->height;
}

/* The pixels, and as much again for the encoder; for a JPEG, also its coefficients and file. */
static uint64_t view_cost_bytes(void *context, size_t index) {
    const survey *job = context;
    (void)index;
    return (job->jpeg_quality ? 12 : 6) * view_pixels(&job->plan) +
           2 * feature_layer_bytes(job->plan.width, job->plan.height, job->feature_channels);
}

static rf_status encode_view(const survey *job, const rf_image *image, const rf_pixels *pixels,
                             rendered_view *view) {
    if (!job->jpeg_quality)
        return rf_image_encode(image, pixels, &view->encoded);
    const jpeg_file file =
        jpeg_file_from_rgb(pixels->color, job->plan.width, job->plan.height, job->jpeg_quality);
    const rf_status status =
        rf_image_encode_jpeg(image, file.data, file.bytes, NULL, &view->encoded);
    view->file_bytes = file.bytes;
    free(file.data);
    return status;
}

static rf_status add_layers(const survey *job, const rf_camera *camera, size_t index,
                            rf_encoded_image *encoded) {
    const rf_status status =
        job->with_layers ? add_ground_layers(encoded, job->land, camera) : RF_OK;
    return status == RF_OK && job->feature_channels
               ? add_feature_layer(encoded, camera, job->feature_channels, job->plan.seed + index)
               : status;
}

static void render_and_encode(void *context, size_t index) {
    survey *job = context;
    rf_image image = RF_INIT(rf_image);
    image.camera = flight_camera(&job->plan, job->land, (uint32_t)index);
    image.split = flight_split(&job->plan, (uint32_t)index);
    image.channels = 3;
    image.bits = 8;
    cli_label name;
    snprintf(name.text, sizeof name.text, "%s/%07zu.%s", cli_split_name(image.split), index,
             job->jpeg_quality ? "jpg" : "png");
    image.name = name.text;

    rf_pixels pixels = RF_INIT(rf_pixels);
    pixels.color = allocate(view_pixels(&job->plan), image.channels);
    rendered_view *view = job->views[index] = allocate(1, sizeof *view);
    view->seen = render_view(job->land, &image.camera, pixels.color);
    if (encode_view(job, &image, &pixels, view) != RF_OK ||
        add_layers(job, &image.camera, index, view->encoded) != RF_OK)
        view->error = copy_text(rf_last_error());
    free(pixels.color);
}

static void release_view(survey *job, size_t index) {
    rendered_view *view = job->views[index];
    if (!view)
        return;
    rf_encoded_image_free(view->encoded);
    free(view->error);
    free(view);
    job->views[index] = NULL;
}

static bool append_view(void *context, size_t index) {
    survey *job = context;
    const rendered_view *view = job->views[index];
    if (view->error || rf_writer_append(job->writer, view->encoded) != RF_OK) {
        cli_fail("%s", view->error ? view->error : rf_last_error());
        return false;
    }
    job->seen = extent_join(job->seen, view->seen);
    job->file_bytes += view->file_bytes;
    release_view(job, index);
    progress_advance(&job->bar, 1);
    return true;
}

static int write_views(survey *job) {
    const pipeline_jobs views = {
        .count = view_count(job),
        .context = job,
        .cost_bytes = view_cost_bytes,
        .produce = render_and_encode,
        .consume = append_view,
    };
    job->land = terrain_make(job->plan.seed, flight_pixel_metres(&job->plan));
    job->views = allocate(views.count, sizeof(rendered_view *));
    job->bar = progress_start("rendering", views.count, views.count);
    bool written = pipeline_run(&views, job->threads, MAX_BYTES_IN_FLIGHT);
    for (size_t i = 0; i < views.count; i++)
        release_view(job, i);
    free(job->views);
    free(job->land);
    return written ? CLI_OK : CLI_FAILED;
}

static int finish_store(const survey *job) {
    const rf_scene scene = {
        .size = sizeof scene,
        .has_bounds = 1,
        .bounds_min = {job->seen.min.x, job->seen.min.y, job->seen.min.z},
        .bounds_max = {job->seen.max.x, job->seen.max.y, job->seen.max.z},
        .source = "survey",
    };
    status_show("finishing the store");
    rf_status status = rf_writer_set_scene(job->writer, &scene);
    if (status == RF_OK)
        status = rf_writer_finish(job->writer);
    status_clear();
    return cli_check(status);
}

static int write_survey(survey *job) {
    rf_writer_options options = RF_INIT(rf_writer_options);
    options.threads = job->threads;
    bool failed = cli_check(interrupt_open_writer(job->path, &options, &job->writer)) ||
                  write_views(job) || finish_store(job);
    interrupt_close_writer(job->writer);
    return failed ? CLI_FAILED : CLI_OK;
}

static void print_summary(const survey *job, double seconds) {
    vec3 size = subtract(job->seen.max, job->seen.min);
    cli_print_text(stdout, job->path);
    printf(": %s and %s of %ux%u, over %.0f x %.0f x %.0f m, in %.1f s\n",
           cli_format_quantity(job->plan.train_views, "training view").text,
           cli_format_quantity(job->plan.test_views, "test view").text, job->plan.width,
           job->plan.height, size.x, size.y, size.z, seconds);
    const double pixels = (double)view_pixels(&job->plan) * view_count(job);
    if (job->jpeg_quality)
        printf("Its JPEG files take %.3f bytes a pixel, and the store %.3f\n",
               (double)job->file_bytes / pixels, (double)file_bytes(job->path) / pixels);
}

static const char *parse_quality(const char *text, void *target) {
    const uint32_t *quality = target;
    return cli_parse_positive(text, target) || *quality > 100 ? "a number from 1 to 100" : NULL;
}

static const char *parse_image_size(const char *text, void *target) {
    static const char EXPECTED[] = "a width and a height, such as 1920x1080";
    flight *plan = target;
    char copy[32];
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return EXPECTED;
    char *height = copy;
    const char *width = strsep(&height, "x");
    if (!height || cli_parse_positive(width, &plan->width) ||
        cli_parse_positive(height, &plan->height))
        return EXPECTED;
    if (plan->width > RF_MAX_IMAGE_SIDE || plan->height > RF_MAX_IMAGE_SIDE ||
        view_pixels(plan) > RF_MAX_IMAGE_PIXELS)
        return "at most 65535 pixels a side and 2^30 in all";
    return NULL;
}

int survey_command(int argc, char **argv) {
    survey job = {
        .threads = rf_cpu_count(),
        .plan = {.train_views = 4000, .test_views = 16, .width = 1920, .height = 1080},
        .seen = EXTENT_EMPTY,
    };
    const cli_option options[] = {
        {"output", 'o', "STORE", cli_parse_text, &job.path, "the store to write"},
        {"views", 0, "N", cli_parse_positive, &job.plan.train_views,
         "training views (default 4000)"},
        {"size", 0, "WxH", parse_image_size, &job.plan,
         "the size of each view (default 1920x1080)"},
        {"test-views", 0, "N", cli_parse_u32, &job.plan.test_views,
         "further views, for testing (default 16)"},
        {"jpeg", 0, "QUALITY", parse_quality, &job.jpeg_quality,
         "as if the views had been 4:2:0 JPEG files of this quality, from 1 to 100"},
        {"layers", 0, NULL, cli_parse_flag, &job.with_layers,
         "add the ground's normals and kinds of cover, as the layers normal and label"},
        {"features", 0, "N", cli_parse_positive, &job.feature_channels,
         "add the layer feature, with N channels of f16 at up to 480x360"},
        {"seed", 0, "N", cli_parse_u64, &job.plan.seed,
         "the seed of terrain and cameras (default 0)"},
        {"threads", 0, "N", cli_parse_positive, &job.threads,
         "threads to use (default: all cores)"},
    };
    const cli_command command = {
        .name = "rayfeed-bench survey",
        .usage = "-o STORE [--views N] [--size WxH] [options]",
        .summary = "Renders an aerial survey of hilly country into a store, which takes about one\n"
                   "byte a pixel without --jpeg. The country grows with the number of views.",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    cli_parse(&command, argc, argv);
    if (!job.path)
        return cli_usage_error("-o STORE is missing");
    if ((uint64_t)job.plan.train_views + job.plan.test_views > RF_MAX_IMAGES)
        return cli_usage_error("--views and --test-views must add up to at most %d", RF_MAX_IMAGES);
    if (job.jpeg_quality &&
        (job.plan.width > JPEG_FILE_MAX_SIDE || job.plan.height > JPEG_FILE_MAX_SIDE))
        return cli_usage_error("with --jpeg, --size is at most %d a side", JPEG_FILE_MAX_SIDE);

    if (job.feature_channels > RF_MAX_LAYER_CHANNELS)
        return cli_usage_error("--features is at most %d", RF_MAX_LAYER_CHANNELS);

    double started = cli_now();
    if (write_survey(&job))
        return CLI_FAILED;
    print_summary(&job, cli_now() - started);
    return CLI_OK;
}
