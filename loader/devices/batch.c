/* Allocates and copies batches, for programs that have no arrays of their own. */
#include "devices/batch.h"

#include <string.h>

#include "base/error.h"
#include "base/sized.h"
#include "devices/device.h"

/* In the order of the RF_FIELD bits. */
static const struct {
    size_t offset, ray_bytes;
} layouts[] = {
    {offsetof(rf_batch, origin), 12},      {offsetof(rf_batch, direction), 12},
    {offsetof(rf_batch, color), 12},       {offsetof(rf_batch, alpha), 4},
    {offsetof(rf_batch, image), 4},        {offsetof(rf_batch, pixel), 8},
    {offsetof(rf_batch, pixel_area), 4},   {offsetof(rf_batch, direction_norm), 4},
    {offsetof(rf_batch, depth), 4},        {offsetof(rf_batch, background), 12},
    {offsetof(rf_batch, mask), 1},         {offsetof(rf_batch, time), 4},
    {offsetof(rf_batch, image_number), 4},
};
#define FIELD_COUNT (sizeof layouts / sizeof *layouts)
#define MAX_RAYS (SIZE_MAX / 16)

static void *array_of(const rf_batch *batch, size_t field) {
    void *array;
    memcpy(&array, (const char *)batch + layouts[field].offset, sizeof array);
    return array;
}

static void set_array(rf_batch *batch, size_t field, void *array) {
    memcpy((char *)batch + layouts[field].offset, &array, sizeof array);
}

rf_status rf_batch_read(rf_batch *ours, const rf_batch *batch, size_t rows) {
    RF_REQUIRE(batch);
    RF_TRY(RF_READ_STRUCT(rf_batch, ours, batch));
    if (ours->capacity && ours->capacity < rows)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "the batch has a capacity of %zu rows, and this call needs %zu; allocate a larger one",
            ours->capacity, rows);
    return RF_OK;
}

uint32_t rf_batch_fields(const rf_batch *batch) {
    uint32_t fields = 0;
    for (size_t field = 0; field < FIELD_COUNT; field++)
        fields |= array_of(batch, field) ? 1U << field : 0;
    return fields;
}

static rf_status alloc_fields(rf_device device, uint32_t fields, size_t their_size,
                              rf_batch *batch) {
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        void *array = NULL;
        if (fields >> field & 1 && layouts[field].offset < their_size)
            RF_TRY(rf_device_alloc(device, batch->capacity * layouts[field].ray_bytes, &array));
        set_array(batch, field, array);
    }
    return RF_OK;
}

rf_status rf_batch_alloc(rf_device device, size_t capacity, uint32_t fields, rf_batch *batch) {
    RF_REQUIRE(batch);
    rf_batch made = RF_INIT(rf_batch);
    RF_TRY(RF_WRITE_STRUCT(rf_batch, batch, &made));
    if (fields >> FIELD_COUNT)
        return RF_FAIL(RF_ERROR_UNSUPPORTED,
                       "the fields %#x include one that rayfeed %s lacks; upgrade the library",
                       fields, rf_version());
    if (capacity > MAX_RAYS)
        return RF_FAIL(RF_ERROR_ARGUMENT, "no memory holds a batch of %zu rays", capacity);
    made.capacity = capacity;
    const rf_status status = alloc_fields(device, fields, batch->size, &made);
    if (status != RF_OK)
        rf_batch_free(device, &made);
    RF_TRY(status);
    return RF_WRITE_STRUCT(rf_batch, batch, &made);
}

void rf_batch_free(rf_device device, rf_batch *batch) {
    rf_batch ours;
    if (!batch || RF_READ_STRUCT(rf_batch, &ours, batch) != RF_OK)
        return;
    for (size_t field = 0; field < FIELD_COUNT; field++)
        rf_device_free(device, array_of(&ours, field));
    (void)RF_WRITE_STRUCT(rf_batch, batch, &RF_INIT(rf_batch));
}

rf_status rf_batch_copy(rf_device device, const rf_batch *to, const rf_batch *from, size_t count,
                        void *cuda_stream) {
    RF_REQUIRE(to);
    RF_REQUIRE(from);
    rf_batch target, source;
    RF_TRY(rf_batch_read(&target, to, count));
    RF_TRY(rf_batch_read(&source, from, count));
    if (count > MAX_RAYS)
        return RF_FAIL(RF_ERROR_ARGUMENT, "no memory holds a batch of %zu rays", count);
    rf_target where;
    RF_TRY(rf_target_find(device, &where));
    RF_REFUSE_GRAPH_CAPTURE(&where, cuda_stream);
    for (size_t field = 0; field < FIELD_COUNT; field++)
        if (array_of(&target, field) && array_of(&source, field))
            RF_TRY(rf_device_copy(device, array_of(&target, field), array_of(&source, field),
                                  count * layouts[field].ray_bytes, cuda_stream));
    return RF_OK;
}
