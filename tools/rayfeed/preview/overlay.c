/* Labels get a colour each. Of other layers the first three channels become red, green and blue, or
 * the first alone grey, with the least value that is shown black and the greatest full. */
#include "overlay.h"

#include "alloc.h"
#include "layer_samples.h"
#include "splitmix64.h"
#include "store_access.h"

#include <math.h>
#include <stdlib.h>

/* A channel of integers with more distinct values than this is not drawn as labels. */
enum { MAX_LABELS = 64 };

/* The image shows through, so that one can see whether the two line up. */
static const double OPACITY = 0.75;

typedef struct overlay {
    canvas target;
    rf_layer layer;
    const void *samples;
} overlay;

static float value_at(const overlay *work, int x, int y, uint32_t channel) {
    const rf_layer *layer = &work->layer;
    const size_t row = (2 * (size_t)y + 1) * layer->height / (2 * (size_t)work->target.height);
    const size_t column = (2 * (size_t)x + 1) * layer->width / (2 * (size_t)work->target.width);
    return cli_sample_value(layer->type, work->samples,
                            (row * layer->width + column) * layer->channels + channel);
}

static bool holds_labels(const overlay *work) {
    float labels[MAX_LABELS];
    size_t count = 0;
    for (int y = 0; y < work->target.height; y++) {
        for (int x = 0; x < work->target.width; x++) {
            const float value = value_at(work, x, y, 0);
            size_t known = 0;
            while (known < count && labels[known] != value)
                known++;
            if (known == MAX_LABELS || value != truncf(value) || fabsf(value) > INT32_MAX / 2.0)
                return false;
            labels[known] = value;
            count += known == count;
        }
    }
    return true;
}

static void draw_labels(const overlay *work) {
    for (int y = 0; y < work->target.height; y++) {
        for (int x = 0; x < work->target.width; x++) {
            const uint64_t bits = splitmix64(0, (uint64_t)(int32_t)value_at(work, x, y, 0));
            const rgb color = {(uint8_t)bits, (uint8_t)(bits >> 8), (uint8_t)(bits >> 16)};
            canvas_blend(work->target, x, y, color, OPACITY);
        }
    }
}

static void draw_values(const overlay *work) {
    const uint32_t shown = work->layer.channels < 3 ? 1 : 3;
    double least = INFINITY, most = -INFINITY;
    for (int y = 0; y < work->target.height; y++) {
        for (int x = 0; x < work->target.width; x++) {
            for (uint32_t channel = 0; channel < shown; channel++) {
                const double value = value_at(work, x, y, channel);
                least = isfinite(value) ? fmin(least, value) : least;
                most = isfinite(value) ? fmax(most, value) : most;
            }
        }
    }
    for (int y = 0; y < work->target.height; y++) {
        for (int x = 0; x < work->target.width; x++) {
            uint8_t levels[3];
            for (uint32_t i = 0; i < 3; i++) {
                const double share = (value_at(work, x, y, i % shown) - least) / (most - least);
                levels[i] = (uint8_t)lround(UINT8_MAX * fmin(fmax(share, 0), 1));
            }
            canvas_blend(work->target, x, y, (rgb){levels[0], levels[1], levels[2]}, OPACITY);
        }
    }
}

int overlay_draw(canvas target, const rf_store *store, uint32_t index, uint32_t layer_number) {
    const rf_layer layer = store_layer(store, index, layer_number);
    if (layer.width == 0)
        return CLI_OK;
    void *samples = allocate(cli_layer_bytes(&layer), 1);
    const int status =
        cli_check(rf_store_read_layer(store, index, layer.name, RF_CHANNELS_LAST, samples));
    const overlay work = {target, layer, samples};
    if (status == CLI_OK)
        (layer.channels == 1 && holds_labels(&work) ? draw_labels : draw_values)(&work);
    free(samples);
    return status;
}
