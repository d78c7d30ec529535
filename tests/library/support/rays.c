#include "rays.h"

#include "arrays.h"

#define FIELD(member, flag, words)                                                                 \
    { #member, flag, offsetof(rf_batch, member), (words) * sizeof(uint32_t) }

const batch_field batch_fields[BATCH_FIELD_COUNT] = {
    FIELD(image, RF_FIELD_IMAGE, 1),
    FIELD(pixel, RF_FIELD_PIXEL, 2),
    FIELD(origin, RF_FIELD_ORIGIN, 3),
    FIELD(direction, RF_FIELD_DIRECTION, 3),
    FIELD(color, RF_FIELD_COLOR, 3),
    FIELD(alpha, RF_FIELD_ALPHA, 1),
    FIELD(pixel_area, RF_FIELD_PIXEL_AREA, 1),
    FIELD(direction_norm, RF_FIELD_DIRECTION_NORM, 1),
    FIELD(depth, RF_FIELD_DEPTH, 1),
    FIELD(background, RF_FIELD_BACKGROUND, 3),
    {"mask", RF_FIELD_MASK, offsetof(rf_batch, mask), 1},
};

uint8_t *field_array(const rf_batch *batch, const batch_field *field) {
    uint8_t *array = NULL;
    memcpy(&array, (const char *)batch + field->offset, sizeof array);
    return array;
}

rf_batch rows_from(const rf_batch *batch, size_t first) {
    rf_batch rest = *batch;
    rest.capacity -= rest.capacity ? first : 0;
    for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT;
         field++) {
        uint8_t *array = field_array(batch, field);
        array = array ? array + first * field->row_bytes : NULL;
        memcpy((char *)&rest + field->offset, &array, sizeof array);
    }
    return rest;
}

rf_batch guarded_batch(size_t rows) {
    rf_batch batch = RF_INIT(rf_batch);
    for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT;
         field++) {
        void *array = device_array(test_device, rows * field->row_bytes);
        memcpy((char *)&batch + field->offset, &array, sizeof array);
    }
    return batch;
}

void release_batch(const rf_batch *batch, size_t rows) {
    for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT; field++)
        release(test_device, field_array(batch, field), rows * field->row_bytes);
}

rf_stream_options small_options(void) {
    rf_stream_options options = RF_INIT(rf_stream_options);
    options.device = test_device;
    options.budget_bytes = SMALLEST_BUDGET;
    options.threads = 2;
    options.seed = 7;
    return options;
}

rf_stream *open_stream(const test_capture *capture, rf_stream_options options) {
    rf_stream *stream = NULL;
    assert_ok(rf_stream_open(capture->store, &options, &stream));
    return stream;
}

rf_plan plan_of(const rf_stream *stream) {
    rf_plan plan = RF_INIT(rf_plan);
    assert_ok(rf_stream_get_plan(stream, &plan));
    return plan;
}

rf_stream_stats stats_of(rf_stream *stream) {
    rf_stream_stats stats = RF_INIT(rf_stream_stats);
    assert_ok(rf_stream_get_stats(stream, &stats));
    return stats;
}

uint64_t segments_per_epoch(const rf_plan *plan) {
    check(!plan->resident, "the capture is too small to stream");
    return (plan->epoch_rays + plan->segment_rays - 1) / plan->segment_rays;
}

uint64_t segment_end(const rf_plan *plan, uint64_t segment) {
    uint64_t count = segments_per_epoch(plan), longer = plan->epoch_rays % count;
    return plan->epoch_rays / count * (segment + 1) + (segment < longer ? segment + 1 : longer);
}

ray_list download(rf_device device, const rf_batch *batch, size_t count) {
    ray_list copy = {RF_INIT(rf_batch), count};
    assert_ok(rf_batch_alloc(RF_DEVICE_CPU, count, RF_FIELDS_ALL, &copy.batch));
    assert_ok(rf_batch_copy(device, &copy.batch, batch, count, NULL));
    return copy;
}

rf_status try_draw(rf_stream *stream, size_t count, ray_list *drawn) {
    rf_device device = rf_stream_device(stream);
    rf_batch batch = RF_INIT(rf_batch);
    assert_ok(rf_batch_alloc(device, count, RF_FIELDS_ALL, &batch));
    rf_status status = rf_stream_next(stream, count, &batch, NULL);
    *drawn = status == RF_OK ? download(device, &batch, count) : (ray_list){RF_INIT(rf_batch), 0};
    rf_batch_free(device, &batch);
    return status;
}

ray_list draw(rf_stream *stream, size_t count) {
    ray_list drawn;
    assert_ok(try_draw(stream, count, &drawn));
    return drawn;
}

ray_list first_rays(const test_capture *capture, rf_stream_options options, size_t count) {
    rf_stream *stream = open_stream(capture, options);
    ray_list drawn = draw(stream, count);
    rf_stream_close(stream);
    return drawn;
}

void free_rays(ray_list *rays) {
    rf_batch_free(RF_DEVICE_CPU, &rays->batch);
}

void assert_same_rays(const ray_list *found, const ray_list *reference, size_t first) {
    check(first + found->count <= reference->count, "the reference is too short");
    for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT;
         field++) {
        size_t bytes = field->row_bytes;
        const uint8_t *rows = field_array(&found->batch, field);
        const uint8_t *expected = field_array(&reference->batch, field) + first * bytes;
        if (memcmp(rows, expected, found->count * bytes) == 0)
            continue;
        size_t ray = 0;
        while (memcmp(rows + ray * bytes, expected + ray * bytes, bytes) == 0)
            ray++;
        fail_at(__FILE__, __LINE__, "ray %zu + %zu differs in its %s", first, ray, field->name);
    }
}

void assert_next_rays(rf_stream *stream, size_t count, const ray_list *reference, size_t first) {
    ray_list drawn = draw(stream, count);
    assert_same_rays(&drawn, reference, first);
    free_rays(&drawn);
}

size_t count_agreements(const ray_list *one, const ray_list *other) {
    const rf_batch *a = &one->batch, *b = &other->batch;
    size_t agreements = 0;
    for (size_t ray = 0; ray < one->count && ray < other->count; ray++)
        agreements += a->image[ray] == b->image[ray] && a->pixel[2 * ray] == b->pixel[2 * ray] &&
                      a->pixel[2 * ray + 1] == b->pixel[2 * ray + 1];
    return agreements;
}
