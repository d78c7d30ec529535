/* rayfeed-train-gradients: checks the model's gradients on a made-up batch. The CPU's are compared
 * with finite differences, and a GPU's with the CPU's. Prints the relative errors as JSON. */
#include "alloc.h"
#include "cli.h"
#include "json_output.h"
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

enum { RAYS = 61, MOST_SAMPLES = RAYS * RAYS / 2, TABLE_BITS = 13, GROUPS = LAYERS + LEVELS };
enum { MOST_PARAMETERS = WEIGHTS + (2 * LEVELS << TABLE_BITS) };

static const float STEP_SIZE = 0.03F;

/* In one piece, so that one copy takes it to a device. Ray i has i samples. */
typedef struct batch {
    int64_t ray_index[MOST_SAMPLES], packed_info[RAYS][2];
    float t_start[MOST_SAMPLES], t_end[MOST_SAMPLES], position[MOST_SAMPLES][3];
    float direction[RAYS][3], color[RAYS][3], alpha[RAYS];
} batch;

typedef struct check {
    batch batch;
    size_t sample_count;
    float parameters[MOST_PARAMETERS];
    float cpu_gradients[MOST_PARAMETERS], gpu_gradients[MOST_PARAMETERS];
    model cpu, gpu;
} check;

static void make_up_inputs(check *c) {
    batch *b = &c->batch;
    for (size_t ray = 0; ray < RAYS; ray++) {
        float z = 2 * random_fraction(1, ray) - 1, around = (float)ray, reach = sqrtf(1 - z * z);
        const float direction[3] = {reach * cosf(around), reach * sinf(around), z};
        memcpy(b->direction[ray], direction, sizeof direction);
        for (size_t channel = 0; channel < 3; channel++)
            b->color[ray][channel] = random_fraction(2, 3 * ray + channel);
        b->alpha[ray] = random_fraction(3, ray);
        b->packed_info[ray][0] = (int64_t)c->sample_count;
        b->packed_info[ray][1] = (int64_t)ray;
        for (size_t k = 0; k < ray; k++) {
            size_t i = c->sample_count++;
            b->ray_index[i] = (int64_t)ray;
            b->t_start[i] = (float)k * STEP_SIZE;
            b->t_end[i] = b->t_start[i] + STEP_SIZE;
            for (int axis = 0; axis < 3; axis++)
                b->position[i][axis] = direction[axis] * (b->t_start[i] + 0.1F);
        }
    }
    /* As large as trained ones, so that every layer matters. */
    for (size_t i = 0; i < MOST_PARAMETERS; i++)
        c->parameters[i] = (2 * random_fraction(4, i) - 1) * (i < WEIGHTS ? 0.3F : 1);
}

static marched_rays rays_in(batch *b, size_t sample_count) {
    return (marched_rays){
        .batch = {.direction = b->direction[0], .color = b->color[0], .alpha = b->alpha},
        .samples = {.ray_index = b->ray_index,
                    .t_start = b->t_start,
                    .t_end = b->t_end,
                    .position = b->position[0],
                    .packed_info = b->packed_info[0]},
        .count = RAYS,
        .sample_count = sample_count};
}

static int find_gradients(check *c, rf_device device, model *m, float *gradients) {
    /* A longer step than the model expects makes the rays half opaque. */
    const model_options options = {.device = device,
                                   .half_side = {1, 0.7F, 0.4F},
                                   .unbounded = true,
                                   .step_size = STEP_SIZE / 10,
                                   .resolution = 256,
                                   .table_bits = TABLE_BITS,
                                   .capacity = MOST_SAMPLES};
    void *copy = NULL;
    if (kernels_for(device)->start(device) || model_open(m, &options) ||
        cli_check(rf_device_alloc(device, sizeof c->batch, &copy)))
        return CLI_FAILED;
    marched_rays rays = rays_in(copy, c->sample_count);
    size_t bytes = m->field.parameter_count * sizeof(float);
    int status =
        cli_check(rf_device_copy(device, copy, &c->batch, sizeof c->batch, NULL)) ||
        cli_check(rf_device_copy(device, m->field.parameters, c->parameters, bytes, NULL)) ||
        model_backward(m, &rays) ||
        cli_check(rf_device_copy(device, gradients, m->field.gradients, bytes, NULL));
    rf_device_free(device, copy);
    return status;
}

