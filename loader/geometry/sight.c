#include "geometry/sight.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/shuffle.h"
#include "geometry/ray.h"

/* For each axis, one face and the tangents at up to four edges. */
#define MOST_PLANES 15

/* These are distances between directions of unit length, and so about angles in radians. */
#define ROUNDING_MARGIN 1e-4F
#define RIM_MARGIN 0.05F /* directions change ever faster towards the rim of a lens */
#define FINEST_RADIUS 0.003F

/* Nine probes bound a pinhole's directions exactly. For other lenses, these factors allow for the
 * curvature between probes. */
#define BULGE 1.15F
#define RIM_BULGE 1.5F

/* In focal lengths. Between the probes of a wider rectangle, the directions could wrap all the way
 * around. */
#define WIDEST_PROBED 1.0F

#define RIM_TOLERANCE 5e-4F
#define MOST_RIM_STEPS 52

/* Undistorting is most of the work, and images that share a lens repeat it at the same points. */
#define REMEMBERED_PROBES (1U << 15)

typedef struct probe {
    uint64_t key;      /* of the intrinsics and the point */
    rf_vec3 direction; /* in the camera's frame */
    bool past_rim;     /* the lens has no ray at the point, and this is the nearest one */
} probe;

struct rf_sight {
    rf_box box;
    rf_device_camera camera;
    uint64_t intrinsics_hash;
    uint32_t plane_count;
    rf_vec3 outward[MOST_PLANES];
    probe probes[REMEMBERED_PROBES];
};

rf_sight *rf_sight_create(const rf_box *box) {
    rf_sight *sight = calloc(1, sizeof *sight);
    if (sight)
        sight->box = *box;
    return sight;
}

static void add_plane(rf_sight *sight, int first_axis, double first, double second) {
    const double length = hypot(first, second);
    float normal[3] = {0};
    normal[first_axis] = (float)(first / length);
    normal[(first_axis + 1) % 3] = (float)(second / length);
    sight->outward[sight->plane_count++] = rf_vec3_of(normal[0], normal[1], normal[2]);
}

/* Seen along the third axis, the box is a rectangle, and the planes are its tangents. */
static void add_tangents(rf_sight *sight, int axis, const double *across, const double *down) {
    for (int corner = 0; corner < 4; corner++) {
        const double x = across[corner % 2], y = down[corner / 2];
        bool left = false, right = false;
        for (int other = 0; other < 4; other++) {
            const double side = x * down[other / 2] - y * across[other % 2];
            left |= side > 0;
            right |= side < 0;
        }
        if (left != right)
            add_plane(sight, axis, left ? y : -y, left ? -x : x);
    }
}

/* A camera within the box gets no plane, so that all its pixels see it. */
static void bound_box(rf_sight *sight) {
    double sides[3][2];
    for (int axis = 0; axis < 3; axis++) {
        const double tip = sight->camera.pose[axis][3];
        const double low = sight->box.min[axis], high = sight->box.max[axis];
        /* Widened, since the box and the camera's position were rounded to single precision. */
        sides[axis][0] = low - tip - 0x1p-22 * (fabs(low) + fabs(tip));
        sides[axis][1] = high - tip + 0x1p-22 * (fabs(high) + fabs(tip));
    }
    sight->plane_count = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (sides[axis][0] > 0 || sides[axis][1] < 0)
            add_plane(sight, axis, sides[axis][0] > 0 ? -1 : 1, 0);
        add_tangents(sight, axis, sides[axis], sides[(axis + 1) % 3]);
    }
}

void rf_sight_set_camera(rf_sight *sight, const rf_camera *camera, const rf_world *world) {
    sight->camera = rf_device_camera_of(camera, world);
    sight->intrinsics_hash = rf_hash(camera, offsetof(rf_camera, camera_to_world), 0);
    bound_box(sight);
}

/* Where the rim would be if the lens had only radial terms, as a fraction of the way from the
 * principal point to (x, y). It is 0 for a lens that is no polynomial. */
static float likely_rim(const rf_device_camera *camera, float x, float y) {
    const float down = (y - camera->cy) * camera->inverse_fy;
    const float across = (x - camera->cx - camera->skew * down) * camera->inverse_fx;
    return rf_distort(camera, RF_TERMS_RADIAL, sqrtf(camera->widest), 0).x / hypotf(across, down);
}

/* The points that have a ray are a convex region around the principal point, so a search on the way
 * from there finds the last one. Each try costs up to 32 of Newton's steps. So it starts at the
 * likely rim, and doubles its stride until it has crossed the true one. Then it bisects. False
 * if it met no point without a ray. */
