/* A NumPy array of rows and columns, as depth maps are often saved. */
#include "codec.h"

#include "files/npy.h"

static uint32_t stored_bits(const npy_array *array) {
    const bool is_unsigned = array->kind == 'u' || array->kind == 'b';
    return is_unsigned && array->item_bytes <= 2 ? 8 * array->item_bytes : 32;
}

static bool read_array(const uint8_t *bytes, size_t size, image_extent extent, image_file *image) {
    npy_array array;
    const char *problem = npy_parse(bytes, size, &array);
    if (problem)
        return image_fail(image, "%s", problem);
    const uint64_t *shape = array.shape + (array.rank == 3 && array.shape[2] != 1);
    if (array.rank < 2 || array.rank > 3 || array.count == 0 || array.count > UINT32_MAX ||
        shape[0] * shape[1] != array.count)
        return image_fail(image, "the array has not one value for each pixel; save it with the "
                                 "shape (height, width)");
    image->header = (image_header){
        .width = (uint32_t)shape[1],
        .height = (uint32_t)shape[0],
        .channels = 1,
        .bits = stored_bits(&array),
        .decoder_bytes = size,
    };
    if (!image_prepare(image, extent))
        return false;
    for (size_t i = 0; extent == IMAGE_WITH_PIXELS && i < array.count; i++)
        image_set_sample(image, i, npy_element(&array, i));
    return true;
}

bool decode_npy(FILE *file, image_extent extent, image_file *image) {
    return decode_in_memory(file, extent, image, read_array);
}
