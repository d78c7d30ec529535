/* Opens and closes a trainer. Once it is open, training allocates nothing on the device. */
#include "trainer.h"

#include "cli.h"

enum { FEWEST_SAMPLES_PER_RAY = 4 }; /* on average; below that a step leaves samples unused */

static int open_model(trainer *t) {
    const settings *s = t->settings;
    const float *half_side = t->world->grid.box.max;
    const model_options options = {
        .device = t->device,
        .half_side = {half_side[0], half_side[1], half_side[2]},
        .unbounded = t->world->unbounded,
        .step_size = t->world->march.step_size,
        .damping_distance = t->world->damping_distance,
        .resolution = s->resolution,
        .table_bits = s->table_bits,
        .capacity = s->samples,
        .seed = s->stream.seed,
    };
    return model_open(&t->model, &options);
}

/* After a failure, which it notes in `status`, it allocates no more. */
static void *allocate(const trainer *t, size_t bytes, rf_status *status) {
    void *memory = NULL;
    if (*status == RF_OK)
        *status = rf_device_alloc(t->device, bytes, &memory);
    return memory;
}

static int open_marching(trainer *t) {
    size_t capacity = t->settings->samples;
    uint32_t fields = RF_FIELDS_BASIC | RF_FIELD_ALPHA;
    if (t->settings->order == ORDER_UNIFORM)
        fields |= RF_FIELD_IMAGE | RF_FIELD_PIXEL;
    t->max_rays = capacity / FEWEST_SAMPLES_PER_RAY;
    size_t rows = t->max_rays > BLOCK_RAYS ? t->max_rays : BLOCK_RAYS;

    rf_status status = rf_batch_alloc(t->device, rows, fields, &t->batch);
    t->samples.capacity = capacity;
    t->samples.ray_index = allocate(t, capacity * sizeof(int64_t), &status);
    t->samples.t_start = allocate(t, capacity * sizeof(float), &status);
    t->samples.t_end = allocate(t, capacity * sizeof(float), &status);
    t->samples.position = allocate(t, capacity * sizeof(float[3]), &status);
    t->samples.packed_info = allocate(t, rows * sizeof(int64_t[2]), &status);
    t->densities = allocate(t, capacity * sizeof(float), &status);
    return cli_check(status) || cli_check(rf_marcher_open(t->device, t->max_rays, &t->marcher)) ||
           cli_check(rf_grid_open(&t->world->grid, &t->grid));
}

static int open_rays(trainer *t) {
    if (t->settings->order == ORDER_UNIFORM)
        return uniform_open(&t->uniform, t->settings, t->world, t->max_rays);
    rf_stream_options options = t->settings->stream;
    options.world_transform = t->world->transform[0];
    return cli_check(rf_stream_open(t->world->store, &options, &t->stream));
}

int trainer_open(trainer *t, const settings *s, const scene *world) {
    *t = (trainer){.settings = s,
                   .world = world,
                   .device = s->stream.device,
                   .batch = RF_INIT(rf_batch),
                   .samples = RF_INIT(rf_samples)};
    /* The stream comes last, so that an automatic budget is a share of what the model leaves. */
    return open_model(t) || open_marching(t) || open_rays(t);
}

void trainer_close(trainer *t) {
    rf_stream_close(t->stream);
    uniform_close(&t->uniform);
    rf_grid_close(t->grid);
    rf_marcher_close(t->marcher);
    void *arrays[] = {t->samples.ray_index, t->samples.t_start,     t->samples.t_end,
                      t->samples.position,  t->samples.packed_info, t->densities};
    for (size_t i = 0; i < CLI_COUNT(arrays); i++)
        rf_device_free(t->device, arrays[i]);
    rf_batch_free(t->device, &t->batch);
    model_close(&t->model);
}
