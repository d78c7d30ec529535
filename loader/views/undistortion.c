#include "views/undistortion.h"

#include <string.h>

#include "geometry/projection.h"
#include "views/ideal_fisheye.h"

#define MAX_ZOOM 1024
#define ZOOM_PROBES 32 /* on each edge */
#define EXTENT_CELLS 12

/* OpenCV's own numbers, on which its cameras depend. */
#define BORDER_STEPS 8
#define PERSPECTIVE_ITERATIONS 5
#define FISHEYE_ITERATIONS 10
#define FISHEYE_TOLERANCE 1e-8

/* ---- A pinhole of the same size ---- */

rf_extent rf_project_outline(const rf_device_camera *lens, const rf_camera *pinhole, rf_rect rect,
                             uint32_t probes) {
    rf_extent landed = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (uint32_t probe = 0; probe <= probes; probe++) {
        for (uint32_t edge = 0; edge < 4; edge++) {
            const double along = (double)probe / probes, across = edge % 2;
            float x = (float)((rect.x + rect.width * (edge < 2 ? along : across) - pinhole->cx) /
                              pinhole->fx);
            float y = (float)((rect.y + rect.height * (edge < 2 ? across : along) - pinhole->cy) /
                              pinhole->fy);
            if (!rf_lens_project(lens, &x, &y))
                return (rf_extent){-INFINITY, -INFINITY, INFINITY, INFINITY};
            landed = (rf_extent){fminf(landed.left, x), fminf(landed.top, y),
                                 fmaxf(landed.right, x), fmaxf(landed.bottom, y)};
        }
    }
    return landed;
}

static rf_camera without_distortion(rf_camera camera, rf_lens lens) {
    camera.lens = lens;
    camera.skew = 0;
    memset(camera.distortion, 0, sizeof camera.distortion);
    return camera;
}

static rf_camera zoomed(rf_camera camera, double zoom) {
    camera.fx *= zoom;
    camera.fy *= zoom;
    return camera;
}

static bool has_empty_border(rf_camera pinhole, const rf_device_camera *lens,
                             const rf_camera *seen) {
    const float slack = 0.01F;
    const rf_rect all = {0, 0, pinhole.width, pinhole.height};
    const rf_extent landed = rf_project_outline(lens, &pinhole, all, ZOOM_PROBES);
    return landed.left < -slack || landed.top < -slack ||
           landed.right > (float)seen->width + slack || landed.bottom > (float)seen->height + slack;
}

/* No zoom helps if the principal point is outside the image; the border is then ignored pixels. */
rf_camera rf_same_size_pinhole(const rf_camera *scaled, const rf_camera *seen) {
    const rf_camera pinhole = without_distortion(*scaled, RF_LENS_PINHOLE);
    const rf_device_camera lens = rf_device_camera_of(seen, &rf_same_world);
    double low = 1, high = MAX_ZOOM;
    if ((lens.lens == RF_LENS_PINHOLE && seen->skew == 0) ||
        !has_empty_border(pinhole, &lens, seen) ||
        has_empty_border(zoomed(pinhole, high), &lens, seen))
        return pinhole;
    while (high > low * 1.0001) {
        const double middle = sqrt(low * high);
        *(has_empty_border(zoomed(pinhole, middle), &lens, seen) ? &low : &high) = middle;
    }
    return zoomed(pinhole, high);
}

/* ---- The pinhole that keeps the most of the view ---- */

/* Gives the point (x, y, 1) that a lens shows at a place in the image, or NaN. */
typedef rf_point unprojection(const void *lens, double column, double row);

typedef struct intrinsics {
    rf_point focal, centre;
} intrinsics;

static bool is_sound(intrinsics k) {
    return k.focal.x > 0 && k.focal.y > 0 &&
           isfinite((float)(k.focal.x + k.focal.y + k.centre.x + k.centre.y));
}