static bool find_rim(const rf_device_camera *camera, float x, float y, rf_vec3 *last) {
    *last = rf_vec3_of(0, 0, 1);
    float inside = 0, outside = 1;
    float share = likely_rim(camera, x, y) * (1 - RIM_TOLERANCE / 3);
    float stride = share * RIM_TOLERANCE * 2 / 3;
    for (int step = 0; step < MOST_RIM_STEPS && outside - inside > RIM_TOLERANCE * inside; step++) {
        if (!(share > inside && share < outside)) {
            share = (inside + outside) / 2;
            stride = 0;
        }
        rf_vec3 direction;
        if (rf_lens_direction(camera, camera->cx + share * (x - camera->cx),
                              camera->cy + share * (y - camera->cy), &direction)) {
            inside = share;
            *last = direction;
            share += stride;
        } else {
            outside = share;
            share -= stride;
        }
        stride *= 2;
    }
    return outside < 1;
}

/* The direction at the point or, if it is past the rim, the nearest one. */
static bool is_past_rim(const rf_device_camera *camera, float x, float y, rf_vec3 *direction) {
    const float rim = likely_rim(camera, x, y);
    if (rim > 0 && rim < 1 && find_rim(camera, x, y, direction))
        return true;
    if (rf_lens_direction(camera, x, y, direction))
        return false;
    (void)find_rim(camera, x, y, direction);
    return true;
}

static const probe *probe_at(rf_sight *sight, float x, float y) {
    uint64_t point;
    memcpy(&point, (float[]){x, y}, sizeof point);
    const uint64_t key = rf_mix(sight->intrinsics_hash, point);
    probe *known = &sight->probes[key % REMEMBERED_PROBES];
    if (known->key != key) {
        known->key = key;
        known->past_rim = is_past_rim(&sight->camera, x, y, &known->direction);
    }
    return known;
}

/* A rectangle, in pixels. */
typedef struct cell {
    float x, y, width, height;
} cell;

static rf_vec3 in_world(const rf_sight *sight, const probe *found) {
    return rf_normalized(rf_to_world(&sight->camera, found->direction));
}

/* A cell's directions in the world are within radius + margin of that of its middle. */
typedef struct ball {
    float radius, margin;
} ball;

static ball bound_cell(rf_sight *sight, cell area, rf_vec3 middle) {
    float square = 0;
    bool at_rim = false;
    for (int j = 0; j < 3; j++) {
        for (int i = 0; i < 3; i++) {
            /* A convex region that holds the other eight holds the middle too. */
            if (i == 1 && j == 1)
                continue;
            const probe *found = probe_at(sight, area.x + area.width * (float)i / 2,
                                          area.y + area.height * (float)j / 2);
            const rf_vec3 offset = rf_difference(in_world(sight, found), middle);
            square = RF_MAX(square, rf_dot(offset, offset));
            at_rim |= found->past_rim;
        }
    }
    return at_rim ? (ball){RIM_BULGE * sqrtf(square), RIM_MARGIN}
                  : (ball){BULGE * sqrtf(square), ROUNDING_MARGIN};
}

static float beyond_planes(const rf_sight *sight, rf_vec3 direction) {
    float farthest = -1;
    for (uint32_t i = 0; i < sight->plane_count; i++)
        farthest = RF_MAX(farthest, rf_dot(sight->outward[i], direction));
    return farthest;
}

typedef enum verdict { MISSES, MAY_HIT, IN_DOUBT } verdict;

static verdict judge(rf_sight *sight, cell area) {
    const rf_device_camera *camera = &sight->camera;
    const float down = area.height * camera->inverse_fy;
    const float across = (area.width + fabsf(camera->skew) * down) * camera->inverse_fx;
    const rf_vec3 middle =
        in_world(sight, probe_at(sight, area.x + area.width / 2, area.y + area.height / 2));
    const float beyond = beyond_planes(sight, middle);
    if (beyond <= 0)
        return MAY_HIT;
    if (RF_MAX(across, down) <= WIDEST_PROBED) {
        const ball bound = bound_cell(sight, area, middle);
        if (beyond > bound.radius + bound.margin)
            return MISSES;
        if (bound.radius < RF_MAX(bound.margin, FINEST_RADIUS))
            return MAY_HIT;
    }
    return RF_MAX(area.width, area.height) <= 1 ? MAY_HIT : IN_DOUBT;
}

/* Depth first, but all four quarters are judged before any is cut again. Each halving of a side of
 * at most 2^16 pixels leaves three cells waiting. */
bool rf_sight_may_hit(rf_sight *sight, rf_rect pixels) {
    const cell whole = {(float)pixels.x, (float)pixels.y, (float)pixels.width,
                        (float)pixels.height};
    const verdict of_whole = judge(sight, whole);
    if (of_whole != IN_DOUBT)
        return of_whole == MAY_HIT;
    cell in_doubt[3 * 16 + 1];
    in_doubt[0] = whole;
    for (size_t count = 1; count > 0;) {
        const cell area = in_doubt[--count];
        const float width = area.width / 2, height = area.height / 2;
        for (int i = 0; i < 4; i++) {
            const cell quarter = {area.x + (i & 1 ? width : 0), area.y + (i & 2 ? height : 0),
                                  width, height};
            const verdict found = judge(sight, quarter);
            if (found == MAY_HIT)
                return true;
            if (found == IN_DOUBT)
                in_doubt[count++] = quarter;
        }
    }
    return false;
}
