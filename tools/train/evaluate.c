/* Renders the test views a block at a time, and scores them. */
#include "cli.h"
#include "files.h"
#include "picture.h"
#include "status_line.h"
#include "trainer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A blank view can be rendered perfectly, and would make the mean infinite. */
static const double HIGHEST_PSNR = 100;

/* What the host needs of a block. */
typedef struct block {
    float color[BLOCK_RAYS][3]; /* these three are for all its pixels, row by row */
    float alpha[BLOCK_RAYS];
    uint8_t mask[BLOCK_RAYS];

    size_t count;                /* of the pixels to render */
    uint32_t chosen[BLOCK_RAYS]; /* their indices in those three arrays */
    uint32_t place[BLOCK_RAYS];  /* their indices in the render */
    float rendered[BLOCK_RAYS][3];
} block;

typedef struct evaluation {
    trainer *trainer;
    float *rendered; /* these two are on the device */
    uint8_t *mask;
    block *host;
    size_t fitted_before;
    uint32_t views_done;
} evaluation;

typedef struct view {
    uint32_t index;
    rf_image image;
    uint32_t stride;        /* the render has the pixels whose column and row are multiples of it */
    uint32_t width, height; /* of the render */
    uint8_t *picture;       /* RGB, if it is to be written */
    double squared_error;
    uint64_t scored_pixels;
} view;

static uint32_t divide_up(uint32_t a, uint32_t b) {
    return a / b + (a % b != 0);
}

/* Leaves the block's rays in the trainer's batch, and its true pixels on the host. */
static int read_block(evaluation *e, const view *v, rf_rect rect) {
    const trainer *t = e->trainer;
    rf_view_request request = RF_INIT(rf_view_request);
    request.device = t->device;
    request.rect = rect;
    request.world_transform = t->world->transform[0];
    rf_batch rays = t->batch;
    rays.mask = e->mask;

    rf_batch truth = RF_INIT(rf_batch);
    truth.color = e->host->color[0];
    truth.alpha = e->host->alpha;
    truth.mask = e->host->mask;
    size_t count = (size_t)rect.width * rect.height;
    return cli_check(rf_store_view_rays(t->world->store, v->index, &request, &rays, NULL)) ||
           cli_check(rf_batch_copy(t->device, &truth, &rays, count, NULL));
}

/* Moves the chosen rows of an array on the device to its front. */
static int gather(rf_device device, block *b, float *vectors) {
    float(*rows)[3] = b->rendered; /* free until the rays are rendered */
    size_t span = (size_t)b->chosen[b->count - 1] + 1;
    if (cli_check(rf_device_copy(device, rows, vectors, span * sizeof *rows, NULL)))
        return CLI_FAILED;
    for (size_t i = 0; i < b->count; i++)
        memmove(rows[i], rows[b->chosen[i]], sizeof *rows);
    return cli_check(rf_device_copy(device, vectors, rows, b->count * sizeof *rows, NULL));
}

/* Keeps only the rays that the render has a pixel for. */
static int choose_rays(evaluation *e, const view *v, rf_rect rect) {
    const trainer *t = e->trainer;
    block *b = e->host;
    b->count = 0;
    for (uint32_t y = divide_up(rect.y, v->stride); y * v->stride < rect.y + rect.height; y++) {
        for (uint32_t x = divide_up(rect.x, v->stride); x * v->stride < rect.x + rect.width; x++) {
            b->chosen[b->count] = (y * v->stride - rect.y) * rect.width + x * v->stride - rect.x;
            b->place[b->count++] = y * v->width + x;
        }
    }
    if (v->stride == 1 || b->count == 0)
        return CLI_OK;
    return gather(t->device, b, t->batch.origin) || gather(t->device, b, t->batch.direction);
}

/* The rays take several turns, as they have more samples than there is room for. */
static int render_rays(evaluation *e) {
    trainer *t = e->trainer;
    size_t count = e->host->count;
    rf_rays rays = RF_INIT(rf_rays);
    rays.origin = t->batch.origin;
    rays.direction = t->batch.direction;
    for (; rays.first < count; rays.first += e->fitted_before) {
        /* Rays far past those that will fit would be marched for nothing. */
        rays.count = MIN(count, rays.first + 2 * e->fitted_before + BLOCK_SIDE_PX);
        rf_march_result fitted = RF_INIT(rf_march_result);
        if (cli_check(
                rf_march(t->marcher, t->grid, &rays, &t->world->march, &t->samples, &fitted, NULL)))
            return CLI_FAILED;
        const marched_rays marched = {.batch = t->batch,
                                      .samples = t->samples,
                                      .first = rays.first,
                                      .count = fitted.ray_count,
                                      .sample_count = fitted.sample_count};
        if (model_render(&t->model, &marched, e->rendered))
            return CLI_FAILED;
        e->fitted_before = fitted.ray_count;
    }
    return count > 0 && cli_check(rf_device_copy(t->device, e->host->rendered, e->rendered,
                                                 count * sizeof(float[3]), NULL));
}

