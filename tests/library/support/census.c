#include "census.h"

#include <math.h>

static float unit_sample_at(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y,
                            uint32_t channel) {
    return (float)sample_at(spec, index, x, y, channel) / (spec->bits == 8 ? 255.0F : 65535.0F);
}

static void assert_true_value(const test_capture *capture, const rf_batch *batch, size_t ray) {
    uint32_t index = batch->image[ray], x = batch->pixel[2 * ray], y = batch->pixel[2 * ray + 1];
    check(index < capture->count, "there is no image %u", index);
    const image_spec *spec = &capture->specs[index];
    check(x < spec->width && y < spec->height, "image %u has no pixel (%u, %u)", index, x, y);

    for (uint32_t channel = 0; channel < 3; channel++) {
        float color = unit_sample_at(spec, index, x, y, spec->channels < 3 ? 0 : channel);
        check(batch->color[3 * ray + channel] == color,
              "image %u (%u, %u): channel %u is %.9g, not %.9g", index, x, y, channel,
              batch->color[3 * ray + channel], color);
    }
    float alpha = spec->channels % 2 ? 1 : unit_sample_at(spec, index, x, y, spec->channels - 1);
    check(batch->alpha[ray] == alpha, "image %u (%u, %u): alpha is %.9g, not %.9g", index, x, y,
          batch->alpha[ray], alpha);
    double depth = depth_at(spec, index, x, y);
    check(fabs(batch->depth[ray] - depth) <= 3e-7 * depth,
          "image %u (%u, %u): depth is %.9g, not %.9g", index, x, y, batch->depth[ray], depth);
}

void assert_true_values(const test_capture *capture, const ray_list *rays) {
    for (size_t ray = 0; ray < rays->count; ray++)
        assert_true_value(capture, &rays->batch, ray);
}

pixel_census begin_census(const test_capture *capture) {
    pixel_census begun = {capture, allocate(capture->count, sizeof *begun.seen)};
    for (uint32_t index = 0; index < capture->count; index++)
        begun.seen[index] = allocate(capture->specs[index].height, capture->specs[index].width);
    return begun;
}

void count_listed_rays(pixel_census *census, const ray_list *rays) {
    assert_true_values(census->capture, rays);
    for (size_t ray = 0; ray < rays->count; ray++) {
        uint32_t index = rays->batch.image[ray];
        uint32_t x = rays->batch.pixel[2 * ray], y = rays->batch.pixel[2 * ray + 1];
        uint8_t *seen = &census->seen[index][(size_t)y * census->capture->specs[index].width + x];
        check(!*seen, "image %u (%u, %u) came twice", index, x, y);
        *seen = true;
    }
}

void count_rays(pixel_census *census, rf_stream *stream, size_t count) {
    ray_list drawn = draw(stream, count);
    count_listed_rays(census, &drawn);
    free_rays(&drawn);
}

static bool is_chosen(const rf_stream_options *options, const image_spec *spec, uint32_t index) {
    if (!options->images)
        return options->split == RF_SPLIT_ALL || options->split == spec->split;
    for (uint32_t entry = 0; entry < options->image_count; entry++)
        if (options->images[entry] == index)
            return true;
    return false;
}

void assert_census_complete(const pixel_census *census, const rf_stream_options *options) {
    for (uint32_t index = 0; index < census->capture->count; index++) {
        const image_spec *spec = &census->capture->specs[index];
        const uint8_t *seen = census->seen[index];
        bool chosen = is_chosen(options, spec, index);
        for (uint32_t y = 0; y < spec->height; y++)
            for (uint32_t x = 0; x < spec->width; x++) {
                bool due = chosen && (options->disregard_mask || is_usable_at(spec, index, x, y));
                check(*seen++ == due, "image %u (%u, %u) %s", index, x, y,
                      due ? "never came" : "should not have come");
            }
    }
}

void free_census(pixel_census *census) {
    for (uint32_t index = 0; index < census->capture->count; index++)
        free(census->seen[index]);
    free(census->seen);
}

void assert_exact_epoch(const test_capture *capture, const rf_stream_options *options,
                        rf_stream *stream) {
    pixel_census epoch = begin_census(capture);
    count_rays(&epoch, stream, plan_of(stream).epoch_rays);
    assert_census_complete(&epoch, options);
    free_census(&epoch);
}
