/* A NumPy array of rows and columns, as depth maps are often saved. */
#include "decoder.h"

#include "files/npy.h"

#include <stdlib.h>
#include <sys/param.h>

static uint32_t stored_bits(const npy_array *array) {
    const bool is_unsigned = array->kind == 'u' || array->kind == 'b';
    return is_unsigned && array->item_bytes <= 2 ? 8 * array->item_bytes : 32;
}

static bool read_elements(FILE *file, npy_array array, image_file *image) {
    const size_t size = array.count * array.item_bytes;
    uint8_t *elements = malloc(size);
    if (!elements)
        return image_fail_for_memory();
    const bool read = image_read_bytes(file, array.file_bytes - size, size, elements, image);
    array.data = elements;
    for (size_t i = 0; read && i < array.count; i++)
        image_set_sample(image, i, npy_element(&array, i));
    free(elements);
    return read;
}

bool decode_npy(FILE *file, image_extent extent, image_file *image) {
    uint64_t size;
    uint8_t start[NPY_MAX_HEADER_BYTES];
    if (!image_measure_file(file, &size, image) ||
        !image_read_bytes(file, 0, MIN(size, sizeof start), start, image))
        return false;
    npy_array array;
    const char *problem = npy_parse_header(start, MIN(size, sizeof start), &array);
    problem = problem ? problem : npy_check_length(&array, size);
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
    return image_prepare(image, extent) &&
           (extent == IMAGE_HEADER_ONLY || read_elements(file, array, image));
}
