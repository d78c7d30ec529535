/* Whether a part of an image can see a box, whatever the lens.
 *
 * Planes through the camera bound all directions that hit the box. The directions of a rectangle of
 * pixels are bounded by a ball around that of its middle. A rectangle whose ball lies beyond a
 * plane cannot see the box, and one that is in doubt is cut into four.
 *
 * Checkpoints hold a hash of the answers, so a tighter bound needs a new order version. */
#ifndef RF_GEOMETRY_SIGHT_H
#define RF_GEOMETRY_SIGHT_H

#include "geometry/camera.h"

typedef struct rf_sight rf_sight;

/* The box must be checked. NULL if memory runs out. Release it with free(). */
rf_sight *rf_sight_create(const rf_box *box);

/* Looks through a checked camera from now on. The box is in the transformed world. */
void rf_sight_set_camera(rf_sight *sight, const rf_camera *camera, const rf_world *world);

/* False only if no ray through the rectangle hits the box. It may also be true of one whose rays
 * miss by a few pixels. */
bool rf_sight_may_hit(rf_sight *sight, rf_rect pixels);

#endif