static void score_block(const block *b, view *v) {
    for (size_t ray = 0; ray < b->count; ray++) {
        size_t i = b->chosen[ray], pixel = b->place[ray];
        for (int c = 0; c < 3; c++) {
            float rendered = b->rendered[ray][c];
            double error = rendered - over(b->color[i][c], b->alpha[i], 1);
            v->squared_error += b->mask[i] ? error * error : 0;
            if (v->picture)
                v->picture[3 * pixel + c] = (uint8_t)lrintf(255 * clamp(rendered, 0, 1));
        }
        v->scored_pixels += b->mask[i] != 0;
    }
}

static int render_view(evaluation *e, view *v) {
    uint32_t width = v->image.camera.width, height = v->image.camera.height;
    for (uint32_t y = 0; y < height; y += BLOCK_SIDE_PX) {
        status_show("scoring view %u of %u, %u%%", e->views_done + 1, e->trainer->world->test_count,
                    100 * y / height);
        for (uint32_t x = 0; x < width; x += BLOCK_SIDE_PX) {
            rf_rect rect = {x, y, MIN(BLOCK_SIDE_PX, width - x), MIN(BLOCK_SIDE_PX, height - y)};
            if (read_block(e, v, rect) || choose_rays(e, v, rect) || render_rays(e))
                return CLI_FAILED;
            score_block(e->host, v);
        }
    }
    status_clear();
    e->views_done++;
    return CLI_OK;
}

static int write_view(const view *v, const char *folder) {
    char name[32], path[PATH_MAX];
    snprintf(name, sizeof name, "%04u.png", v->index);
    const cli_picture picture = {v->width, v->height, 3, 8, v->picture};
    return cli_join_path(path, folder, name) || cli_write_png(path, &picture, CLI_REPLACE_EXISTING);
}

static int add_to_score(const view *v, score *total) {
    if (!isfinite(v->squared_error))
        return cli_fail("%s: its render is not finite, so training diverged; try another --seed",
                        v->image.name);
    if (v->scored_pixels == 0) {
        cli_warn("%s is not scored, as its mask hides all the rendered pixels; raise --test-size",
                 v->image.name);
        return CLI_OK;
    }
    double mean_error = v->squared_error / (3 * (double)v->scored_pixels);
    total->psnr_sum += fmin(-10 * log10(mean_error), HIGHEST_PSNR);
    total->views++;
    total->scored_pixels += v->scored_pixels;
    total->usable_pixels += v->image.usable_pixels;
    return CLI_OK;
}

static int evaluate_view(evaluation *e, uint32_t index, score *total) {
    const settings *s = e->trainer->settings;
    view v = {.index = index, .image = RF_INIT(rf_image)};
    if (cli_check(rf_store_get_image(e->trainer->world->store, index, &v.image)))
        return CLI_FAILED;
    uint32_t width = v.image.camera.width, height = v.image.camera.height;
    v.stride = divide_up(width > height ? width : height, s->test_size);
    v.width = divide_up(width, v.stride);
    v.height = divide_up(height, v.stride);
    if (s->renders)
        v.picture = malloc((size_t)v.width * v.height * 3);
    if (s->renders && !v.picture)
        return cli_fail("%s: out of memory for its render; lower --test-size", v.image.name);
    int status =
        render_view(e, &v) || (s->renders && write_view(&v, s->renders)) || add_to_score(&v, total);
    free(v.picture);
    return status;
}

int evaluate(trainer *t, score *total) {
    *total = (score){0};
    void *rendered = NULL, *mask = NULL;
    block *host = malloc(sizeof *host);
    if (!host)
        return cli_fail("out of memory for the test views; lower --budget or --table-bits");
    int status = cli_check(rf_device_alloc(t->device, sizeof host->rendered, &rendered)) ||
                 cli_check(rf_device_alloc(t->device, sizeof host->mask, &mask));

    evaluation e = {.trainer = t, .rendered = rendered, .mask = mask, .host = host};
    for (uint32_t i = 0; status == CLI_OK && i < t->world->test_count; i++)
        status = evaluate_view(&e, t->world->test_images[i], total);

    rf_device_free(t->device, mask);
    rf_device_free(t->device, rendered);
    free(host);
    return status;
}
