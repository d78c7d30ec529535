#include "store/layer_choice.h"

#include <inttypes.h>

#include "base/error.h"

rf_status rf_layer_choice_init(rf_layer_choice *choice, const rf_store *store,
                               const char *const *names, uint32_t count) {
    *choice = (rf_layer_choice){.store = store};
    if (count > RF_MAX_STREAM_LAYERS)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: %u layers are named; name at most %d", store->path,
                       count, RF_MAX_STREAM_LAYERS);
    if (count && !names)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: layer_count is %u; give their names in `layers`",
                       store->path, count);
    for (uint32_t i = 0; i < count; i++) {
        RF_TRY(rf_store_require_layer(store, names[i], &choice->numbers[i]));
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (choice->numbers[earlier] == choice->numbers[i])
                return RF_FAIL(RF_ERROR_ARGUMENT,
                               "%s: the layer \"%s\" is named twice; name each once", store->path,
                               names[i]);
        choice->starts[i + 1] =
            choice->starts[i] + rf_layer_pixel_bytes(&store->layers[choice->numbers[i]]);
    }
    choice->count = count;
    return RF_OK;
}

rf_status rf_layer_choice_require(const rf_layer_choice *choice, uint32_t image) {
    const rf_disk_map *record;
    for (uint32_t i = 0; i < choice->count; i++)
        RF_TRY(rf_store_require_map(choice->store, image, choice->numbers[i], &record));
    return RF_OK;
}

rf_map rf_chosen_map(const rf_layer_choice *choice, uint32_t index, uint32_t image) {
    return rf_map_of(choice->store,
                     rf_store_find_map(choice->store, image, choice->numbers[index]));
}

rf_status rf_layer_choice_check_batch(const rf_layer_choice *choice, const rf_batch *batch,
                                      const uint64_t pixels[RF_MAX_STREAM_LAYERS]) {
    if (batch->layer_count == 0)
        return RF_OK;
    if (batch->layer_count != choice->count || !batch->layers)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "the batch has arrays for %zu layers, and %u were named; give one for each, "
                       "or none",
                       batch->layers ? batch->layer_count : 0, choice->count);
    for (uint32_t i = 0; i < choice->count; i++) {
        const rf_disk_layer *layer = &choice->store->layers[choice->numbers[i]];
        const rf_layer_array *array = &batch->layers[i];
        if (array->samples && array->bytes / rf_layer_pixel_bytes(layer) < pixels[i])
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "the array for the layer \"%s\" has %zu bytes, and this call needs "
                           "%" PRIu64 " pixels of %u bytes; allocate a larger one",
                           layer->name, array->bytes, pixels[i], rf_layer_pixel_bytes(layer));
        if ((uintptr_t)array->samples % rf_sample_bytes(layer->type))
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "the array for the layer \"%s\" is not aligned for %s samples; align it",
                           layer->name, rf_sample_name(layer->type));
    }
    return RF_OK;
}
