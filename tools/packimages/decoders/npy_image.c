/* A NumPy array of rows, columns and any channels, as depth maps and features are often saved. */
#include "decoder.h"

#include "files/npy.h"

#include <stdlib.h>
#include <sys/param.h>

static sample_kind kind_of(const npy_array *array) {
    if (array->kind == 'f')
        return array->item_bytes == sizeof(double) ? SAMPLES_DOUBLE : SAMPLES_FLOAT;
    return array->kind != 'i' && array->item_bytes <= 2 ? SAMPLES_UNSIGNED : SAMPLES_WIDE_INTEGER;
}

static bool is_as_stored(const npy_array *array) {
    return kind_of(array) <= SAMPLES_FLOAT && !array->fortran_order &&
           array->big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

static bool read_elements(FILE *file, npy_array array, image_file *image) {
    const size_t size = array.count * array.item_bytes;
    if (is_as_stored(&array))
        return image_read_bytes(file, array.file_bytes - size, size, image->pixels, image);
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

/* A network's output often keeps its batch of one as a leading axis. */
static bool read_shape(const npy_array *array, image_file *image) {
    const uint64_t *shape = array->shape;
    uint32_t rank = array->rank;
    for (; rank > 3 && *shape == 1; rank--)
        shape++;
    const uint64_t most_channels = image->role == IMAGE_DEPTH ? 1 : 4;
    if (image->role != IMAGE_LAYER && rank == 3 && shape[0] == 1 && shape[2] > most_channels)
        shape++, rank--;
    const uint64_t channels = rank == 3 ? shape[2] : 1;
    const bool fits = rank >= 2 && rank <= 3 && array->count > 0 && array->count <= UINT32_MAX;
    if (!fits || (image->role != IMAGE_LAYER && channels > most_channels))
        return false;
    image->header = (image_header){
        .width = (uint32_t)shape[1],
        .height = (uint32_t)shape[0],
        .channels = (uint32_t)channels,
        .bits = kind_of(array) <= SAMPLES_FLOAT ? 8 * array->item_bytes : 32,
        .kind = kind_of(array),
        .channels_may_be_first = image->role == IMAGE_LAYER && rank == 3,
        .decoder_bytes = is_as_stored(array) ? 0 : array->file_bytes,
    };
    return true;
}

bool decode_npy(FILE *file, image_extent extent, image_file *image) {
    uint64_t size;
    uint8_t start[NPY_MAX_HEADER_BYTES];
    if (!image_read_start(file, sizeof start, start, &size, image))
        return false;
    npy_array array;
    const char *problem = npy_parse_header(start, MIN(size, sizeof start), &array);
    problem = problem ? problem : npy_check_length(&array, size);
    if (problem)
        return image_fail(image, "%s", problem);
    if (!read_shape(&array, image))
        return image_fail(
            image, "the array is not shaped as %s",
            image->role == IMAGE_DEPTH
                ? "a depth map; save it with the shape (height, width)"
                : "an image; save it with the shape (height, width) or (height, width, channels)");
    return image_prepare(image, extent) &&
           (extent == IMAGE_HEADER_ONLY || read_elements(file, array, image));
}
