/* Unpacks the input into a folder, then reads and checks it as a dataset of the given FORMAT.
 *
 * Each file is "\n==> ", its name, "\n" and its bytes. A name such as "cameras.npz/world_mat_0.npy"
 * or "0.pt/archive/data.pkl" is an entry of an archive, which gets its checksum here, after the
 * mutation. */
#include "fuzz.h"

#include "alloc.h"
#include "check/check.h"
#include "parts.h"
#include "paths.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zip.h>

static const char separator[] = "\n==> ";
enum { SEPARATOR_BYTES = sizeof separator - 1, MAX_NAME_BYTES = 64 };

static void add_to_archive(const char *path, const char *name, const char *bytes, size_t size) {
    zip_t *archive = zip_open(path, ZIP_CREATE, NULL);
    if (!archive)
        return;
    zip_source_t *source = zip_source_buffer(archive, bytes, size, 0);
    const zip_int64_t index = zip_file_add(archive, name, source, ZIP_FL_OVERWRITE);
    if (index < 0)
        zip_source_free(source);
    else
        zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0);
    if (zip_close(archive) != 0)
        zip_discard(archive);
}

/* A mutated name may be impossible to create. That file is then just missing. */
static void add_file(const char *scratch, const char *name, const char *bytes, size_t size) {
    if (strstr(name, ".."))
        return;
    char *path = format_text("%s/%s", scratch, name);
    char *slash = strchr(path + strlen(scratch) + 1, '/');
    for (; slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (has_extension(path, (const char *[]){".npz", ".pt", NULL}))
            break;
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = slash ? NULL : fopen(path, "wb");
    if (slash)
        add_to_archive(path, slash + 1, bytes, size);
    else if (file)
        require(fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    free(path);
}

static void unpack(const char *scratch, const char *input, size_t size) {
    const char *end = input + size;
    for (const char *at = memmem(input, size, separator, SEPARATOR_BYTES); at;) {
        const char *start = at + SEPARATOR_BYTES;
        at = memmem(start, (size_t)(end - start), separator, SEPARATOR_BYTES);
        const char *stop = at ? at : end;
        const char *newline = memchr(start, '\n', (size_t)(stop - start));
        if (!newline || newline - start > MAX_NAME_BYTES)
            continue;
        char name[MAX_NAME_BYTES + 1] = "";
        memcpy(name, start, (size_t)(newline - start));
        add_file(scratch, name, newline + 1, (size_t)(stop - newline - 1));
    }
}

/* What passes the checks must not fail later, when hours may have gone into packing it. */
static void require_fit_for_a_store(const dataset *set) {
    static const uint64_t black[2];
    for (size_t i = 0; i < set->frame_count; i++) {
        if (set->frames[i].state != FRAME_GOOD)
            continue;
        rf_image image = set->frames[i].image;
        require(rf_camera_check(&image.camera) == RF_OK);
        image.camera.width = image.camera.height = 1;
        const rf_pixels pixels = {.size = sizeof pixels,
                                  .color = (void *)black,
                                  .depth = image.depth_type ? (void *)black : NULL};
        rf_encoded_image *encoded = NULL;
        require(rf_image_encode(&image, &pixels, &encoded) == RF_OK);
        rf_encoded_image_free(encoded);
    }
    for (int axis = 0; set->scene.has_bounds && axis < 3; axis++)
        require(isfinite(set->scene.bounds_min[axis]) && isfinite(set->scene.bounds_max[axis]) &&
                set->scene.bounds_min[axis] <= set->scene.bounds_max[axis]);
    for (uint64_t i = 0; i < set->points.track_length; i++)
        require(set->points.track_frame[i] < set->frame_count);
}

bool fuzz_target(const char *scratch, const uint8_t *input, size_t size) {
    unpack(scratch, (const char *)input, size);
    const pack_options options = {
        .dataset = scratch, .format = FORMAT, .pixel_center = NAN, .downscale = 1, .threads = 1};
    dataset set = {.options = &options, .scene = RF_INIT(rf_scene)};
    read_datasets(&set);
    const bool accepted = check_dataset(&set);
    if (accepted)
        require_fit_for_a_store(&set);
    dataset_free(&set);
    return accepted;
}
