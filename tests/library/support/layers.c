#include "layers.h"

uint32_t layer_sample_bytes(const layer_spec *spec) {
    return spec->type == RF_SAMPLE_F32 ? 4 : spec->type == RF_SAMPLE_U8 ? 1 : 2;
}

uint32_t layer_pixel_bytes(const layer_spec *spec) {
    return spec->channels * layer_sample_bytes(spec);
}

static uint32_t side_of(uint32_t image_side, uint32_t tenths) {
    const uint32_t side = tenths ? image_side * tenths / 10 : image_side;
    return side ? side : 1;
}

static uint64_t key_of(const layer_spec *spec, uint32_t index) {
    return scramble((uint64_t)index << 32 | (uint32_t)spec->name[0] << 16 | spec->channels);
}

rf_layer describe_layer(const layer_spec *spec, const image_spec *image, uint32_t index) {
    return (rf_layer){.size = sizeof(rf_layer),
                      .name = spec->name,
                      .type = spec->type,
                      .channels = spec->channels,
                      .width = side_of(image->width, spec->tenths_across),
                      .height = side_of(image->height, spec->tenths_down),
                      .source_tag = key_of(spec, index)};
}

/* Planes are noise and slopes by turns. Floats thus take any bits, NaN among them. */
void layer_pixel_at(const layer_spec *spec, uint32_t index, uint32_t x, uint32_t y,
                    uint8_t *pixel) {
    if (strcmp(spec->name, "place") == 0) {
        memcpy(pixel, (uint16_t[]){(uint16_t)(x + 1), (uint16_t)(y + 1)}, 2 * sizeof(uint16_t));
        return;
    }
    const uint64_t key = key_of(spec, index), noise = scramble(key + ((uint64_t)y << 16 | x));
    for (uint32_t plane = 0, count = layer_pixel_bytes(spec); plane < count; plane++)
        pixel[plane] =
            (uint8_t)(plane % 2 ? key + plane + x / 3 + y / 5 : (noise * (plane + 1)) >> 56);
}

file_contents render_layer(const layer_spec *spec, const image_spec *image, uint32_t index,
                           rf_layout layout) {
    const rf_layer layer = describe_layer(spec, image, index);
    const size_t pixels = (size_t)layer.width * layer.height, bytes = layer_sample_bytes(spec);
    const file_contents map = {allocate(pixels, layer_pixel_bytes(spec)),
                               pixels * layer_pixel_bytes(spec)};
    uint8_t pixel[RF_MAX_LAYER_CHANNELS * sizeof(float)];
    for (size_t i = 0; i < pixels; i++) {
        layer_pixel_at(spec, index, i % layer.width, i / layer.width, pixel);
        if (layout == RF_CHANNELS_LAST)
            memcpy(map.bytes + i * layer_pixel_bytes(spec), pixel, layer_pixel_bytes(spec));
        for (size_t channel = 0; layout == RF_CHANNELS_FIRST && channel < spec->channels; channel++)
            memcpy(map.bytes + (channel * pixels + i) * bytes, pixel + channel * bytes, bytes);
    }
    return map;
}

void add_layers(rf_encoded_image *encoded, const image_spec *image, uint32_t index,
                const layer_spec *layers, uint32_t layer_count) {
    for (uint32_t i = 0; i < layer_count; i++) {
        if (index < 32 && layers[i].lacked_by >> index & 1)
            continue;
        const rf_layout layout = (index + i) % 2 ? RF_CHANNELS_FIRST : RF_CHANNELS_LAST;
        const rf_layer layer = describe_layer(&layers[i], image, index);
        const file_contents map = render_layer(&layers[i], image, index, layout);
        assert_ok(rf_encoded_image_add_layer(encoded, &layer, layout, map.bytes));
        free(map.bytes);
    }
}

float time_of(uint32_t index) {
    return 0.25F * (float)index - 1;
}

test_capture make_layered_capture(const char *path, const image_spec *specs, uint32_t count,
                                  const layer_spec *layers, uint32_t layer_count) {
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open(path, NULL, &writer));
    for (uint32_t index = 0; index < count; index++) {
        rendered_image *rendered = render_image(specs[index], index);
        rendered->image.source_tag = index + 1;
        rendered->image.has_time = specs[index].split == RF_SPLIT_TRAIN;
        rendered->image.time = time_of(index);
        rf_encoded_image *encoded = encode_rendered_image(rendered);
        add_layers(encoded, &specs[index], index, layers, layer_count);
        assert_ok(rf_writer_append(writer, encoded));
        rf_encoded_image_free(encoded);
        free_rendered_image(rendered);
    }
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    return open_capture(path, specs, count);
}