/* Fits the largest rectangle within the undistorted border of the stretch from 0 to `last`. */
static intrinsics fit_inside_border(unprojection *unproject, const void *lens, rf_point last) {
    rf_point low = {-INFINITY, -INFINITY}, high = {INFINITY, INFINITY};
    for (int step = 0; step <= BORDER_STEPS; step++) {
        const double x = step * last.x / BORDER_STEPS, y = step * last.y / BORDER_STEPS;
        const rf_point near = {unproject(lens, 0, y).x, unproject(lens, x, 0).y};
        const rf_point far = {unproject(lens, last.x, y).x, unproject(lens, x, last.y).y};
        if (isnan(near.x + near.y + far.x + far.y))
            return (intrinsics){0};
        low = (rf_point){fmax(low.x, near.x), fmax(low.y, near.y)};
        high = (rf_point){fmin(high.x, far.x), fmin(high.y, far.y)};
    }
    const rf_point focal = {last.x / (high.x - low.x), last.y / (high.y - low.y)};
    return (intrinsics){focal, {-focal.x * low.x, -focal.y * low.y}};
}

static rf_camera pinhole_with(const rf_camera *camera, intrinsics k) {
    rf_camera pinhole = without_distortion(*camera, RF_LENS_PINHOLE);
    pinhole.fx = k.focal.x;
    pinhole.fy = k.focal.y;
    pinhole.cx = k.centre.x;
    pinhole.cy = k.centre.y;
    return pinhole;
}

static rf_point unproject_any(const void *lens, double column, double row) {
    rf_vec3 ray;
    if (!rf_lens_direction(lens, (float)column, (float)row, &ray) || !(ray.z > 0.01F))
        return (rf_point){NAN, NAN};
    return (rf_point){ray.x / ray.z, ray.y / ray.z};
}

bool rf_widest_pinhole(const rf_camera *camera, rf_camera *pinhole) {
    const rf_device_camera lens = rf_device_camera_of(camera, &rf_same_world);
    const intrinsics k =
        fit_inside_border(unproject_any, &lens, (rf_point){camera->width, camera->height});
    *pinhole = pinhole_with(camera, k);
    return is_sound(k);
}

/* ---- The cameras that OpenCV chooses ---- */

static rf_point normalized(const rf_warp *warp, double column, double row) {
    return (rf_point){(column - warp->image_centre.x) / warp->image_focal.x,
                      (row - warp->image_centre.y) / warp->image_focal.y};
}

/* A few fixed-point steps, which for a strong lens stop short of the true point. The camera is
 * sound all the same, as the pixels are made to fit it. */
static rf_point unproject_perspective(const void *lens, double column, double row) {
    const rf_warp *warp = lens;
    const rf_point seen = normalized(warp, column, row);
    rf_point point = seen;
    for (int iteration = 0; iteration < PERSPECTIVE_ITERATIONS; iteration++) {
        const double s = point.x * point.x + point.y * point.y;
        const double shrink = rf_warp_divisor(warp, s) / rf_warp_gain(warp, s);
        if (shrink < 0)
            return seen;
        const rf_point shift = rf_warp_decentering(warp, point.x, point.y);
        point = (rf_point){(seen.x - shift.x) * shrink, (seen.y - shift.y) * shrink};
    }
    return point;
}

/* Newton's method, on an angle of at most 90 degrees. */
static rf_point unproject_fisheye(const rf_warp *warp, uint32_t column, uint32_t row) {
    const rf_point seen = normalized(warp, column, row);
    const double *k = warp->radial, radius = fmin(hypot(seen.x, seen.y), M_PI / 2);
    if (radius <= FISHEYE_TOLERANCE)
        return seen;
    double angle = radius;
    for (int iteration = 0; iteration < FISHEYE_ITERATIONS; iteration++) {
        const double s = angle * angle;
        const double slope = 1 + (((9 * k[3] * s + 7 * k[2]) * s + 5 * k[1]) * s + 3 * k[0]) * s;
        const double step = (angle * rf_warp_gain(warp, s) - radius) / slope;
        angle -= step;
        if (fabs(step) < FISHEYE_TOLERANCE && angle >= 0)
            return (rf_point){seen.x * tan(angle) / radius, seen.y * tan(angle) / radius};
    }
    return (rf_point){NAN, NAN};
}

