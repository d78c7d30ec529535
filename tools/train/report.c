#include "report.h"

#include "cli.h"
#include "json_output.h"
#include "resident.h"

typedef struct results {
    score test;
    double psnr; /* NaN if no view was scored */
    rf_device_info device;
    rf_grid_info grid;
    uint64_t pixel_bytes; /* on the device: the stream's ring, or the whole pool */
    double wait_seconds;
    uint64_t peak_host_bytes, own_host_bytes;
} results;

static const char *scene_name(const scene *world) {
    return world->unbounded ? "unbounded" : "bounded";
}

static double occupied_share(const results *r) {
    return (double)r->grid.occupied_cells / (double)r->grid.cell_count;
}

static double scored_share(const results *r) {
    return r->test.views ? (double)r->test.scored_pixels / (double)r->test.usable_pixels : NAN;
}

/* The usable ones, and so the rays of an epoch. */
static uint64_t training_pixels(const scene *world) {
    uint64_t pixels = 0;
    for (uint32_t i = 0; i < world->train_count; i++) {
        rf_image image = RF_INIT(rf_image);
        rf_store_get_image(world->store, world->train_images[i], &image);
        pixels += image.usable_pixels;
    }
    return pixels;
}

static void print_json(const trainer *t, const results *r) {
    const settings *s = t->settings;
    json_object *json = cli_json_object();
    cli_json_set_number(json, "psnr", r->psnr);
    cli_json_set_count(json, "test_views", r->test.views);
    cli_json_set_number(json, "test_pixel_share", scored_share(r));
    cli_json_set_text(json, "order", t->stream ? "stream" : "uniform");
    cli_json_set_count(json, "seed", s->stream.seed);
    cli_json_set_text(json, "device", cli_format_device(t->device).text);
    cli_json_set_text(json, "device_name", r->device.name);
    cli_json_set_text(json, "scene", scene_name(t->world));
    cli_json_set(json, "bounds_min", cli_json_numbers(t->world->bounds[0], 3));
    cli_json_set(json, "bounds_max", cli_json_numbers(t->world->bounds[1], 3));
    cli_json_set_number(json, "occupied_share", occupied_share(r));
    cli_json_set_count(json, "parameters", t->model.field.parameter_count);
    cli_json_set_count(json, "steps", s->steps);
    cli_json_set_count(json, "rays", t->rays_seen);
    cli_json_set_count(json, "training_pixels", training_pixels(t->world));
    cli_json_set_count(json, "samples", t->samples_seen);
    cli_json_set_number(json, "seconds", t->seconds);
    cli_json_set_number(json, "wait_seconds", r->wait_seconds);
    cli_json_set_number(json, "wait_share", r->wait_seconds / t->seconds);
    cli_json_set_count(json, "pixel_device_bytes", r->pixel_bytes);
    cli_json_set_count(json, "peak_host_bytes", r->peak_host_bytes);
    cli_json_set_count(json, "own_host_bytes", r->own_host_bytes);
    cli_json_print(stdout, json);
}

static void print_text(const trainer *t, const results *r) {
    printf("Scene        %s, %.1f%% of the grid occupied\n", scene_name(t->world),
           100 * occupied_share(r));
    printf("Training     %s and %s in %.1f s on %s\n",
           cli_format_quantity(t->settings->steps, "step").text,
           cli_format_quantity(t->rays_seen, "ray").text, t->seconds,
           cli_format_device(t->device).text);
    printf("Pixels       %s in %s; waited for them %.2f%% of the time\n",
           t->stream ? "streamed" : "all held", cli_format_bytes(r->pixel_bytes).text,
           100 * r->wait_seconds / t->seconds);
    printf("Host memory  %s at the peak", cli_format_bytes(r->peak_host_bytes).text);
    if (t->device != RF_DEVICE_CPU)
        printf(", %s beyond the CUDA runtime's own", cli_format_bytes(r->own_host_bytes).text);
    putchar('\n');
    if (r->test.views) {
        printf("PSNR         %.2f dB on %s", r->psnr,
               cli_format_quantity(r->test.views, "view").text);
        if (scored_share(r) < 1)
            printf(", from %.3g%% of the pixels (--test-size %u)", 100 * scored_share(r),
                   t->settings->test_size);
        putchar('\n');
    }
    if (t->settings->renders) {
        printf("Renders      ");
        cli_print_text(stdout, t->settings->renders);
        putchar('\n');
    }
}

int report(const trainer *t, const score *total, uint64_t runtime_bytes) {
    results r = {.test = *total,
                 .psnr = total->views ? total->psnr_sum / total->views : NAN,
                 .device = RF_INIT(rf_device_info),
                 .grid = RF_INIT(rf_grid_info)};
    rf_stream_stats stats = RF_INIT(rf_stream_stats);
    if (cli_check(rf_device_query(t->device, &r.device)) ||
        cli_check(rf_grid_get_info(t->grid, &r.grid, NULL)) ||
        (t->stream && cli_check(rf_stream_get_stats(t->stream, &stats))))
        return CLI_FAILED;
    const pixel_pool *pool = &t->uniform.pool;
    r.pixel_bytes = t->stream ? stats.device_bytes : pool->pixel_count * pool_pixel_bytes(pool);
    r.wait_seconds = stats.stall_seconds;
    r.peak_host_bytes = peak_resident_bytes();
    r.own_host_bytes = r.peak_host_bytes > runtime_bytes ? r.peak_host_bytes - runtime_bytes : 0;
    if (t->settings->json)
        print_json(t, &r);
    else
        print_text(t, &r);
    return CLI_OK;
}
