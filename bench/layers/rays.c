/* The levels of an epoch differ in cost. So each is timed from its start, and then weighted by its
 * share of the epoch. With time enough, that is one whole epoch without a seek. */
#include "layers/layers.h"

#include "cli.h"
#include "usage.h"

/* As fractions of an epoch: the levels in pages together, and then each finer level. */
static const double STRETCH_ENDS[] = {1.0 / 64, 1.0 / 16, 1.0 / 4, 1};

/* The last batch of one stretch reaches into the next. If it covers less than a 16th of that, the
 * next goes on without a seek. */
enum { NEARLY_AT_START = 16 };

/* What one ray costs. */
typedef struct ray_cost {
    double seconds, cpu_seconds, read_bytes;
    rf_plan plan;
} ray_cost;

static rf_stream_stats stats_of(rf_stream *stream) {
    rf_stream_stats stats = RF_INIT(rf_stream_stats);
    rf_stream_get_stats(stream, &stats);
    return stats;
}

static int time_stretch(const layer_run *run, rf_stream *stream, const rf_batch *batch,
                        size_t stretch, ray_cost *cost) {
    const double begin = stretch ? STRETCH_ENDS[stretch - 1] : 0;
    const double share = STRETCH_ENDS[stretch] - begin, epoch_rays = (double)cost->plan.epoch_rays;
    const double seconds = run->seconds * (0.1 + 0.6 * share);
    const uint64_t first = (uint64_t)(begin * epoch_rays), position = stats_of(stream).position;
    const bool goes_on =
        position >= first && (double)(position - first) < share * epoch_rays / NEARLY_AT_START;
    if (!goes_on && cli_check(rf_stream_seek(stream, first)))
        return CLI_FAILED;
    const uint64_t earlier_bytes = stats_of(stream).read_bytes;
    const usage start = usage_now();
    /* Stopping within a segment would leave out rays whose work is done. */
    const double fewest_rays = 2 * (double)cost->plan.segment_rays;
    double rays = 0;
    do {
        if (cli_check(rf_stream_next(stream, run->batch_rays, batch, NULL)))
            return CLI_FAILED;
        rays += run->batch_rays;
    } while (rays < share * epoch_rays &&
             (rays < fewest_rays || cli_now() - start.seconds < seconds));
    if (cli_check(finish_batch(run->options.device, batch)))
        return CLI_FAILED;
    const usage used = usage_between(start, usage_now());
    cost->seconds += share * used.seconds / rays;
    cost->cpu_seconds += share * used.cpu_seconds / rays;
    cost->read_bytes += share * (double)(stats_of(stream).read_bytes - earlier_bytes) / rays;
    return CLI_OK;
}

static int time_stream(const layer_run *run, uint32_t layer_count, ray_cost *cost) {
    rf_stream_options options = run->options;
    rf_stream *stream = NULL;
    rf_batch batch = RF_INIT(rf_batch);
    *cost = (ray_cost){.plan = RF_INIT(rf_plan)};
    options.layer_count = layer_count;
    bool failed =
        cli_check(rf_batch_alloc(options.device, run->batch_rays, RF_FIELDS_BASIC, &batch)) ||
        cli_check(rf_stream_open(run->store, &options, &stream)) ||
        cli_check(rf_stream_get_plan(stream, &cost->plan));
    batch.layers = run->arrays;
    batch.layer_count = layer_count;
    for (size_t stretch = 0; !failed && stretch < CLI_COUNT(STRETCH_ENDS); stretch++)
        failed = time_stretch(run, stream, &batch, stretch, cost);
    rf_stream_close(stream);
    rf_batch_free(options.device, &batch);
    return failed ? CLI_FAILED : CLI_OK;
}

static void report(const char *name, const ray_cost *cost, json_object *json) {
    if (!json) {
        printf("%-7s %.1f M rays/s on %.1f cores, reading %.2f bytes a ray, with %s on the host\n",
               name, 1e-6 / cost->seconds, cost->cpu_seconds / cost->seconds, cost->read_bytes,
               cli_format_bytes(cost->plan.host_bytes).text);
        return;
    }
    json_object *own = cli_json_object();
    cli_json_set_number(own, "rays_per_second", 1 / cost->seconds);
    cli_json_set_number(own, "cores", cost->cpu_seconds / cost->seconds);
    cli_json_set_number(own, "read_bytes_per_ray", cost->read_bytes);
    cli_json_set_count(own, "host_bytes", cost->plan.host_bytes);
    cli_json_set(json, name, own);
}

int time_layer_rays(const layer_run *run, json_object *json) {
    ray_cost plain, layered;
    if (time_stream(run, 0, &plain) || time_stream(run, run->options.layer_count, &layered))
        return CLI_FAILED;
    report("plain", &plain, json);
    report("layers", &layered, json);
    if (json)
        cli_json_set_number(json, "ratio", plain.seconds / layered.seconds);
    else
        printf("ratio   %.2f\n", plain.seconds / layered.seconds);
    return CLI_OK;
}