/* Centres the middles of the four edges, and zooms until the nearest of them is on the border. */
static intrinsics fit_inside_fisheye(const rf_warp *warp, uint32_t width, uint32_t height,
                                     double aspect) {
    const rf_point middles[] = {
        unproject_fisheye(warp, width / 2, 0), unproject_fisheye(warp, width, height / 2),
        unproject_fisheye(warp, width / 2, height), unproject_fisheye(warp, 0, height / 2)};
    rf_point mean = {0, 0}, low = middles[0], high = middles[0];
    for (int i = 0; i < 4; i++) {
        mean = (rf_point){mean.x + middles[i].x / 4, mean.y + middles[i].y / 4};
        low = (rf_point){fmin(low.x, middles[i].x), fmin(low.y, middles[i].y)};
        high = (rf_point){fmax(high.x, middles[i].x), fmax(high.y, middles[i].y)};
    }
    const double focal = fmax(0.5 * width / fmin(mean.x - low.x, high.x - mean.x),
                              0.5 * height / fmin(mean.y - low.y, high.y - mean.y));
    return (intrinsics){{focal, focal / aspect},
                        {0.5 * width - mean.x * focal, 0.5 * height - mean.y * focal}};
}

static bool has_terms_from(const rf_camera *camera, size_t first) {
    for (size_t i = first; i < sizeof camera->distortion / sizeof *camera->distortion; i++)
        if (camera->distortion[i] != 0)
            return true;
    return false;
}

bool rf_has_warp(const rf_camera *camera, rf_undistortion undistortion) {
    if (undistortion == RF_UNDISTORT_SAME_SIZE || camera->skew != 0)
        return false;
    if (camera->lens == RF_LENS_OPENCV || camera->lens == RF_LENS_POLYNOMIAL)
        return undistortion == RF_UNDISTORT_GSPLAT || has_terms_from(camera, 0);
    return camera->lens == RF_LENS_FISHEYE && !has_terms_from(camera, 4);
}

/* gsplat and nerfstudio hold a lens's terms in single precision. */
static void take_terms(rf_warp *warp, const rf_camera *camera) {
    static const uint8_t as_opencv[] = {0, 1, 4, 8, 2, 3, 5, 6, 7},
                         in_order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
    const uint8_t *index = camera->lens == RF_LENS_OPENCV ? as_opencv : in_order;
    for (int i = 0; i < 4; i++)
        warp->radial[i] = rf_as_float(camera->distortion[*index++]);
    for (int i = 0; i < 2; i++)
        warp->tangential[i] = rf_as_float(camera->distortion[*index++]);
    for (int i = 0; i < 3; i++)
        warp->divisor[i] = rf_as_float(camera->distortion[*index++]);
}

/* Moves the principal point, and rounds as nerfstudio does, which holds K in single precision. */
static intrinsics shifted(intrinsics k, float shift, rf_undistortion undistortion) {
    if (undistortion != RF_UNDISTORT_NERFSTUDIO)
        return (intrinsics){k.focal, {k.centre.x + shift, k.centre.y + shift}};
    return (intrinsics){{rf_as_float(k.focal.x), rf_as_float(k.focal.y)},
                        {(float)k.centre.x + shift, (float)k.centre.y + shift}};
}

static void aim(rf_warp *warp, intrinsics view) {
    warp->view_focal = view.focal;
    warp->view_centre = view.centre;
}

