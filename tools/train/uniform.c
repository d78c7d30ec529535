#include "uniform.h"

#include "cli.h"
#include "model/model.h"
#include "parallel.h"

#include <stdlib.h>

typedef struct loading {
    const uniform_order *order;
    const scene *world;
    pool_image *images; /* the host's copy */
} loading;

/* The pool takes the widest kind of pixel that any image has. */
static int lay_out_pool(pixel_pool *pool, const scene *world, pool_image *images) {
    for (uint32_t i = 0; i < world->train_count; i++) {
        rf_image image = RF_INIT(rf_image);
        if (cli_check(rf_store_get_image(world->store, world->train_images[i], &image)))
            return CLI_FAILED;
        if (image.is_float)
            return cli_fail(
                "%s: it is an HDR image, and --order uniform holds no floats; use --order stream",
                image.name);
        uint64_t pixels = (uint64_t)image.camera.width * image.camera.height;
        images[i] = (pool_image){pool->pixel_count, image.camera.width};
        pool->pixel_count += pixels;
        pool->channels = image.channels % 2 == 0 ? 4 : pool->channels;
        pool->sample_bytes = image.bits == 16 ? 2 : pool->sample_bytes;
        pool->has_mask |= image.usable_pixels < pixels;
    }
    return CLI_OK;
}

/* One of R, G, B and A, in 16 bits. */
static uint32_t wide_sample(const rf_image *image, const void *color, size_t pixel,
                            uint32_t channel) {
    if (channel == 3 && image->channels % 2)
        return UINT16_MAX;
    if (image->channels < 3)
        channel = channel == 3;
    size_t index = pixel * image->channels + channel;
    return image->bits == 16 ? ((const uint16_t *)color)[index]
                             : ((const uint8_t *)color)[index] * 257U;
}

static void convert(const pixel_pool *pool, const rf_image *image, const rf_pixels *from,
                    size_t count, uint8_t *to) {
    for (size_t i = 0; i < count; i++) {
        for (uint32_t channel = 0; channel < pool->channels; channel++) {
            uint32_t sample = wide_sample(image, from->color, i, channel);
            if (pool->sample_bytes == 2)
                *to++ = (uint8_t)sample;
            *to++ = (uint8_t)(sample >> 8);
        }
        if (pool->has_mask)
            *to++ = from->mask[i];
    }
}

static int load_image(void *context, uint32_t i) {
    const loading *load = context;
    const pixel_pool *pool = &load->order->pool;
    uint32_t index = load->world->train_images[i];
    rf_image image = RF_INIT(rf_image);
    if (cli_check(rf_store_get_image(load->world->store, index, &image)))
        return CLI_FAILED;

    /* No image's pixels are wider than the pool's, so each of the parts fits in `bytes`. */
    size_t count = (size_t)image.camera.width * image.camera.height;
    size_t bytes = count * pool_pixel_bytes(pool);
    bool as_stored = pool_pixel_bytes(pool) == 3 && image.channels == 3;
    uint8_t *memory = malloc(as_stored ? bytes : 2 * bytes + count);
    if (!memory)
        return cli_fail("%s: out of memory to decode it; use --order stream", image.name);
    uint8_t *converted = as_stored ? memory : memory + bytes;
    rf_pixels pixels = RF_INIT(rf_pixels);
    pixels.color = memory;
    pixels.mask = pool->has_mask ? memory + 2 * bytes : NULL;

    rf_status status = rf_store_read_pixels(load->world->store, index, NULL, &pixels);
    if (status == RF_OK && !as_stored)
        convert(pool, &image, &pixels, count, converted);
    if (status == RF_OK)
        status = rf_device_copy(load->order->device,
                                pool->pixels + load->images[i].first_pixel * pool_pixel_bytes(pool),
                                converted, bytes, NULL);
    free(memory);
    return cli_check(status);
}

static int allocate_pool(uniform_order *order, const char *path, const pool_image *images) {
    pixel_pool *pool = &order->pool;
    uint64_t bytes = pool->pixel_count * pool_pixel_bytes(pool);
    size_t table_bytes = pool->image_count * sizeof *images;
    rf_device_info info = RF_INIT(rf_device_info);
    if (cli_check(rf_device_query(order->device, &info)))
        return CLI_FAILED;
    if (bytes > info.free_bytes)
        return cli_fail("%s: its training pixels take %s, and %s has %s free; use --order stream",
                        path, cli_format_bytes(bytes).text, cli_format_device(order->device).text,
                        cli_format_bytes(info.free_bytes).text);
    void *pixels = NULL, *table = NULL;
    int status = cli_check(rf_device_alloc(order->device, bytes, &pixels)) ||
                 cli_check(rf_device_alloc(order->device, table_bytes, &table)) ||
                 cli_check(rf_device_copy(order->device, table, images, table_bytes, NULL));
    pool->pixels = pixels;
    pool->images = table;
    return status;
}

int uniform_open(uniform_order *order, const settings *s, const scene *world, size_t max_rays) {
    *order = (uniform_order){.device = s->stream.device,
                             .max_rays = max_rays,
                             .pool = {.image_count = world->train_count,
                                      .channels = 3,
                                      .sample_bytes = 1,
                                      .key = splitmix64(s->stream.seed, RANDOM_PIXELS)}};
    loading load = {order, world, calloc(world->train_count, sizeof(pool_image))};
    if (!load.images)
        return cli_fail("%s: out of memory for the list of its views", s->path);
    int status = lay_out_pool(&order->pool, world, load.images) ||
                 allocate_pool(order, s->path, load.images) ||
                 cli_parallel_for(world->train_count, 0, "loading", load_image, &load) ||
                 cli_check(rf_rig_open(order->device, world->cameras, world->train_count,
                                       world->transform[0], &order->rig));
    free(load.images);
    return status;
}

void uniform_close(uniform_order *order) {
    rf_rig_close(order->rig);
    rf_device_free(order->device, order->pool.images);
    rf_device_free(order->device, order->pool.pixels);
}

/* It draws a few more rays than fitted last time, and more again if they all fit. A ray depends
 * only on its number, so those that do not fit come first in the next call. */
int uniform_march(uniform_order *order, rf_marcher *marcher, const rf_grid *grid,
                  const rf_march_options *options, const rf_batch *batch, const rf_samples *samples,
                  rf_march_result *result) {
    rf_rays rays = RF_INIT(rf_rays);
    rays.origin = batch->origin;
    rays.direction = batch->direction;
    rays.first_number = order->position;
    do {
        size_t wanted = order->fitted_before + order->fitted_before / 4 + 64;
        rays.count = wanted < order->max_rays ? wanted : order->max_rays;
        if (kernels_for(order->device)
                ->draw_pixels(&order->pool, order->position, rays.count, batch) ||
            cli_check(rf_rig_rays(order->rig, rays.count, batch, NULL)) ||
            cli_check(rf_march(marcher, grid, &rays, options, samples, result, NULL)))
            return CLI_FAILED;
        order->fitted_before = result->ray_count;
    } while (result->ray_count == rays.count && rays.count < order->max_rays);
    order->position += result->ray_count;
    return CLI_OK;
}
