#include "ray_table.h"

#include "alloc.h"
#include "layer_samples.h"
#include "npy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define USUAL_FIELDS (RF_FIELDS_BASIC | RF_FIELD_ALPHA | RF_FIELD_IMAGE | RF_FIELD_PIXEL)

/* A batch with arrays for its layers. */
typedef struct ray_arrays {
    rf_device device;
    rf_batch batch;
    rf_layer_array layers[RF_MAX_STREAM_LAYERS];
} ray_arrays;

static int allocate_arrays(const extra_columns *extras, size_t capacity, ray_arrays *arrays) {
    rf_status status =
        rf_batch_alloc(arrays->device, capacity, USUAL_FIELDS | extras->fields, &arrays->batch);
    for (size_t i = 0; status == RF_OK && i < extras->layer_count; i++) {
        rf_layer_array *array = &arrays->layers[i];
        array->bytes = capacity * cli_layer_pixel_bytes(&extras->layers[i]);
        status = rf_device_alloc(arrays->device, array->bytes, &array->samples);
    }
    arrays->batch.layers = arrays->layers;
    arrays->batch.layer_count = extras->layer_count;
    return cli_check(status);
}

static void free_arrays(ray_arrays *arrays) {
    for (size_t i = 0; i < RF_MAX_STREAM_LAYERS; i++)
        rf_device_free(arrays->device, arrays->layers[i].samples);
    rf_batch_free(arrays->device, &arrays->batch);
}

static int copy_arrays(const ray_arrays *to, const ray_arrays *from, size_t count) {
    rf_status status = rf_batch_copy(from->device, &to->batch, &from->batch, count, NULL);
    for (size_t i = 0; status == RF_OK && i < from->batch.layer_count; i++)
        status = rf_device_copy(from->device, to->layers[i].samples, from->layers[i].samples,
                                from->layers[i].bytes / from->batch.capacity * count, NULL);
    return cli_check(status);
}

/* A record is one row of each of several arrays on the host. */
typedef struct record_layout {
    struct {
        const char *rows;
        size_t row_bytes;
    } parts[9 + RF_MAX_STREAM_LAYERS];
    size_t part_count, bytes;
    char *dtype; /* the fields, each with a comma before it */
} record_layout;

/* Passes over an array that is NULL. `fields` is NULL if the part goes on with the last field. */
static void add_part(record_layout *record, const void *rows, size_t bytes, const char *fields) {
    if (!rows)
        return;
    record->parts[record->part_count].rows = rows;
    record->parts[record->part_count++].row_bytes = bytes;
    record->bytes += bytes;
    if (!fields)
        return;
    char *longer = record->dtype ? format_text("%s, %s", record->dtype, fields) : copy_text(fields);
    free(record->dtype);
    record->dtype = longer;
}

static record_layout lay_out_record(const rf_batch *batch, const extra_columns *extras) {
    record_layout record = {0};
    add_part(&record, batch->image, 4, "('image', '<u4')");
    add_part(&record, batch->pixel, 8, "('x', '<u4'), ('y', '<u4')");
    add_part(&record, batch->origin, 12, "('origin', '<f4', (3,))");
    add_part(&record, batch->direction, 12, "('direction', '<f4', (3,))");
    add_part(&record, batch->color, 12, "('rgba', '<f4', (4,))");
    add_part(&record, batch->alpha, 4, NULL);
    add_part(&record, batch->depth, 4, "('depth', '<f4')");
    add_part(&record, batch->time, 4, "('time', '<f4')");
    add_part(&record, batch->image_number, 4, "('image_number', '<u4')");
    for (size_t i = 0; i < extras->layer_count; i++) {
        const rf_layer *layer = &extras->layers[i];
        char *field =
            format_text("('%s', %s, (%u,))", layer->name, npy_dtype(layer->type), layer->channels);
        add_part(&record, batch->layers[i].samples, cli_layer_pixel_bytes(layer), field);
        free(field);
    }
    return record;
}

static int write_records(cli_output *output, const record_layout *record, size_t count) {
    char block[1 << 16], *end = block;
    for (size_t ray = 0; ray < count; ray++) {
        for (size_t i = 0; i < record->part_count; i++)
            end = mempcpy(end, record->parts[i].rows + ray * record->parts[i].row_bytes,
                          record->parts[i].row_bytes);
        if (ray + 1 < count && (size_t)(end - block) + record->bytes <= sizeof block)
            continue;
        if (cli_output_write(output, block, (size_t)(end - block)))
            return CLI_FAILED;
        end = block;
    }
    return CLI_OK;
}

static int write_batches(cli_output *output, rf_stream *stream, const ray_arrays *on_device,
                         const ray_arrays *on_host, const extra_columns *extras, uint64_t rays) {
    const record_layout record = lay_out_record(&on_host->batch, extras);
    char *dtype = format_text("[%s]", record.dtype);
    npy_write_header(output->file, dtype, &rays, 1);
    free(dtype);
    free(record.dtype);
    while (rays > 0) {
        const size_t count = MIN(rays, on_device->batch.capacity);
        if (cli_check(rf_stream_next(stream, count, &on_device->batch, NULL)) ||
            copy_arrays(on_host, on_device, count) || write_records(output, &record, count))
            return CLI_FAILED;
        rays -= count;
    }
    return CLI_OK;
}

int write_ray_table(cli_output *output, rf_stream *stream, const extra_columns *extras,
                    uint64_t ray_count, size_t batch_rays) {
    const size_t capacity = ray_count ? MIN(ray_count, batch_rays) : 1;
    ray_arrays on_device = {.device = rf_stream_device(stream), .batch = RF_INIT(rf_batch)};
    ray_arrays on_host = {.device = RF_DEVICE_CPU, .batch = RF_INIT(rf_batch)};
    const bool failed = allocate_arrays(extras, capacity, &on_device) ||
                        allocate_arrays(extras, capacity, &on_host) ||
                        write_batches(output, stream, &on_device, &on_host, extras, ray_count);
    free_arrays(&on_host);
    free_arrays(&on_device);
    return failed ? CLI_FAILED : CLI_OK;
}