/* The groups are the network's layers, then the encoding's levels. */
static size_t group_start(const field *f, int group) {
    if (group < LAYERS)
        return layer_at(group).first_weight;
    if (group < GROUPS)
        return WEIGHTS + 2 * (size_t)f->encoding.levels[group - LAYERS].first_entry;
    return f->parameter_count;
}

/* Along a group's gradient, the slope of the error should be that gradient's length. */
static int check_by_differences(check *c, size_t first, size_t end, double *relative_error) {
    const double distance = 0.01;
    marched_rays rays = rays_in(&c->batch, c->sample_count);
    double length = 0, errors[2];
    for (size_t i = first; i < end; i++)
        length = hypot(length, c->cpu_gradients[i]);
    for (int side = 0; side < 2; side++) {
        for (size_t i = first; i < end; i++)
            c->cpu.field.parameters[i] +=
                (float)((side ? distance : -distance) * c->cpu_gradients[i] / length);
        if (model_backward(&c->cpu, &rays) || model_error(&c->cpu, &rays, &errors[side]))
            return CLI_FAILED;
        memcpy(c->cpu.field.parameters, c->parameters, end * sizeof(float));
    }
    *relative_error = fabs((errors[1] - errors[0]) / (2 * distance) / length - 1);
    return CLI_OK;
}

static double difference_from_cpu(const check *c, size_t first, size_t end) {
    double length = 0, difference = 0;
    for (size_t i = first; i < end; i++) {
        length = hypot(length, c->cpu_gradients[i]);
        difference = hypot(difference, c->gpu_gradients[i] - c->cpu_gradients[i]);
    }
    return difference / length;
}

static int run_check(check *c, rf_device device) {
    make_up_inputs(c);
    if (find_gradients(c, RF_DEVICE_CPU, &c->cpu, c->cpu_gradients) ||
        (device != RF_DEVICE_CPU && find_gradients(c, device, &c->gpu, c->gpu_gradients)))
        return CLI_FAILED;
    double errors[GROUPS];
    for (int group = 0; group < GROUPS; group++) {
        size_t first = group_start(&c->cpu.field, group);
        size_t end = group_start(&c->cpu.field, group + 1);
        if (device != RF_DEVICE_CPU)
            errors[group] = difference_from_cpu(c, first, end);
        else if (check_by_differences(c, first, end, &errors[group]))
            return CLI_FAILED;
    }
    json_object *json = cli_json_object();
    cli_json_set(json, "layers", cli_json_numbers(errors, LAYERS));
    cli_json_set(json, "levels", cli_json_numbers(errors + LAYERS, LEVELS));
    cli_json_print(stdout, json);
    return CLI_OK;
}

int main(int argc, char **argv) {
    const cli_command command = {
        .name = "rayfeed-train-gradients",
        .usage = "DEVICE",
        .summary =
            "Prints the relative errors of rayfeed-train's gradients on cpu, cuda or cuda:N.",
        .operand = "DEVICE",
    };
    rf_device device;
    const char *expected = cli_parse_device(cli_parse(&command, argc, argv), &device);
    if (expected)
        return cli_usage_error("DEVICE must be %s", expected);
    cli_warn_of_fallback(device);
    check *c = allocate(1, sizeof *c);
    rf_device_info info = RF_INIT(rf_device_info);
    int status = cli_check(rf_device_query(device, &info)) || run_check(c, info.device);
    model_close(&c->gpu);
    model_close(&c->cpu);
    free(c);
    return cli_finish(status);
}
