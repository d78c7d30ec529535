/* Takes one epoch of whole views in C, and prints each one's index, size, focal length and mean.
 *
 *     example-views STORE
 */
#include <rayfeed.h>

#include <stdio.h>

/* On a GPU, this is where you rasterise with view->camera, and compare with `image`. */
static void train_step(const rf_view_info *view, const float *image) {
    const rf_camera *camera = &view->camera;
    const size_t values = (size_t)camera->height * camera->width * 3;
    double sum = 0;
    for (size_t i = 0; i < values; i++)
        sum += image[i];
    printf("%u %u %u %.9g %.9f\n", view->image, camera->width, camera->height, camera->fx,
           sum / (double)values);
}

/* Views may differ in size, so the batch grows to the largest so far. */
static rf_status train_on_next_view(rf_stream *stream, rf_batch *batch) {
    rf_view_info view = RF_INIT(rf_view_info);
    rf_status status = rf_stream_peek_view(stream, &view);
    const size_t pixels = (size_t)view.camera.height * view.camera.width;
    if (status == RF_OK && pixels > batch->capacity) {
        rf_batch_free(rf_stream_device(stream), batch);
        status = rf_batch_alloc(rf_stream_device(stream), pixels, RF_FIELD_COLOR, batch);
    }
    if (status == RF_OK)
        status = rf_stream_next_view(stream, batch, NULL);
    if (status == RF_OK)
        train_step(&view, batch->color);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: example-views STORE\n");
        return 2;
    }
    rf_store *store = NULL;
    rf_stream *stream = NULL;
    rf_batch batch = RF_INIT(rf_batch);
    rf_plan plan = RF_INIT(rf_plan);
    rf_stream_options options = RF_INIT(rf_stream_options);
    rf_view_options views = RF_INIT(rf_view_options);
    options.device = RF_DEVICE_CPU; /* by default it is a GPU, if there is one */
    views.resize.max_width = 1600;
    views.undistortion = RF_UNDISTORT_OPTIMAL;

    rf_status status = rf_store_open(argv[1], &store);
    if (status == RF_OK)
        status = rf_stream_open_views(store, &options, &views, &stream);
    if (status == RF_OK)
        status = rf_stream_get_plan(stream, &plan);
    for (uint32_t step = 0; status == RF_OK && step < plan.image_count; step++)
        status = train_on_next_view(stream, &batch);
    if (status != RF_OK)
        fprintf(stderr, "%s\n", rf_last_error());

    rf_batch_free(rf_stream_device(stream), &batch);
    rf_stream_close(stream);
    rf_store_close(store);
    return status != RF_OK;
}
