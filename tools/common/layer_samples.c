#include "layer_samples.h"

#include "float16.h"
#include "store_access.h"

#include <string.h>

static const struct {
    const char *name;
    size_t bytes;
} SAMPLE_TYPES[] = {
    [RF_SAMPLE_F32] = {"f32", 4},
    [RF_SAMPLE_U8] = {"u8", 1},
    [RF_SAMPLE_U16] = {"u16", 2},
    [RF_SAMPLE_F16] = {"f16", 2},
};

const char *cli_sample_type_name(rf_sample_type type) {
    return SAMPLE_TYPES[type].name;
}

cli_label cli_format_samples(const rf_layer *layer) {
    cli_label label;
    snprintf(label.text, sizeof label.text, "%u channel%s of %s", layer->channels,
             layer->channels == 1 ? "" : "s", cli_sample_type_name(layer->type));
    return label;
}

size_t cli_layer_pixel_bytes(const rf_layer *layer) {
    return layer->channels * SAMPLE_TYPES[layer->type].bytes;
}

size_t cli_layer_bytes(const rf_layer *layer) {
    return (size_t)layer->width * layer->height * cli_layer_pixel_bytes(layer);
}

rf_sample_type cli_color_type(const rf_image *image) {
    if (image->is_float)
        return image->bits == 16 ? RF_SAMPLE_F16 : RF_SAMPLE_F32;
    return image->bits == 8 ? RF_SAMPLE_U8 : RF_SAMPLE_U16;
}

float cli_sample_value(rf_sample_type type, const void *samples, size_t index) {
    if (type == RF_SAMPLE_F32)
        return ((const float *)samples)[index];
    if (type == RF_SAMPLE_U8)
        return ((const uint8_t *)samples)[index];
    const uint16_t bits = ((const uint16_t *)samples)[index];
    return type == RF_SAMPLE_F16 ? half_to_float(bits) : (float)bits;
}

int cli_find_layer(const rf_store *store, const char *name, uint32_t *number) {
    const uint32_t count = store_info(store).layer_count;
    for (*number = 0; *number < count; ++*number)
        if (strcmp(store_layer(store, 0, *number).name, name) == 0)
            return CLI_OK;
    return cli_fail("the store has no layer %s; %s", name,
                    count ? "`rayfeed info` lists those that it has"
                          : "add layers with `packimages --layer NAME=DIR`");
}
