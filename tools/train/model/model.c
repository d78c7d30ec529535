#include "model.h"

#include "cli.h"

enum { COARSEST_RESOLUTION = 16, PIECE = 4096 };

static const float INITIAL_STEP_OPACITY = 0.002F;
static const float INITIAL_FEATURE_RANGE = 1e-4F;

const kernels *kernels_for(rf_device device) {
#ifdef TRAIN_WITH_CUDA
    if (device != RF_DEVICE_CPU)
        return &cuda_kernels;
#endif
    (void)device;
    return &cpu_kernels;
}

/* Cells are cubes whatever the shape of the box. Returns the number of table entries. */
static uint32_t lay_out_levels(encoding *e, const model_options *options) {
    double cube_side = 2 * cbrt((double)e->half_side[0] * e->half_side[1] * e->half_side[2]);
    double growth = pow((double)options->resolution / COARSEST_RESOLUTION, 1.0 / (LEVELS - 1));
    uint32_t most_entries = 1U << options->table_bits, entries = 0;
    for (int i = 0; i < LEVELS; i++) {
        encoding_level *level = &e->levels[i];
        level->cells_per_unit = (float)(COARSEST_RESOLUTION * pow(growth, i) / cube_side);
        double points = 1;
        for (int axis = 0; axis < 3; axis++) {
            float extent = (e->unbounded ? 4.0F : 2.0F) * e->half_side[axis];
            level->side[axis] = (uint32_t)(extent * level->cells_per_unit) + 2;
            points *= level->side[axis];
        }
        level->hash_mask = points > most_entries ? most_entries - 1 : 0;
        level->first_entry = entries;
        entries += level->hash_mask ? most_entries : (uint32_t)points;
    }
    return entries;
}

/* Glorot's range for the network's weights. */
static float initial_range(size_t parameter) {
    if (parameter >= WEIGHTS)
        return INITIAL_FEATURE_RANGE;
    layer l = layer_of_weight((int)parameter);
    return sqrtf(6 / (float)(l.inputs + l.outputs));
}

/* In pieces, so that the host never holds the model. */
static int randomize(const model *m, uint64_t key) {
    const field *f = &m->field;
    float values[16 * PIECE];
    for (size_t first = 0, count; first < f->parameter_count; first += count) {
        for (count = 0; count < CLI_COUNT(values) && first + count < f->parameter_count; count++)
            values[count] =
                (2 * random_fraction(key, first + count) - 1) * initial_range(first + count);
        if (cli_check(rf_device_copy(m->device, f->parameters + first, values,
                                     count * sizeof *values, NULL)))
            return CLI_FAILED;
    }
    return CLI_OK;
}

/* Zeroed memory. After a failure, which it notes in `status`, it allocates no more. */
static void *allocate(const model *m, size_t bytes, int *status) {
    void *memory = NULL;
    if (*status == CLI_OK && rf_device_alloc(m->device, bytes, &memory))
        *status = cli_fail("the model does not fit; lower --table-bits or --samples (%s)",
                           rf_last_error());
    if (*status == CLI_OK)
        *status = m->run->clear(memory, bytes);
    return memory;
}

int model_open(model *m, const model_options *options) {
    *m =
        (model){.device = options->device,
                .run = kernels_for(options->device),
                .goal = {splitmix64(options->seed, RANDOM_BACKGROUNDS), options->damping_distance}};
    field *f = &m->field;
    for (int axis = 0; axis < 3; axis++)
        f->encoding.half_side[axis] = options->half_side[axis];
    f->encoding.unbounded = options->unbounded;
    f->initial_density = INITIAL_STEP_OPACITY / options->step_size;
    f->capacity = options->capacity;
    f->parameter_count = WEIGHTS + 2 * (size_t)lay_out_levels(&f->encoding, options);

    int status = CLI_OK;
    f->parameters = allocate(m, f->parameter_count * sizeof(float), &status);
    f->gradients = allocate(m, f->parameter_count * sizeof(float), &status);
    f->history = allocate(m, f->parameter_count * sizeof(moments), &status);
    f->features = allocate(m, LEVELS * f->capacity * sizeof(feature), &status);
    f->feature_gradients = allocate(m, LEVELS * f->capacity * sizeof(feature), &status);
    f->shaded = allocate(m, f->capacity * sizeof(radiance), &status);
    f->shaded_gradients = allocate(m, f->capacity * sizeof(radiance), &status);
    m->errors = allocate(m, f->capacity * sizeof(float), &status);
    return status || randomize(m, splitmix64(options->seed, RANDOM_WEIGHTS));
}

void model_close(model *m) {
    const field *f = &m->field;
    void *arrays[] = {f->parameters,        f->gradients, f->history,          f->features,
                      f->feature_gradients, f->shaded,    f->shaded_gradients, m->errors};
    for (size_t i = 0; i < CLI_COUNT(arrays); i++)
        rf_device_free(m->device, arrays[i]);
}

int model_densities(model *m, const float *points, size_t count, float *densities) {
    return m->run->encode(&m->field, points, count) ||
           m->run->densities(&m->field, count, densities);
}

static int shade_samples(model *m, const marched_rays *rays) {
    if (rays->sample_count == 0)
        return CLI_OK;
    return m->run->encode(&m->field, rays->samples.position, rays->sample_count) ||
           m->run->shade(&m->field, rays);
}

int model_render(model *m, const marched_rays *rays, float *colors) {
    return shade_samples(m, rays) || m->run->render(&m->field, rays, colors);
}

int model_backward(model *m, const marched_rays *rays) {
    const field *f = &m->field;
    if (rays->sample_count == 0)
        return m->run->compare(f, rays, m->goal, m->errors);
    return shade_samples(m, rays) ||
           m->run->clear(f->shaded_gradients, rays->sample_count * sizeof(radiance)) ||
           m->run->compare(f, rays, m->goal, m->errors) || m->run->shade_backward(f, rays) ||
           m->run->encode_backward(f, rays->samples.position, rays->sample_count);
}

int model_error(const model *m, const marched_rays *rays, double *error) {
    float errors[PIECE];
    *error = 0;
    for (size_t done = 0; done < rays->count; done += PIECE) {
        size_t count = rays->count - done < PIECE ? rays->count - done : PIECE;
        if (cli_check(rf_device_copy(m->device, errors, m->errors + rays->first + done,
                                     count * sizeof *errors, NULL)))
            return CLI_FAILED;
        for (size_t i = 0; i < count; i++)
            *error += errors[i];
    }
    return CLI_OK;
}

int model_update(model *m, float learning_rate, size_t ray_count) {
    float updates = (float)++m->updates;
    float unbias = sqrtf(1 - powf(ADAM_BETA_2, updates)) / (1 - powf(ADAM_BETA_1, updates));
    return m->run->update(&m->field, (adam_step){learning_rate * unbias, 1 / (float)ray_count});
}
