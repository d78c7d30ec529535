/* The network on the CPU, in single precision, a tile of samples at a time. */
#include "cpu_network.h"

#include "cli.h"
#include "parallel.h"

#include <stdlib.h>
#include <string.h>

/* The backward pass is cut into a fixed number of parts, so that its sums do not depend on the
 * number of cores. */
enum { TILE_ROWS = 32, PARTS = 32 };

typedef float tile[TILE_ROWS][COLUMNS];
typedef float lanes __attribute__((vector_size(32), aligned(4), may_alias));

typedef struct job {
    const field *field;
    const marched_rays *rays;
    size_t count;
    float *densities;
    struct backward_memory {
        float transposed[WEIGHTS]; /* each layer's matrix as [outputs][inputs] */
        float gradients[PARTS][WEIGHTS];
    } * backward;
} job;

/* A matrix whose element (i, j) is at[i * row_step + j * column_step]. */
typedef struct strided {
    const float *at;
    size_t row_step, column_step;
} strided;

/* sum += left * right, for a multiple of 4 rows and of 16 columns. It has no clones under
 * ThreadSanitizer: their resolver runs before the sanitizer is set up, and would crash. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("fma", "default")))
#endif
static void
add_product(float *sum, size_t sum_step, strided left, const float *right, size_t right_step,
            size_t rows, size_t depth, size_t columns) {
    for (size_t row = 0; row < rows; row += 4) {
        for (size_t column = 0; column < columns; column += 16) {
            lanes block[4][2] = {0};
            for (size_t k = 0; k < depth; k++) {
                const lanes *terms = (const lanes *)&right[k * right_step + column];
                UNROLL
                for (size_t i = 0; i < 4; i++) {
                    float factor = left.at[(row + i) * left.row_step + k * left.column_step];
                    block[i][0] += factor * terms[0];
                    block[i][1] += factor * terms[1];
                }
            }
            UNROLL
            for (size_t i = 0; i < 4; i++) {
                lanes *target = (lanes *)&sum[(row + i) * sum_step + column];
                target[0] += block[i][0];
                target[1] += block[i][1];
            }
        }
    }
}

static uint32_t tile_count(size_t samples) {
    return (uint32_t)((samples + TILE_ROWS - 1) / TILE_ROWS);
}

/* Fills a tile with the activations of the samples from `first` on. Returns how many there are. */
static size_t forward(const job *work, size_t first, int layers, tile rows) {
    const field *f = work->field;
    size_t count = work->count - first < TILE_ROWS ? work->count - first : TILE_ROWS;
    memset(rows, 0, sizeof(tile));
    for (size_t level = 0; level < LEVELS; level++)
        for (size_t i = 0; i < count; i++)
            memcpy(&rows[i][2 * level], &f->features[level * f->capacity + first + i],
                   sizeof(feature));
    for (size_t i = 0; layers > DENSITY_LAYERS && i < count; i++)
        view_terms(&work->rays->batch.direction[3 * work->rays->samples.ray_index[first + i]],
                   &rows[i][VIEW_COLUMN]);

    for (int index = 0; index < layers; index++) {
        layer l = layer_at(index);
        int output = l.first_column + l.inputs;
        add_product(&rows[0][output], COLUMNS, (strided){&rows[0][l.first_column], COLUMNS, 1},
                    &f->parameters[l.first_weight], l.outputs, TILE_ROWS, l.inputs, l.outputs);
        for (size_t i = 0; l.rectified && i < count; i++)
            for (int j = output; j < output + l.outputs; j++)
                rows[i][j] = rows[i][j] > 0 ? rows[i][j] : 0;
    }
    return count;
}

static int densities_of_tile(void *context, uint32_t index) {
    const job *work = context;
    tile rows;
    size_t first = (size_t)index * TILE_ROWS, count = forward(work, first, DENSITY_LAYERS, rows);
    for (size_t i = 0; i < count; i++)
        work->densities[first + i] =
            output_density(rows[i][DENSITY_COLUMN], work->field->initial_density);
    return CLI_OK;
}

int cpu_densities(const field *f, size_t count, float *densities) {
    job work = {.field = f, .count = count, .densities = densities};
    return cli_parallel_for(tile_count(count), 0, NULL, densities_of_tile, &work);
}

