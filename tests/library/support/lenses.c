#include "lenses.h"

const double test_transform[12] = {1.2, 0, 1.6, 0.5, 0, 2, 0, -3, -1.6, 0, 1.2, 0.25};

rf_camera lens_camera(rf_lens lens, uint32_t index, uint32_t width, uint32_t height) {
    static const double distortions[LENS_COUNT][12] = {
        [RF_LENS_OPENCV] = {-0.21, 0.06, 0.002, -0.003, -0.008, 0.02},
        [RF_LENS_POLYNOMIAL] = {0.32, 0.05, -0.03, 0.002, 0.002, -0.001},
        [RF_LENS_FISHEYE] = {-0.04, 0.003, 0, 0, 0.001, -0.002, 0.001, 0.002},
        [RF_LENS_FISHEYE624] = {0.03, -0.004, 0, 0, 0, 0, 0.001, 0.002, -0.001, 0, 0.001, 0},
        [RF_LENS_FOV] = {0.9},
        [RF_LENS_DIVISION] = {-0.3},
        [RF_LENS_EUCM] = {0.62, 1.1},
    };
    rf_camera camera = plain_camera(index, width, height);
    camera.lens = lens;
    memcpy(camera.distortion, distortions[lens], sizeof distortions[lens]);
    return camera;
}

rf_view_request view_request(const double *world_transform) {
    return (rf_view_request){
        .size = sizeof(rf_view_request), .device = test_device, .world_transform = world_transform};
}

ray_list camera_rays(const rf_camera *camera, rf_view_request request) {
    size_t count = request.rect.width ? (size_t)request.rect.width * request.rect.height
                                      : (size_t)camera->width * camera->height;
    rf_batch batch = guarded_batch(count);
    assert_ok(rf_camera_rays(camera, &request, &batch, NULL));
    ray_list rays = download(test_device, &batch, count);
    release_batch(&batch, count);
    return rays;
}

bool has_direction(const ray_list *rays, size_t ray) {
    const float *direction = rays->batch.direction + 3 * ray;
    return direction[0] != 0 || direction[1] != 0 || direction[2] != 0;
}
