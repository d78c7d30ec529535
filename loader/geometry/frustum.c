#include "geometry/frustum.h"

#include "geometry/ray.h"

/* Directions are probed on a lattice over the image. A pinhole's extremes are in its corners. */
#define PROBES_ACROSS 33

/* In radians from the axis. The planes of a narrower view would be lost in rounding. */
#define NARROWEST_FOR_PLANES 0.01F
#define WIDEST_FOR_PLANES 1.4F

typedef struct probed {
    float widest;          /* the largest angle from the axis, in the world */
    float coarsest;        /* the largest angle between neighbouring probes */
    float low[2], high[2]; /* of x / z and y / z */
    bool any_found, any_missing;
} probed;

static float angle_between(rf_vec3 a, rf_vec3 b) {
    return atan2f(rf_length(rf_cross(a, b)), rf_dot(a, b));
}

static void include_direction(probed *seen, const rf_device_camera *device_camera,
                              rf_vec3 direction) {
    const float slopes[2] = {direction.x / direction.z, direction.y / direction.z};
    const rf_vec3 ahead = rf_vec3_of(0, 0, 1);
    seen->any_found = true;
    seen->widest = fmaxf(seen->widest, angle_between(ahead, direction));
    seen->widest = fmaxf(seen->widest, angle_between(rf_to_world(device_camera, ahead),
                                                     rf_to_world(device_camera, direction)));
    for (int axis = 0; axis < 2; axis++) {
        seen->low[axis] = fminf(seen->low[axis], slopes[axis]);
        seen->high[axis] = fmaxf(seen->high[axis], slopes[axis]);
    }
}

static probed probe(const rf_camera *camera, const rf_device_camera *device_camera, int across) {
    probed seen = {.low = {INFINITY, INFINITY}, .high = {-INFINITY, -INFINITY}};
    rf_vec3 latest[PROBES_ACROSS] = {0}; /* in each column; zero where the lens has no ray */
    for (int j = 0; j < across; j++) {
        for (int i = 0; i < across; i++) {
            rf_vec3 direction;
            if (rf_lens_direction(
                    device_camera, (float)camera->width * (float)i / (float)(across - 1),
                    (float)camera->height * (float)j / (float)(across - 1), &direction)) {
                include_direction(&seen, device_camera, direction);
            } else {
                direction = rf_vec3_of(0, 0, 0);
                seen.any_missing = true;
            }
            const rf_vec3 neighbours[2] = {latest[i], latest[i ? i - 1 : 0]};
            for (int k = 0; k < 2; k++)
                if (rf_length(neighbours[k]) > 0 && rf_length(direction) > 0)
                    seen.coarsest = fmaxf(seen.coarsest, angle_between(direction, neighbours[k]));
            latest[i] = direction;
        }
    }
    return seen;
}

static void add_planes(rf_frustum *frustum, const rf_device_camera *device_camera,
                       const probed *seen, float margin) {
    const float widening = margin / powf(cosf(seen->widest + margin), 2);
    const float left = seen->low[0] - widening, right = seen->high[0] + widening;
    const float top = seen->low[1] - widening, bottom = seen->high[1] + widening;
    const rf_vec3 corners[4] = {
        {left, top, 1}, {right, top, 1}, {right, bottom, 1}, {left, bottom, 1}};
    for (int side = 0; side < 4; side++) {
        const rf_vec3 normal =
            rf_normalized(rf_cross(rf_to_world(device_camera, corners[side]),
                                   rf_to_world(device_camera, corners[(side + 1) % 4])));
        const bool inward = rf_dot(normal, rf_to_world(device_camera, corners[(side + 2) % 4])) > 0;
        frustum->inward[side] = rf_scaled(normal, inward ? 1.0F : -1.0F);
    }
}

rf_frustum rf_frustum_of(const rf_camera *camera, const rf_world *world) {
    const rf_device_camera device_camera = rf_device_camera_of(camera, world);
    const bool straight = device_camera.lens == RF_LENS_PINHOLE;
    const probed seen = probe(camera, &device_camera, straight ? 2 : PROBES_ACROSS);

    /* The margin covers what lies between probes. It is wider near the rim of a lens, where
     * directions change fastest. */
    const float margin = 1e-4F + (straight ? 0 : seen.coarsest * (seen.any_missing ? 4.0F : 1.0F));
    const bool unknown = !seen.any_found || seen.coarsest == 0;
    const float half_angle = unknown ? RF_PI : fminf(seen.widest + margin, RF_PI);
    rf_frustum frustum = {
        .tip = rf_vec3_of(device_camera.pose[0][3], device_camera.pose[1][3],
                          device_camera.pose[2][3]),
        .axis = rf_normalized(rf_to_world(&device_camera, rf_vec3_of(0, 0, 1))),
        .cosine = cosf(half_angle),
        .sine = fmaxf(sinf(half_angle), 0),
    };
    if (half_angle > NARROWEST_FOR_PLANES && half_angle < WIDEST_FOR_PLANES)
        add_planes(&frustum, &device_camera, &seen, margin);
    return frustum;
}
