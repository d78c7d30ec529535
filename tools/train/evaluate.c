/* Renders the test views, in blocks that fit the training batch, and scores them. */
#include "cli.h"
#include "files.h"
#include "picture.h"
#include "trainer.h"

#include <stdlib.h>

enum { BLOCK_WIDTH_PX = 256, MAX_BLOCK_RAYS = BLOCK_WIDTH_PX * 256 };

/* What the host needs of a block, row by row. */
typedef struct block {
    float rendered[MAX_BLOCK_RAYS][3];
    float color[MAX_BLOCK_RAYS][3];
    float alpha[MAX_BLOCK_RAYS];
    uint8_t mask[MAX_BLOCK_RAYS];
} block;

typedef struct evaluation {
    trainer *trainer;
    float *rendered; /* these two are on the device */
    uint8_t *mask;
    block *host;
    size_t fitted_before;
} evaluation;

typedef struct view {
    uint32_t index, width, height;
    uint8_t *picture; /* RGB, if it is to be written */
    double squared_error;
    uint64_t scored_pixels;
} view;

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The batch's rays take several turns, as they have more samples than there is room for. */
static int render_batch(evaluation *e, size_t count) {
    trainer *t = e->trainer;
    rf_rays rays = RF_INIT(rf_rays);
    rays.origin = t->batch.origin;
    rays.direction = t->batch.direction;
    for (; rays.first < count; rays.first += e->fitted_before) {
        /* Rays far past those that will fit would be marched for nothing. */
        rays.count = smaller(count, rays.first + 2 * e->fitted_before + BLOCK_WIDTH_PX);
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
    return CLI_OK;
}

static int render_block(evaluation *e, uint32_t index, rf_rect rect) {
    const trainer *t = e->trainer;
    rf_view_request request = RF_INIT(rf_view_request);
    request.device = t->device;
    request.rect = rect;
    request.world_transform = t->world->transform[0];
    request.mask = e->mask;
    rf_batch truth = RF_INIT(rf_batch);
    truth.color = e->host->color[0];
    truth.alpha = e->host->alpha;

    size_t count = (size_t)rect.width * rect.height;
    return cli_check(rf_store_view_rays(t->world->store, index, &request, &t->batch, NULL)) ||
           render_batch(e, count) ||
           cli_check(rf_batch_copy(t->device, &truth, &t->batch, count, NULL)) ||
           cli_check(rf_device_copy(t->device, e->host->mask, e->mask, count, NULL)) ||
           cli_check(rf_device_copy(t->device, e->host->rendered, e->rendered,
                                    count * sizeof(float[3]), NULL));
}

static void score_block(const block *b, rf_rect rect, view *v) {
    for (size_t i = 0; i < (size_t)rect.width * rect.height; i++) {
        size_t pixel = (rect.y + i / rect.width) * v->width + rect.x + i % rect.width;
        for (int c = 0; c < 3; c++) {
            double error = b->rendered[i][c] - over(b->color[i][c], b->alpha[i], 1);
            v->squared_error += b->mask[i] ? error * error : 0;
            if (v->picture)
                v->picture[3 * pixel + c] = (uint8_t)lrintf(255 * clamp(b->rendered[i][c], 0, 1));
        }
        v->scored_pixels += b->mask[i] != 0;
    }
}

static int render_view(evaluation *e, view *v) {
    uint32_t block_height = smaller(e->trainer->max_rays, MAX_BLOCK_RAYS) / BLOCK_WIDTH_PX;
    for (uint32_t y = 0; y < v->height; y += block_height) {
        for (uint32_t x = 0; x < v->width; x += BLOCK_WIDTH_PX) {
            rf_rect rect = {x, y, smaller(BLOCK_WIDTH_PX, v->width - x),
                            smaller(block_height, v->height - y)};
            if (render_block(e, v->index, rect))
                return CLI_FAILED;
            score_block(e->host, rect, v);
        }
    }
    return CLI_OK;
}

static int write_view(const view *v, const char *folder) {
    char name[32], path[PATH_MAX];
    snprintf(name, sizeof name, "%04u.png", v->index);
    const cli_picture picture = {v->width, v->height, 3, 8, v->picture};
    return cli_join_path(path, folder, name) || cli_write_png(path, &picture, CLI_REPLACE_EXISTING);
}

static int add_psnr_of_view(evaluation *e, uint32_t index, double *sum) {
    const char *folder = e->trainer->settings->renders;
    rf_image image = RF_INIT(rf_image);
    if (cli_check(rf_store_get_image(e->trainer->world->store, index, &image)))
        return CLI_FAILED;
    view v = {.index = index, .width = image.camera.width, .height = image.camera.height};
    if (folder)
        v.picture = malloc((size_t)v.width * v.height * 3);
    if (folder && !v.picture)
        return cli_fail("%s: out of memory for its render; leave out --renders", image.name);
    int status = render_view(e, &v) || (folder && write_view(&v, folder));
    free(v.picture);
    /* A blank view can be rendered perfectly, and would make the mean infinite. */
    *sum += fmin(-10 * log10(v.squared_error / (3 * (double)v.scored_pixels)), 100);
    return status;
}

int evaluate(trainer *t, double *psnr) {
    void *rendered = NULL, *mask = NULL;
    block *host = malloc(sizeof *host);
    if (!host)
        return cli_fail("out of memory for the test views; lower --budget or --table-bits");
    int status = cli_check(rf_device_alloc(t->device, sizeof host->rendered, &rendered)) ||
                 cli_check(rf_device_alloc(t->device, sizeof host->mask, &mask));

    evaluation e = {.trainer = t, .rendered = rendered, .mask = mask, .host = host};
    double sum = 0;
    for (uint32_t i = 0; status == CLI_OK && i < t->world->test_count; i++)
        status = add_psnr_of_view(&e, t->world->test_images[i], &sum);
    *psnr = t->world->test_count ? sum / t->world->test_count : NAN;

    rf_device_free(t->device, mask);
    rf_device_free(t->device, rendered);
    free(host);
    return status;
}
