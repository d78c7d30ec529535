#include "viewing.h"

rf_stream *open_views(const test_capture *capture, rf_stream_options options,
                      rf_view_options views) {
    rf_stream *stream = NULL;
    assert_ok(rf_stream_open_views(capture->store, &options, &views, &stream));
    return stream;
}

rf_stream_options tightest_options(const test_capture *capture, rf_view_options views) {
    rf_stream_options options = small_options();
    options.split = RF_SPLIT_ALL;
    options.budget_bytes = 32 * MIB;
    rf_stream *stream = open_views(capture, options, views);
    options.budget_bytes = plan_of(stream).min_budget_bytes;
    rf_stream_close(stream);
    return options;
}

rf_view_info peek_view(const rf_stream *stream) {
    rf_view_info info = RF_INIT(rf_view_info);
    assert_ok(rf_stream_peek_view(stream, &info));
    return info;
}

static size_t rows_of(const rf_view_info *info) {
    return (size_t)info->rect.width * info->rect.height;
}

rf_view_info pass_view(rf_stream *stream) {
    const rf_view_info info = peek_view(stream);
    assert_ok(rf_stream_next_view(stream, &RF_INIT(rf_batch), NULL));
    return info;
}

static host_view bring_home(rf_view_info info, const rf_batch *batch) {
    const host_view view = {info, download(test_device, batch, rows_of(&info))};
    release_batch(batch, view.rays.count);
    assert_int_equal(info.camera.width, info.rect.width);
    assert_int_equal(info.camera.height, info.rect.height);
    for (size_t row = 0; row < view.rays.count; row++) {
        const uint32_t *pixel = view.rays.batch.pixel + 2 * row;
        check(view.rays.batch.image[row] == info.image &&
                  pixel[0] == info.rect.x + row % info.rect.width &&
                  pixel[1] == info.rect.y + row / info.rect.width,
              "image %u: row %zu is out of order", info.image, row);
    }
    return view;
}

host_view next_view(rf_stream *stream) {
    const rf_view_info info = peek_view(stream);
    const rf_batch batch = guarded_batch(rows_of(&info));
    assert_ok(rf_stream_next_view(stream, &batch, NULL));
    return bring_home(info, &batch);
}

host_view stored_view(const test_capture *capture, uint32_t index, rf_view_request request) {
    rf_view_info info = RF_INIT(rf_view_info);
    assert_ok(rf_store_view_info(capture->store, index, &request, &info));
    assert_int_equal(info.image, index);
    if (request.rect.width)
        assert_memory_equal(&info.rect, &request.rect, sizeof info.rect);
    const rf_batch batch = guarded_batch(rows_of(&info));
    assert_ok(rf_store_view_rays(capture->store, index, &request, &batch, NULL));
    return bring_home(info, &batch);
}

void assert_same_info(const rf_view_info *found, const rf_view_info *expected) {
    assert_int_equal(found->image, expected->image);
    assert_memory_equal(&found->rect, &expected->rect, sizeof found->rect);
    assert_memory_equal(&found->camera, &expected->camera, sizeof found->camera);
}

void assert_next_view(rf_stream *stream, const host_view *expected) {
    host_view found = next_view(stream);
    assert_same_info(&found.info, &expected->info);
    assert_same_rays(&found.rays, &expected->rays, 0);
    free_rays(&found.rays);
}

void assert_part_of(const host_view *crop, const host_view *whole) {
    const rf_rect rect = crop->info.rect;
    rf_view_info expected = whole->info;
    assert_in_range(rect.x + rect.width, 1, expected.rect.width);
    assert_in_range(rect.y + rect.height, 1, expected.rect.height);
    expected.rect = rect;
    expected.camera.width = rect.width;
    expected.camera.height = rect.height;
    expected.camera.cx -= rect.x;
    expected.camera.cy -= rect.y;
    assert_same_info(&crop->info, &expected);
    for (size_t y = 0; y < rect.height; y++) {
        const ray_list line = {rows_from(&crop->rays.batch, y * rect.width), rect.width};
        assert_same_rays(&line, &whole->rays, (rect.y + y) * whole->info.rect.width + rect.x);
    }
}
