#include "pixels.h"

#include "alloc.h"

#include <stdlib.h>

static bool same_layout(const image_header *a, const image_header *b) {
    return a->width == b->width && a->height == b->height && a->channels == b->channels &&
           a->bits == b->bits;
}

bool load_color_and_depth(const pack_options *options, frame *view, frame_pixels *pixels) {
    (void)options;
    image_file file;
    bool decoded = image_read(view->path, IMAGE_WITH_PIXELS, &file);
    pixels->planes.color = file.pixels;
    if (file.out_of_memory) {
        pixels->error = copy_text(file.message);
        return false;
    }
    if (!decoded)
        return frame_reject(view, "%s", file.message);
    if (!same_layout(&file.header, &view->header))
        return frame_reject(view, "the file changed while it was being packed; pack again");
    if (file.message[0])
        pixels->warning = copy_text(file.message);
    return true;
}

void frame_pixels_free(frame_pixels *pixels) {
    free(pixels->planes.color);
    free(pixels->planes.mask);
    free(pixels->planes.depth);
    free(pixels->warning);
    free(pixels->error);
}

/* The pixels, and a progressive JPEG's coefficients. */
uint64_t loading_bytes(const pack_options *options, const frame *view) {
    (void)options;
    return 3 * image_bytes(&view->header);
}