static int shade_tile(void *context, uint32_t index) {
    const job *work = context;
    tile rows;
    size_t first = (size_t)index * TILE_ROWS, count = forward(work, first, LAYERS, rows);
    for (size_t i = 0; i < count; i++) {
        radiance *shaded = &work->field->shaded[first + i];
        for (int c = 0; c < 3; c++)
            shaded->color[c] = output_color(rows[i][COLOR_COLUMN + c]);
        shaded->density = output_density(rows[i][DENSITY_COLUMN], work->field->initial_density);
    }
    return CLI_OK;
}

int cpu_shade(const field *f, const marched_rays *rays) {
    job work = {.field = f, .rays = rays, .count = rays->sample_count};
    return cli_parallel_for(tile_count(work.count), 0, NULL, shade_tile, &work);
}

/* Adds to the layer's weight gradients, and replaces its inputs with their gradients. */
static void layer_backward(int index, const float *transposed, tile rows, float *gradients) {
    layer l = layer_at(index);
    const float *outputs = &rows[0][l.first_column + l.inputs];
    add_product(&gradients[l.first_weight], l.outputs,
                (strided){&rows[0][l.first_column], 1, COLUMNS}, outputs, COLUMNS, l.inputs,
                TILE_ROWS, l.outputs);

    float slopes[TILE_ROWS][WIDEST_LAYER] = {0};
    add_product(slopes[0], WIDEST_LAYER, (strided){outputs, COLUMNS, 1},
                &transposed[l.first_weight], l.inputs, TILE_ROWS, l.outputs, l.inputs);
    float threshold = index > 0 && layer_at(index - 1).rectified ? 0 : -INFINITY;
    for (size_t i = 0; i < TILE_ROWS; i++) {
        float *inputs = &rows[i][l.first_column];
        for (int j = 0; j < l.inputs; j++)
            inputs[j] = (float)(inputs[j] > threshold) * slopes[i][j];
    }
}

/* The activations are worked out again, which is cheaper than keeping them in memory. */
static void tile_backward(const job *work, size_t first, float *gradients) {
    const field *f = work->field;
    const radiance *given = &f->shaded_gradients[first];
    tile rows;
    size_t count = forward(work, first, LAYERS, rows);
    for (size_t i = 0; i < count; i++)
        for (int c = 0; c < COLUMNS - COLOR_COLUMN; c++)
            rows[i][COLOR_COLUMN + c] = c < 3 ? given[i].color[c] : 0;
    for (int index = LAYERS - 1; index >= 0; index--) {
        layer_backward(index, work->backward->transposed, rows, gradients);
        for (size_t i = 0; index == DENSITY_LAYERS && i < count; i++)
            rows[i][DENSITY_COLUMN] += given[i].density;
    }
    for (size_t level = 0; level < LEVELS; level++)
        for (size_t i = 0; i < count; i++)
            memcpy(&f->feature_gradients[level * f->capacity + first + i], &rows[i][2 * level],
                   sizeof(feature));
}

static int part_backward(void *context, uint32_t part) {
    const job *work = context;
    for (size_t index = part; index < tile_count(work->count); index += PARTS)
        tile_backward(work, index * TILE_ROWS, work->backward->gradients[part]);
    return CLI_OK;
}

int cpu_shade_backward(const field *f, const marched_rays *rays) {
    job work = {.field = f, .rays = rays, .count = rays->sample_count};
    work.backward = calloc(1, sizeof *work.backward);
    if (!work.backward)
        return cli_fail("out of memory; lower --table-bits or --samples");
    for (int index = 0; index < LAYERS; index++) {
        layer l = layer_at(index);
        for (int i = 0; i < l.inputs; i++)
            for (int j = 0; j < l.outputs; j++)
                work.backward->transposed[l.first_weight + j * l.inputs + i] =
                    f->parameters[l.first_weight + i * l.outputs + j];
    }
    int status = cli_parallel_for(PARTS, 0, NULL, part_backward, &work);
    for (size_t part = 0; part < PARTS; part++)
        for (size_t i = 0; i < WEIGHTS; i++)
            f->gradients[i] += work.backward->gradients[part][i];
    free(work.backward);
    return status;
}
