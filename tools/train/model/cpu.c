/* The kernels on the CPU's cores. No result depends on how many there are. */
#include "cli.h"
#include "cpu_network.h"
#include "parallel.h"

#include <string.h>

enum { UPDATE_PIECE = 16384 };

typedef struct job {
    const field *field;
    const float *points;
    size_t count;
    adam_step step;
} job;

static int start(rf_device device) {
    (void)device;
    return CLI_OK;
}

static int wait_for_nothing(void) {
    return CLI_OK;
}

static int clear(void *memory, size_t bytes) {
    memset(memory, 0, bytes);
    return CLI_OK;
}

/* Each level has one thread: its table stays in that core's cache, and needs no atomics. */
static int encode_level(void *context, uint32_t level) {
    const job *work = context;
    const field *f = work->field;
    for (size_t i = 0; i < work->count; i++)
        f->features[level * f->capacity + i] =
            encode(&f->encoding, table_in(f->parameters), level, &work->points[3 * i]);
    return CLI_OK;
}

static int encode_points(const field *f, const float *points, size_t count) {
    job work = {.field = f, .points = points, .count = count};
    return cli_parallel_for(LEVELS, 0, NULL, encode_level, &work);
}

static int encode_level_backward(void *context, uint32_t level) {
    const job *work = context;
    const field *f = work->field;
    feature *table = table_in(f->gradients);
    for (size_t i = 0; i < work->count; i++) {
        feature gradient = f->feature_gradients[level * f->capacity + i];
        if (gradient.x == 0 && gradient.y == 0)
            continue;
        corners around = encoding_corners(&f->encoding, level, &work->points[3 * i]);
        UNROLL
        for (int corner = 0; corner < CORNERS; corner++) {
            table[around.entry[corner]].x += around.weight[corner] * gradient.x;
            table[around.entry[corner]].y += around.weight[corner] * gradient.y;
        }
    }
    return CLI_OK;
}

static int encode_backward(const field *f, const float *points, size_t count) {
    job work = {.field = f, .points = points, .count = count};
    return cli_parallel_for(LEVELS, 0, NULL, encode_level_backward, &work);
}

static int render(const field *f, const marched_rays *rays, float *colors) {
    for (size_t row = rays->first; row < rays->first + rays->count; row++)
        render_ray(rays, f->shaded, row, colors);
    return CLI_OK;
}

static int compare(const field *f, const marched_rays *rays, objective goal, float *errors) {
    for (size_t row = rays->first; row < rays->first + rays->count; row++)
        errors[row] = compare_ray(rays, f->shaded, row, goal, f->shaded_gradients);
    return CLI_OK;
}

static int update_piece(void *context, uint32_t piece) {
    const job *work = context;
    const field *f = work->field;
    size_t first = (size_t)piece * UPDATE_PIECE;
    for (size_t i = first; i < first + UPDATE_PIECE && i < f->parameter_count; i++)
        adam_update(work->step, &f->parameters[i], &f->gradients[i], &f->history[i]);
    return CLI_OK;
}

static int update(const field *f, adam_step step) {
    job work = {.field = f, .step = step};
    uint32_t pieces = (uint32_t)((f->parameter_count + UPDATE_PIECE - 1) / UPDATE_PIECE);
    return cli_parallel_for(pieces, 0, NULL, update_piece, &work);
}

static int draw_pixels(const pixel_pool *pool, uint64_t first_number, size_t count,
                       const rf_batch *batch) {
    for (size_t row = 0; row < count; row++)
        pool_draw(pool, first_number + row, batch, row);
    return CLI_OK;
}

const kernels cpu_kernels = {
    .start = start,
    .wait = wait_for_nothing,
    .clear = clear,
    .encode = encode_points,
    .densities = cpu_densities,
    .shade = cpu_shade,
    .render = render,
    .compare = compare,
    .shade_backward = cpu_shade_backward,
    .encode_backward = encode_backward,
    .update = update,
    .draw_pixels = draw_pixels,
};
