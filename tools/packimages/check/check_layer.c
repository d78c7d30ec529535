#include "check_layer.h"

#include "alloc.h"
#include "paths.h"
#include "planes/raster.h"
#include "sizes.h"

#include <math.h>
#include <stdlib.h>

/* A reading of an array's axes that stretches the picture by more than this is the wrong one. */
#define MOST_LIKELY_STRETCH 4

typedef struct layer_check {
    const pack_options *options;
    frame *view;
    layer_file *layer;
    image_header image; /* as it is turned */
    char *label;
} layer_check;

static image_header turned_shape(const layer_check *check, layer_axes axes) {
    const image_header shape = layer_shape(&check->layer->header, axes);
    return header_as_turned(check->options, &shape);
}

static bool could_be(const layer_check *check, layer_axes axes) {
    const image_header shape = turned_shape(check, axes);
    const double stretch =
        (double)shape.width * check->image.height / ((double)shape.height * check->image.width);
    const bool may_be_stretched =
        check->layer->may_be_stretched || axes == check->options->layers.axes;
    return shape.channels <= RF_MAX_LAYER_CHANNELS &&
           (!why_not_covering(check->view, &shape, &check->image) ||
            (may_be_stretched && fmax(stretch, 1 / stretch) <= MOST_LIKELY_STRETCH));
}

/* --layer-channels decides unless only the other order of axes fits the image, so that one pack can
 * have layers of both kinds. */
static bool settle_axes(const layer_check *check) {
    layer_file *layer = check->layer;
    const image_header *array = &layer->header;
    if (!array->channels_may_be_first)
        layer->axes = AXES_CHANNELS_LAST;
    if (layer->axes != AXES_UNKNOWN)
        return true;
    const bool first = could_be(check, AXES_CHANNELS_FIRST);
    const bool last = could_be(check, AXES_CHANNELS_LAST);
    layer->axes = first == last ? check->options->layers.axes
                  : first       ? AXES_CHANNELS_FIRST
                                : AXES_CHANNELS_LAST;
    if (layer->axes != AXES_UNKNOWN)
        return true;
    return frame_reject(
        check->view, "%sits shape (%u, %u, %u) fits the image of %ux%u %s", check->label,
        array->height, array->width, array->channels, check->image.width, check->image.height,
        first ? "with the channels both first and last; choose with --layer-channels"
        : layer->may_be_stretched
            ? "with up to 1,024 channels neither first nor last; choose with --layer-channels"
            : "with up to 1,024 channels neither first nor last; give it the image's "
              "proportions, or if it is the whole image squeezed, use --stretch-layers");
}

static bool check_shape(const layer_check *check) {
    const image_header shape = turned_shape(check, check->layer->axes);
    if (shape.channels > RF_MAX_LAYER_CHANNELS)
        return frame_reject(check->view, "%sit has %u channels, past the limit of %d; split it",
                            check->label, shape.channels, RF_MAX_LAYER_CHANNELS);
    const char *why = why_not_covering(check->view, &shape, &check->image);
    return !why || check->layer->may_be_stretched ||
           frame_reject(check->view,
                        "%sit is %ux%u but the image is %ux%u%s; if it is the whole image "
                        "squeezed, use --stretch-layers",
                        check->label, shape.width, shape.height, check->image.width,
                        check->image.height, why);
}

static rf_sample_type sample_type_of(const image_header *header) {
    if (header->kind == SAMPLES_UNSIGNED)
        return header->bits == 8 ? RF_SAMPLE_U8 : RF_SAMPLE_U16;
    return header->bits == 16 ? RF_SAMPLE_F16 : RF_SAMPLE_F32;
}

/* A layer as fine as its image takes the stored image's size. A coarser one keeps its own, less
 * the part that --downscale cuts from the image, unless the stored image is smaller still. */
static uint32_t stored_side(uint32_t layer_px, const axis_blocks *axis, uint32_t stored_px) {
    if (layer_px >= axis->image_px)
        return stored_px;
    const double kept = (double)axis->stored_px * axis->block_px / axis->image_px;
    return (uint32_t)fmin(fmax(round(layer_px * kept), 1), stored_px);
}

static void describe(const layer_check *check) {
    const image_header shape = turned_shape(check, check->layer->axes);
    const rf_camera *camera = &check->view->image.camera;
    const block_grid grid =
        make_block_grid(check->image.width, check->image.height, check->options->downscale);
    check->layer->stored = (rf_layer){
        .size = sizeof(rf_layer),
        .name = check->layer->name,
        .type = sample_type_of(&shape),
        .channels = shape.channels,
        .width = stored_side(shape.width, &grid.x, camera->width),
        .height = stored_side(shape.height, &grid.y, camera->height),
    };
}

void check_layer(const pack_options *options, frame *view, layer_file *layer) {
    const layer_check check = {options, view, layer, header_as_turned(options, &view->header),
                               layer_label(layer)};
    image_file file;
    const bool read = image_read_as(IMAGE_LAYER, layer->path, IMAGE_HEADER_ONLY, &file);
    layer->header = file.header;
    layer->may_be_stretched |= options->layers.stretch;
    if (!is_file(layer->path))
        frame_reject(view, "%sthere is no such file; restore it, or use --no-layers", check.label);
    else if (!read)
        frame_reject(view, "%s%s", check.label, file.message);
    else if (settle_axes(&check) && check_shape(&check))
        describe(&check);
    free(check.label);
}
