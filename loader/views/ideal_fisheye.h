/* How much of an ideal fisheye's view the real image fills. */
#ifndef RF_VIEWS_IDEAL_FISHEYE_H
#define RF_VIEWS_IDEAL_FISHEYE_H

#include "geometry/warp.h"
#include "rayfeed.h"

/* The smallest rectangle around the pixels that land well inside the image, which is as large as
 * the view. All zeros if none does. */
rf_rect rf_ideal_fisheye_rect(const rf_warp *warp, uint32_t width, uint32_t height);

#endif
