#include "sizes.h"

#include <math.h>
#include <stddef.h>

bool one_scale_explains(const double from[2], const double to[2]) {
    return fmax((to[0] - 1) / from[0], (to[1] - 1) / from[1]) <
           fmin((to[0] + 1) / from[0], (to[1] + 1) / from[1]);
}

bool sides_are_swapped(const double a[2], const double b[2]) {
    const double swapped[2] = {b[1], b[0]};
    return !one_scale_explains(a, b) && one_scale_explains(a, swapped);
}

const char *why_not_covering(const frame *view, const image_header *file,
                             const image_header *image) {
    const double sizes[2][2] = {{image->width, image->height}, {file->width, file->height}};
    const double *larger = sizes[file->width + file->height > image->width + image->height];
    const double *smaller = sizes[larger == sizes[0]];
    const double *stated = view->calibration.size_px;
    if (one_scale_explains(larger, smaller) ||
        (view->is_stretched && file->width == stated[0] && file->height == stated[1]))
        return NULL;
    return sides_are_swapped(larger, smaller)
               ? ": width and height are swapped; turn it as the image is packed, which is upright "
                 "only with --exif-rotate"
               : ", and no single scale explains that; make it cover the whole image, with no crop "
                 "or border";
}
