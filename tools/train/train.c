/* The training loop. */
#include "cli.h"
#include "trainer.h"

enum { GRID_UPDATE_EVERY = 16, RATE_WARMUP_STEPS = 32, PROGRESS_LINES = 10 };

static const float PEAK_LEARNING_RATE = 0.01F;

/* The grid proposes points, and the model says how dense the scene is there. */
static int update_grid(trainer *t, uint32_t step) {
    rf_grid_update_options options = RF_INIT(rf_grid_update_options);
    options.training_step = step;
    options.seed = t->settings->stream.seed;
    options.step_size = t->world->march.step_size;

    uint64_t total;
    if (cli_check(rf_grid_begin_update(t->grid, &options, &total, NULL)))
        return CLI_FAILED;
    float *points = t->samples.position; /* free between steps */
    for (uint64_t first = 0, count; first < total; first += count) {
        count = total - first < t->samples.capacity ? total - first : t->samples.capacity;
        if (cli_check(rf_grid_get_points(t->grid, first, count, points, NULL)) ||
            model_densities(&t->model, points, count, t->densities) ||
            cli_check(rf_grid_put_densities(t->grid, first, count, t->densities, NULL)))
            return CLI_FAILED;
    }
    return cli_check(rf_grid_end_update(t->grid, NULL));
}

/* Takes as many rays as the sample buffer has room for: more as the grid empties. */
static int next_rays(trainer *t, marched_rays *rays) {
    rf_march_options options = t->world->march;
    options.jitter = 1;
    rf_march_result fitted = RF_INIT(rf_march_result);
    int status = t->stream ? cli_check(rf_stream_march(t->stream, t->marcher, t->grid, &options,
                                                       &t->batch, &t->samples, &fitted, NULL))
                           : uniform_march(&t->uniform, t->marcher, t->grid, &options, &t->batch,
                                           &t->samples, &fitted);
    *rays = (marched_rays){.batch = t->batch,
                           .samples = t->samples,
                           .count = fitted.ray_count,
                           .sample_count = fitted.sample_count,
                           .first_number = t->rays_seen};
    t->rays_seen += fitted.ray_count;
    t->samples_seen += fitted.sample_count;
    return status;
}

/* A short linear warm-up, and cosine decay to 0. */
static float learning_rate(uint32_t step, uint32_t steps) {
    float climb = fminf((float)(step + 1) / RATE_WARMUP_STEPS, 1);
    return PEAK_LEARNING_RATE * climb * (float)(1 + cos(M_PI * step / steps)) / 2;
}

static int show_progress(const trainer *t, uint64_t step, const marched_rays *rays) {
    uint32_t steps = t->settings->steps;
    if ((step + 1) * PROGRESS_LINES / steps == step * PROGRESS_LINES / steps)
        return CLI_OK;
    double error;
    if (model_error(&t->model, rays, &error))
        return CLI_FAILED;
    fprintf(stderr, "step %s: %.1f dB on %s\n", cli_format_count(step + 1).text,
            -10 * log10(error / (3 * (double)rays->count)),
            cli_format_quantity(rays->count, "training ray").text);
    return CLI_OK;
}

int train(trainer *t) {
    const scene *world = t->world;
    uint32_t steps = t->settings->steps;
    double start = cli_now();
    if (cli_check(rf_grid_mark_unseen(t->grid, world->cameras, world->train_count,
                                      world->transform[0], NULL)))
        return CLI_FAILED;

    for (uint32_t step = 0; step < steps; step++) {
        marched_rays rays;
        if (step % GRID_UPDATE_EVERY == 0 && update_grid(t, step))
            return CLI_FAILED;
        if (next_rays(t, &rays) || model_backward(&t->model, &rays) ||
            model_update(&t->model, learning_rate(step, steps), rays.count) ||
            show_progress(t, step, &rays))
            return CLI_FAILED;
    }
    int status = t->model.run->wait();
    t->seconds = cli_now() - start;
    return status;
}
