/* A training loop in C that can stop and resume. The model is just the mean colour of the rays.
 *
 *     example-rays STORE CHECKPOINT STEPS
 */
#include <rayfeed.h>

#include <stdio.h>
#include <stdlib.h>

enum { BATCH_RAYS = 1024 };

typedef struct trainer {
    rf_checkpoint place;
    uint64_t steps;
    double color_sum[3];
} trainer;

/* On a GPU, this is where you launch kernels on the CUDA stream that filled the batch. */
static void train_step(trainer *state, const rf_batch *batch) {
    for (size_t i = 0; i < 3 * batch->capacity; i++)
        state->color_sum[i % 3] += batch->color[i];
    state->steps++;
}

static rf_status train(const char *path, trainer *state, uint64_t steps) {
    rf_store *store = NULL;
    rf_stream *stream = NULL;
    rf_batch batch = RF_INIT(rf_batch);
    rf_stream_options options = RF_INIT(rf_stream_options);
    options.device = RF_DEVICE_CPU; /* by default it is a GPU, if there is one */
    options.budget_bytes = 64 << 20;

    rf_status status = rf_store_open(path, &store);
    if (status == RF_OK)
        status = rf_stream_open(store, &options, &stream);
    if (status == RF_OK)
        status = rf_batch_alloc(rf_stream_device(stream), BATCH_RAYS, RF_FIELDS_BASIC, &batch);
    if (status == RF_OK && state->steps > 0)
        status = rf_stream_restore(stream, &state->place, 0);
    while (status == RF_OK && state->steps < steps) {
        status = rf_stream_next(stream, BATCH_RAYS, &batch, NULL);
        if (status == RF_OK)
            train_step(state, &batch);
    }
    if (status == RF_OK)
        status = rf_stream_save(stream, &state->place);
    if (status != RF_OK)
        fprintf(stderr, "%s\n", rf_last_error());

    rf_batch_free(rf_stream_device(stream), &batch);
    rf_stream_close(stream);
    rf_store_close(store);
    return status;
}

/* These two return 0 after a failure. Without a checkpoint, training starts afresh. */
static int load(const char *path, trainer *state) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return 1;
    const size_t count = fread(state, sizeof *state, 1, file);
    return fclose(file) == 0 && count == 1;
}

static int save(const char *path, const trainer *state) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return 0;
    const size_t count = fwrite(state, sizeof *state, 1, file);
    return fclose(file) == 0 && count == 1;
}

int main(int argc, char **argv) {
    const uint64_t steps = argc == 4 ? strtoull(argv[3], NULL, 10) : 0;
    if (steps == 0) {
        fprintf(stderr, "usage: example-rays STORE CHECKPOINT STEPS\n");
        return 2;
    }
    trainer state = {0};
    if (!load(argv[2], &state)) {
        fprintf(stderr, "%s is no checkpoint of this program\n", argv[2]);
        return 1;
    }
    if (train(argv[1], &state, steps) != RF_OK)
        return 1;
    if (!save(argv[2], &state)) {
        perror(argv[2]);
        return 1;
    }
    const double rays = (double)state.steps * BATCH_RAYS;
    const double *sum = state.color_sum;
    printf("%.9f %.9f %.9f\n", sum[0] / rays, sum[1] / rays, sum[2] / rays);
    return 0;
}
