#include "layers.h"

#include "alloc.h"
#include "check/layers.h"
#include "layer_samples.h"

#include <stdlib.h>

static bool succeeded(rf_status status, frame_pixels *pixels) {
    if (status != RF_OK)
        pixels->error = copy_text(rf_last_error());
    return status == RF_OK;
}

static bool encode_layer(const pack_options *options, frame *view, const layer_file *layer,
                         frame_pixels *pixels, rf_encoded_image *encoded) {
    const rf_layout layout =
        layer->axes == AXES_CHANNELS_FIRST ? RF_CHANNELS_FIRST : RF_CHANNELS_LAST;
    void *samples;
    const bool added =
        load_layer(options, view, layer, pixels, &samples) &&
        succeeded(rf_encoded_image_add_layer(encoded, &layer->stored, layout, samples), pixels);
    free(samples);
    return added;
}

bool add_layers(const pack_options *options, const rf_writer *writer, frame *view,
                frame_pixels *pixels, rf_encoded_image *encoded) {
    for (size_t i = 0; i < view->layers.count; i++) {
        layer_file *layer = &view->layers.files[i];
        uint32_t reused = 0;
        if (!layer_source_tag(options, view, layer, &layer->stored.source_tag) ||
            (writer &&
             !succeeded(rf_writer_reuse_layer(writer, encoded, &layer->stored, &reused), pixels)) ||
            (!reused && !encode_layer(options, view, layer, pixels, encoded)))
            return false;
        layer->reused = reused;
    }
    return true;
}

static bool is_shrunk(const layer_file *file) {
    const image_header shape = layer_shape(&file->header, file->axes);
    return (uint64_t)file->stored.width * file->stored.height <
           (uint64_t)shape.width * shape.height;
}

static void note_layer(dataset *set, const layer_tally *found) {
    const layer_file *first = found->first;
    bool one_size = true, rounded = false, widened = false, shrunk = false;
    size_t reused = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const layer_file *file = layers_find(&set->frames[i].layers, first->name);
        if (set->frames[i].state != FRAME_GOOD || !file)
            continue;
        one_size &= file->stored.width == first->stored.width &&
                    file->stored.height == first->stored.height;
        rounded |= file->header.kind == SAMPLES_DOUBLE;
        widened |= file->header.kind == SAMPLES_WIDE_INTEGER;
        reused += file->reused;
        shrunk |= is_shrunk(file);
    }
    char *packed_before =
        reused ? format_text("; %s of them packed before", cli_format_count(reused).text)
               : copy_text("");
    dataset_note(set, "layer", "%s: %s%s%s, at %ux%u%s%s, from %s%s", first->name,
                 cli_format_samples(&first->stored).text, rounded ? " (rounded from f64)" : "",
                 widened ? " (for signed or wide integers)" : "", first->stored.width,
                 first->stored.height, one_size ? "" : " and other sizes",
                 shrunk ? " (shrunk to fit the images)" : "",
                 cli_format_quantity(found->count, "file").text, packed_before);
    free(packed_before);
}

void note_layers(dataset *set) {
    layer_tally tallies[RF_MAX_LAYERS + 1];
    const size_t names = tally_layers(set, tallies);
    for (size_t i = 0; i < names; i++)
        note_layer(set, &tallies[i]);
}
