/* Images keep their names, with .png for an extension, if that is safe for all of them. Otherwise
 * all are numbered, since a number given to just one could be another's name. */
#include "layout.h"

#include "alloc.h"
#include "cli.h"
#include "compare.h"
#include "json_output.h"
#include "paths.h"
#include "store_access.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MASK_FOLDER "masks/"
#define DEPTH_FOLDER "depths/"
#define LAYER_FOLDER "layers/"

static bool starts_with(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* Not "", "." or "..", and not a name that one of the files could have. */
static bool is_safe_folder(const char *folder, size_t length) {
    static const char *const EXTENSIONS[] = {".png/", ".npy/", ".ply/", ".json/"};
    const char *dot = memrchr(folder, '.', length);
    for (size_t i = 0; dot && i < CLI_COUNT(EXTENSIONS); i++)
        if (starts_with(dot, EXTENSIONS[i]))
            return false;
    return strspn(folder, ".") < length && length <= NAME_MAX;
}

static bool is_safe_stem(const char *path) {
    /* Some readers of transforms.json take a backslash for a slash. */
    if (strlen(path) > MAX_STEM_BYTES || strchr(path, '\\') || !cli_is_utf8(path))
        return false;
    if (starts_with(path, MASK_FOLDER) || starts_with(path, DEPTH_FOLDER))
        return false;
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1)
        if (!is_safe_folder(path, (size_t)(slash - path)))
            return false;
    return *path && strlen(path) + strlen(".png") <= NAME_MAX;
}

static bool are_safe(const export_layout *layout, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (!is_safe_stem(layout->stems[i]) || (store_info(layout->store).layer_count &&
                                                starts_with(layout->stems[i], LAYER_FOLDER))) {
            cli_warn("%s is no safe path within the folder, so the files are numbered",
                     store_image(layout->store, i).name);
            return false;
        }
    }
    return true;
}

/* Without regard to case, which the disk may not keep apart. */
static bool are_distinct(char *const *stems, uint32_t count) {
    char **sorted = (char **)allocate(count, sizeof *sorted);
    memcpy((void *)sorted, (const void *)stems, count * sizeof *sorted);
    qsort((void *)sorted, count, sizeof *sorted, compare_names_in_any_case);
    uint32_t next = 1;
    while (next < count && strcasecmp(sorted[next - 1], sorted[next]) != 0)
        next++;
    if (next < count)
        cli_warn("two images would become %s.png, so the files are numbered", sorted[next]);
    free((void *)sorted);
    return next >= count;
}

export_layout layout_new(const rf_store *store, const char *folder) {
    const uint32_t count = store_info(store).image_count;
    export_layout layout = {store, folder, (char **)allocate(count + 1, sizeof(char *)), false};
    for (uint32_t i = 0; i < count; i++) {
        const rf_image image = store_image(store, i);
        layout.stems[i] = format_text("%.*s", path_stem_length(image.name), image.name);
        layout.has_masks |= image.has_mask != 0;
    }
    if (are_safe(&layout, count) && are_distinct(layout.stems, count))
        return layout;
    for (uint32_t i = 0; i < count; i++) {
        free(layout.stems[i]);
        layout.stems[i] = format_text("images/%07u", i);
    }
    return layout;
}

void layout_free(export_layout *layout) {
    for (char **stem = layout->stems; *stem; stem++)
        free(*stem);
    free((void *)layout->stems);
}

export_path layout_path(const export_layout *layout, uint32_t index, export_plane plane) {
    static const char *const FOLDERS[] = {"", MASK_FOLDER, DEPTH_FOLDER};
    const rf_image image = store_image(layout->store, index);
    const bool is_float = (plane == PLANE_COLOR && image.is_float) ||
                          (plane == PLANE_DEPTH && image.depth_type == RF_DEPTH_F32);
    export_path path;
    snprintf(path.text, sizeof path.text, "%s%s.%s", FOLDERS[plane], layout->stems[index],
             is_float ? "npy" : "png");
    return path;
}

/* A name that differs from an earlier one only by case gains its number, for disks that do not keep
 * the two apart. */
export_path layout_layer_path(const export_layout *layout, uint32_t index, uint32_t number) {
    const char *name = store_layer(layout->store, index, number).name;
    char suffix[16] = "";
    for (uint32_t earlier = 0; earlier < number; earlier++)
        if (strcasecmp(store_layer(layout->store, index, earlier).name, name) == 0)
            snprintf(suffix, sizeof suffix, "-%u", number);
    export_path path;
    snprintf(path.text, sizeof path.text, LAYER_FOLDER "%s%s/%s.npy", name, suffix,
             layout->stems[index]);
    return path;
}
