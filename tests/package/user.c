/* A user's program, in C that is also C++: writes a one-pixel store and streams its ray. */
#include <rayfeed.h>

#include <stdio.h>

static int write_store(const char *path) {
    uint8_t green[] = {0, 255, 0};
    rf_pixels pixels = RF_INIT(rf_pixels);
    pixels.color = green;
    rf_image image = RF_INIT(rf_image);
    image.name = "green.png";
    image.channels = 3;
    image.bits = 8;
    image.camera.width = image.camera.height = 1;
    image.camera.fx = image.camera.fy = 1;
    for (int axis = 0; axis < 3; axis++)
        image.camera.camera_to_world[axis][axis] = 1;

    rf_writer *writer = NULL;
    int failed = rf_writer_open(path, NULL, &writer) || rf_writer_add(writer, &image, &pixels) ||
                 rf_writer_finish(writer);
    rf_writer_close(writer);
    return failed;
}

static int stream_color(const char *path, float color[3]) {
    rf_store *store = NULL;
    rf_stream *stream = NULL;
    rf_batch batch = RF_INIT(rf_batch);
    int failed =
        rf_store_open(path, &store) || rf_stream_open(store, NULL, &stream) ||
        rf_batch_alloc(rf_stream_device(stream), 1, RF_FIELDS_BASIC, &batch) ||
        rf_stream_next(stream, 1, &batch, NULL) ||
        rf_device_copy(rf_stream_device(stream), color, batch.color, sizeof(float[3]), NULL);
    rf_batch_free(rf_stream_device(stream), &batch);
    rf_stream_close(stream);
    rf_store_close(store);
    return failed;
}

int main(void) {
    float color[3] = {0};
    if (write_store("green.rays") || stream_color("green.rays", color)) {
        fprintf(stderr, "%s\n", rf_last_error());
        return 1;
    }
    printf("%s %g %g %g\n", rf_version(), color[0], color[1], color[2]);
    return 0;
}
