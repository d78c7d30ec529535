/* A PyTorch tensor of rows and columns, as Mega-NeRF saves its masks. */
#include "decoder.h"

#include "files/torch_file.h"

#include <stdlib.h>

static bool read_elements(const torch_tensor *tensor, image_extent extent, image_file *image) {
    if (tensor->rank != 2 || tensor->storage.item_bytes != 1 || tensor->storage.kind == 'i')
        return image_fail(image, "it holds no mask; save a tensor of bool or uint8 with the shape "
                                 "(height, width)");
    image->header = (image_header){
        .width = (uint32_t)tensor->shape[1],
        .height = (uint32_t)tensor->shape[0],
        .channels = 1,
        .bits = 8,
        .decoder_bytes = 4 * tensor->storage.count, /* unzipped twice, into buffers that double */
    };
    if (!image_prepare(image, extent))
        return false;
    for (uint64_t i = 0; extent == IMAGE_WITH_PIXELS && i < image_bytes(&image->header); i++)
        image_set_sample(image, i, torch_element(tensor, i));
    return true;
}

bool decode_torch(FILE *file, image_extent extent, image_file *image) {
    torch_file saved;
    torch_tensor tensor = {0};
    const bool read = torch_open(&saved, file) && torch_read_tensor(&saved, NULL, &tensor)
                          ? read_elements(&tensor, extent, image)
                          : image_fail(image, "%s", saved.problem);
    free(tensor.bytes);
    torch_close(&saved);
    return read;
}