static bool warp_to_fisheye(const rf_camera *camera, bool as_gsplat, rf_warp *warp,
                            rf_camera *ideal) {
    warp->kind = RF_FISHEYE_FROM_FISHEYE;
    aim(warp, (intrinsics){warp->image_focal, warp->image_centre});
    if (as_gsplat) /* gsplat takes the image's principal point to be in its middle */
        warp->image_centre = (rf_point){floor(camera->width / 2.0), floor(camera->height / 2.0)};
    const rf_rect kept = rf_ideal_fisheye_rect(warp, camera->width, camera->height);
    warp->view_centre.x -= kept.x;
    warp->view_centre.y -= kept.y;
    *ideal = without_distortion(*camera, RF_LENS_FISHEYE);
    ideal->width = kept.width;
    ideal->height = kept.height;
    ideal->cx -= kept.x;
    ideal->cy -= kept.y;
    return kept.width > 0;
}

bool rf_warp_of(const rf_camera *camera, rf_undistortion undistortion, rf_warp *warp,
                rf_camera *undistorted) {
    const bool is_fisheye = camera->lens == RF_LENS_FISHEYE;
    const bool as_gsplat = undistortion == RF_UNDISTORT_GSPLAT;
    const bool as_nerfstudio = undistortion == RF_UNDISTORT_NERFSTUDIO;
    const float half =
        as_gsplat ? 0 : 0.5F; /* from our pixel centres to OpenCV's; gsplat skips it */
    intrinsics k = {{camera->fx, camera->fy}, {camera->cx, camera->cy}};
    k = shifted(k, -half, undistortion);
    *warp = (rf_warp){.kind = is_fisheye ? RF_PINHOLE_FROM_FISHEYE : RF_PINHOLE_FROM_PERSPECTIVE,
                      .in_floats = is_fisheye || !as_nerfstudio,
                      .image_focal = k.focal,
                      .image_centre = k.centre};
    take_terms(warp, camera);
    if (is_fisheye && (as_gsplat || undistortion == RF_UNDISTORT_FISHEYE))
        return warp_to_fisheye(camera, as_gsplat, warp, undistorted);

    const double aspect = k.focal.x / k.focal.y;
    const rf_point last = {camera->width - 1, camera->height - 1};
    k = is_fisheye ? fit_inside_fisheye(warp, camera->width, camera->height,
                                        as_nerfstudio ? rf_as_float(aspect) : aspect)
                   : fit_inside_border(unproject_perspective, warp, last);
    aim(warp, shifted(k, 0, undistortion));
    *undistorted = pinhole_with(camera, shifted(k, half, undistortion));
    if (!is_fisheye) { /* OpenCV's region of interest is always one pixel smaller */
        undistorted->width--;
        undistorted->height--;
    }
    return is_sound(k);
}

static double second_difference(rf_point a, rf_point b, rf_point c) {
    return fabs(a.x - 2 * b.x + c.x) + fabs(a.y - 2 * b.y + c.y);
}

/* Between the probes, a smooth map strays by about an eighth of their second differences. */
rf_extent rf_warp_extent(const rf_warp *warp, rf_rect rect) {
    rf_point probes[EXTENT_CELLS + 1][EXTENT_CELLS + 1];
    rf_point low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    double bend = 0;
    for (int j = 0; j <= EXTENT_CELLS; j++) {
        for (int i = 0; i <= EXTENT_CELLS; i++) {
            const rf_point at = rf_warp_point(warp, rect.x + (rect.width - 1.0) * i / EXTENT_CELLS,
                                              rect.y + (rect.height - 1.0) * j / EXTENT_CELLS);
            if (!isfinite((float)at.x + (float)at.y))
                return (rf_extent){-INFINITY, -INFINITY, INFINITY, INFINITY};
            probes[j][i] = at;
            low = (rf_point){RF_MIN(low.x, at.x), RF_MIN(low.y, at.y)};
            high = (rf_point){RF_MAX(high.x, at.x), RF_MAX(high.y, at.y)};
            if (i >= 2)
                bend = fmax(bend, second_difference(probes[j][i - 2], probes[j][i - 1], at));
            if (j >= 2)
                bend = fmax(bend, second_difference(probes[j - 2][i], probes[j - 1][i], at));
        }
    }
    return (rf_extent){(float)(low.x - bend), (float)(low.y - bend), (float)(high.x + bend),
                       (float)(high.y + bend)};
}
