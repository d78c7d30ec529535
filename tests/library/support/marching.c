#include "marching.h"

#include <math.h>

host_rays random_rays(const rf_box *box, size_t count, double reach) {
    host_rays rays = {.origin = allocate(count, sizeof(float[3])),
                      .direction = allocate(count, sizeof(float[3])),
                      .count = count};
    uint64_t key = count;
    for (size_t ray = 0; ray < count; ray++) {
        float *origin = rays.origin + 3 * ray, *direction = rays.direction + 3 * ray;
        double spread = ray % 4 == 0 ? 0.5 : reach;
        for (int axis = 0; axis < 3; axis++) {
            double low = box->min[axis], high = box->max[axis];
            double centre = (low + high) / 2, extent = spread * (high - low);
            origin[axis] = random_between(&key, centre - extent, centre + extent);
            direction[axis] = random_between(&key, low, high) - origin[axis];
        }
        float length = hypotf(hypotf(direction[0], direction[1]), direction[2]);
        for (int axis = 0; axis < 3; axis++)
            direction[axis] /= length;
    }
    return rays;
}

void free_host_rays(host_rays *rays) {
    free(rays->origin);
    free(rays->direction);
    free(rays->near);
    free(rays->far);
}

rf_rays upload_rays(rf_device device, const host_rays *rays) {
    size_t bytes = rays->count * sizeof(float);
    return (rf_rays){.size = sizeof(rf_rays),
                     .origin = upload(device, rays->origin, 3 * bytes),
                     .direction = upload(device, rays->direction, 3 * bytes),
                     .near = upload(device, rays->near, bytes),
                     .far = upload(device, rays->far, bytes),
                     .count = rays->count,
                     .first_number = rays->first_number};
}

void release_rays(rf_device device, const rf_rays *rays) {
    size_t bytes = rays->count * sizeof(float);
    release(device, rays->origin, 3 * bytes);
    release(device, rays->direction, 3 * bytes);
    release(device, rays->near, bytes);
    release(device, rays->far, bytes);
}

rf_march_options steps_of(float step_size) {
    return (rf_march_options){.size = sizeof(rf_march_options), .step_size = step_size};
}

rf_marcher *open_marcher(rf_device device, size_t max_rays) {
    rf_marcher *marcher = NULL;
    assert_ok(rf_marcher_open(device, max_rays, &marcher));
    return marcher;
}

rf_samples guarded_samples(rf_device device, size_t capacity, size_t rows) {
    return (rf_samples){.size = sizeof(rf_samples),
                        .capacity = capacity,
                        .ray_index = device_array(device, capacity * sizeof(int64_t)),
                        .t_start = device_array(device, capacity * sizeof(float)),
                        .t_end = device_array(device, capacity * sizeof(float)),
                        .position = device_array(device, capacity * sizeof(float[3])),
                        .packed_info = device_array(device, rows * sizeof(int64_t[2]))};
}

void release_samples(rf_device device, const rf_samples *samples, size_t rows) {
    release(device, samples->ray_index, samples->capacity * sizeof(int64_t));
    release(device, samples->t_start, samples->capacity * sizeof(float));
    release(device, samples->t_end, samples->capacity * sizeof(float));
    release(device, samples->position, samples->capacity * sizeof(float[3]));
    release(device, samples->packed_info, rows * sizeof(int64_t[2]));
}

static void *host_copy(rf_device device, const void *array, size_t count, size_t item_bytes) {
    void *copy = allocate(count, item_bytes);
    assert_ok(rf_device_copy(device, copy, array, count * item_bytes, NULL));
    return copy;
}

static void *grown(void *array, size_t count, size_t item_bytes) {
    void *larger = realloc(array, (count + 1) * item_bytes);
    check(larger, "out of memory");
    return larger;
}

void collect_samples(sample_list *list, rf_device device, const rf_samples *samples,
                     size_t first_row, const rf_march_result *result) {
    size_t rays = result->ray_count, count = result->sample_count, at = 0;
    assert_in_range(count, 0, samples->capacity);
    int64_t *info =
        host_copy(device, samples->packed_info + 2 * first_row, rays, sizeof(int64_t[2]));
    int64_t *ray_index = host_copy(device, samples->ray_index, count, sizeof(int64_t));
    float *t_start = host_copy(device, samples->t_start, count, sizeof(float));
    float *t_end = host_copy(device, samples->t_end, count, sizeof(float));
    float *position = host_copy(device, samples->position, count, sizeof(float[3]));
    list->samples = grown(list->samples, list->sample_count + count, sizeof(sample));
    list->first = grown(list->first, list->ray_count + rays, sizeof(size_t));

    for (size_t ray = 0; ray < rays; ray++) {
        size_t start = info[2 * ray], length = info[2 * ray + 1], row = first_row + ray;
        check(start == at && length <= count - at, "row %zu claims %zu samples from %zu, at %zu",
              row, length, start, at);
        list->first[list->ray_count++] = list->sample_count;
        for (; at < start + length; at++) {
            check((size_t)ray_index[at] == row, "sample %zu does not name row %zu", at, row);
            const float *midpoint = position + 3 * at;
            list->samples[list->sample_count++] =
                (sample){t_start[at], t_end[at], {midpoint[0], midpoint[1], midpoint[2]}};
        }
    }
    assert_int_equal(at, count);
    list->first[list->ray_count] = list->sample_count;
    list->invalid_rays += result->invalid_rays;
    free(info), free(ray_index), free(t_start), free(t_end), free(position);
}

sample_list march(const test_grid *grid, const host_rays *rays, rf_march_options options) {
    rf_device device = grid->options.device;
    rf_marcher *marcher = open_marcher(device, rays->count);
    rf_rays uploaded = upload_rays(device, rays);
    rf_march_result counted = RF_INIT(rf_march_result), result = RF_INIT(rf_march_result);
    rf_samples nowhere = {.size = sizeof nowhere, .capacity = RF_MAX_RAY_SAMPLES};
    assert_ok(rf_march(marcher, grid->handle, &uploaded, &options, &nowhere, &counted, NULL));
    assert_int_equal(counted.ray_count, rays->count);

    rf_samples samples = guarded_samples(device, counted.sample_count + 1, rays->count);
    assert_ok(rf_march(marcher, grid->handle, &uploaded, &options, &samples, &result, NULL));
    assert_memory_equal(&result, &counted, sizeof result);
    sample_list list = {0};
    collect_samples(&list, device, &samples, 0, &result);
    release_samples(device, &samples, rays->count);
    release_rays(device, &uploaded);
    rf_marcher_close(marcher);
    return list;
}

size_t samples_of_ray(const sample_list *list, size_t ray) {
    return list->first[ray + 1] - list->first[ray];
}

void assert_same_samples(const sample_list *found, const sample_list *expected, size_t first_ray) {
    assert_in_range(first_ray + found->ray_count, 1, expected->ray_count);
    for (size_t ray = 0; ray < found->ray_count; ray++) {
        size_t count = samples_of_ray(found, ray), due = samples_of_ray(expected, first_ray + ray);
        check(count == due, "ray %zu has %zu samples, not %zu", ray, count, due);
        const void *one = found->samples + found->first[ray];
        const void *other = expected->samples + expected->first[first_ray + ray];
        check(memcmp(one, other, count * sizeof(sample)) == 0, "ray %zu has other samples", ray);
    }
}

void free_samples(sample_list *list) {
    free(list->samples);
    free(list->first);
}
