/* Reads the input as the pickle of a PyTorch file. The archive around it is made here, since no
 * mutation would get past its checksums. */
#include "fuzz.h"

#include "alloc.h"
#include "files/torch_file.h"

#include <stdlib.h>

static void add_entry(zip_t *archive, const char *name, const void *bytes, size_t size) {
    const zip_int64_t index =
        zip_file_add(archive, name, zip_source_buffer(archive, bytes, size, 0), 0);
    require(index >= 0);
    zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0);
}

static bool read_corners(torch_file *file, const char *key) {
    torch_tensor tensor;
    const bool read = torch_read_tensor(file, key, &tensor);
    uint64_t count = 1;
    for (uint32_t axis = 0; read && axis < tensor.rank; axis++)
        count *= tensor.shape[axis];
    if (read) {
        (void)torch_element(&tensor, 0);
        (void)torch_element(&tensor, count - 1);
    }
    free(tensor.bytes);
    return read;
}

bool fuzz_target(const char *scratch, const uint8_t *input, size_t size) {
    static const float storage[12];
    char *path = format_text("%s/input.pt", scratch);
    zip_t *archive = zip_open(path, ZIP_CREATE, NULL);
    require(archive);
    add_entry(archive, "archive/data.pkl", input, size);
    add_entry(archive, "archive/data/0", storage, sizeof storage);
    add_entry(archive, "archive/data/1", storage, 4 * sizeof *storage);
    require(zip_close(archive) == 0);

    FILE *source = fopen(path, "rb");
    require(source);
    torch_file file;
    double numbers[12];
    const bool accepted =
        torch_open(&file, source) &&
        (pickle_is(file.contents.root, PICKLE_DICT)
             ? read_corners(&file, "intrinsics") && torch_read_numbers(&file, "W", 1, 1, numbers) &&
                   torch_read_numbers(&file, "c2w", 3, 4, numbers)
             : read_corners(&file, NULL));
    require(accepted == !*file.problem);
    torch_close(&file);
    fclose(source);
    free(path);
    return accepted;
}
