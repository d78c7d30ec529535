#include "twin.h"

enum { HEADER_BYTES = 40 };

test_capture make_levels_twin(const char *path, const test_capture *jpeg) {
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open(path, NULL, &writer));
    for (uint32_t index = 0; index < jpeg->count; index++) {
        rendered_image *rendered = render_image(jpeg->specs[index], index);
        assert_ok(rf_writer_add(writer, &rendered->image, &rendered->pixels));
        free_rendered_image(rendered);
    }
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);

    test_capture twin = {path, allocate(jpeg->count, sizeof *twin.specs), jpeg->count, NULL};
    memcpy(twin.specs, jpeg->specs, jpeg->count * sizeof *twin.specs);
    assert_ok(rf_store_open(path, &twin.store));
    return twin;
}

uint64_t middle_of_image(const test_capture *capture, uint32_t index) {
    uint64_t offset = HEADER_BYTES;
    rf_image image = RF_INIT(rf_image);
    for (uint32_t i = 0; i <= index; i++) {
        assert_ok(rf_store_get_image(capture->store, i, &image));
        offset += image.stored_bytes;
    }
    return offset - image.stored_bytes / 2;
}
