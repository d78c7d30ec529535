/* COLMAP's .bin files: a count, then unpadded little-endian records. */
#include "colmap.h"

#include "files/bytes.h"
#include "paths.h"

#include <errno.h>
#include <string.h>

/* After the first failure, which goes to dataset_fail, every read gives zero. */
typedef struct binary_file {
    colmap_model *model;
    const char *path;
    FILE *file;
    uint64_t bytes_left;
    bool failed;
} binary_file;

static void fail_as_damaged(binary_file *in, const char *cause) {
    if (!in->failed)
        dataset_fail(in->model->set, "%s is truncated or damaged: %s; copy or export it again",
                     in->path, cause);
    in->failed = true;
}

static uint64_t read_integer(binary_file *in, size_t size) {
    uint8_t bytes[8];
    if (in->failed || size > in->bytes_left || fread_unlocked(bytes, size, 1, in->file) != 1) {
        fail_as_damaged(in, "it ends too early");
        return 0;
    }
    in->bytes_left -= size;
    return load_unsigned(bytes, size, false);
}

static uint32_t read_u32(binary_file *in) {
    return (uint32_t)read_integer(in, 4);
}

static uint64_t read_u64(binary_file *in) {
    return read_integer(in, 8);
}

static void read_doubles(binary_file *in, double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = float_value(read_u64(in), sizeof(double));
}

/* Refuses a count of items that cannot fit in the rest of the file. */
static uint64_t read_count(binary_file *in, uint64_t least_item_bytes) {
    uint64_t count = read_u64(in);
    if (count > in->bytes_left / least_item_bytes)
        fail_as_damaged(in, "it announces more than it holds");
    return in->failed ? 0 : count;
}

static void read_camera(binary_file *in) {
    colmap_camera camera = {.id = read_u32(in)};
    uint32_t lens_id = read_u32(in);
    camera.lens = colmap_lens_by_id(lens_id);
    if (!camera.lens) {
        dataset_fail(in->model->set,
                     "%s: camera %u has the unknown lens model %u; run `colmap image_undistorter`",
                     in->path, camera.id, lens_id);
        in->failed = true;
        return;
    }
    camera.width = read_u64(in);
    camera.height = read_u64(in);
    read_doubles(in, camera.parameters, camera.lens->parameter_count);
    colmap_add_camera(in->model, &camera);
}

static void read_name(binary_file *in, char name[RF_MAX_NAME_BYTES + 1]) {
    for (size_t i = 0; i <= RF_MAX_NAME_BYTES; i++) {
        name[i] = (char)read_integer(in, 1);
        if (!name[i])
            return;
    }
    fail_as_damaged(in, "an image's name is longer than any path");
}

static void skip_keypoints(binary_file *in) {
    enum { KEYPOINT_BYTES = 24 };
    uint64_t bytes = read_count(in, KEYPOINT_BYTES) * KEYPOINT_BYTES;
    if (fseeko(in->file, (off_t)bytes, SEEK_CUR) != 0)
        fail_as_damaged(in, strerror(errno));
    in->bytes_left -= bytes;
}

static void read_image(binary_file *in) {
    colmap_image image = {.id = read_u32(in)};
    char name[RF_MAX_NAME_BYTES + 1];
    read_doubles(in, image.rotation, 4);
    read_doubles(in, image.translation, 3);
    image.camera_id = read_u32(in);
    read_name(in, name);
    skip_keypoints(in);
    in->failed = in->failed || !colmap_add_image(in->model, in->path, image, name);
}

static void read_point(binary_file *in) {
    uint64_t id = read_u64(in);
    double position[3];
    uint8_t color[3];
    read_doubles(in, position, 3);
    for (size_t i = 0; i < 3; i++)
        color[i] = (uint8_t)read_integer(in, 1);
    read_u64(in); /* the reprojection error */
    in->failed = in->failed || !colmap_add_point(in->model, in->path, id, position, color);
    for (uint64_t left = read_count(in, 8); left > 0; left--) {
        colmap_add_sighting(in->model, read_u32(in));
        read_u32(in); /* the keypoint */
    }
}

static bool read_records(colmap_model *model, const char *path, uint64_t most,
                         void (*read_one)(binary_file *)) {
    enum { LEAST_RECORD_BYTES = 40 };
    binary_file in = {.model = model,
                      .path = path,
                      .file = dataset_open_file(model->set, path),
                      .bytes_left = file_bytes(path)};
    if (!in.file)
        return false;
    const uint64_t count = read_count(&in, LEAST_RECORD_BYTES);
    if (count > most) {
        dataset_fail(model->set, "%s has %s records, past the limit of %s; split the model", path,
                     cli_format_count(count).text, cli_format_count(most).text);
        in.failed = true;
    }
    for (uint64_t left = count; left > 0 && !in.failed; left--)
        read_one(&in);
    if (in.bytes_left)
        fail_as_damaged(&in, "bytes follow its last record");
    fclose(in.file);
    return !in.failed;
}

static bool read_cameras(colmap_model *model, const char *path) {
    return read_records(model, path, RF_MAX_IMAGES, read_camera);
}

static bool read_images(colmap_model *model, const char *path) {
    return read_records(model, path, RF_MAX_IMAGES, read_image);
}

static bool read_points(colmap_model *model, const char *path) {
    return read_records(model, path, MAX_SPARSE_POINTS, read_point);
}

const colmap_encoding colmap_binary = {"cameras.bin", "images.bin", "points3D.bin",
                                       read_cameras,  read_images,  read_points};
