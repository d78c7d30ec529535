#include "geometry/box.h"

#include "base/error.h"

/* Far past any scene, and leaves the arithmetic of a grid's coarsest level finite. */
#define MAX_COORDINATE 1e15F

rf_status rf_box_check(const rf_box *box) {
    for (int axis = 0; axis < 3; axis++)
        if (!(box->min[axis] >= -MAX_COORDINATE && box->max[axis] <= MAX_COORDINATE &&
              box->max[axis] - box->min[axis] >= 1 / MAX_COORDINATE))
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "the box runs from %g to %g along %c; it must be finite, with min below "
                           "max and both within 1e15",
                           box->min[axis], box->max[axis], 'x' + axis);
    return RF_OK;
}
