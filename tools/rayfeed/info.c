/* rayfeed info: a summary for people, or all but pixels and points as JSON. */
#include "cli.h"
#include "commands.h"
#include "json_output.h"
#include "layer_samples.h"
#include "store_access.h"
#include "world.h"

#include <string.h>

static const char *const DEPTH_NAMES[] = {"none", "u16", "f32"};

static json_object *camera_json(const rf_camera *camera) {
    size_t coefficients = CLI_COUNT(camera->distortion);
    while (coefficients > 0 && camera->distortion[coefficients - 1] == 0)
        coefficients--;

    json_object *json = cli_json_object();
    cli_json_set_text(json, "lens", rf_lens_name(camera->lens));
    cli_json_set_number(json, "fx", camera->fx);
    cli_json_set_number(json, "fy", camera->fy);
    cli_json_set_number(json, "cx", camera->cx);
    cli_json_set_number(json, "cy", camera->cy);
    cli_json_set_number(json, "skew", camera->skew);
    cli_json_set(json, "distortion", cli_json_numbers(camera->distortion, coefficients));
    cli_json_set(json, "camera_to_world", cli_json_matrix(camera->camera_to_world, 3));
    return json;
}

/* Those that the image has, by name. */
static json_object *image_layers_json(const rf_store *store, uint32_t index) {
    json_object *json = cli_json_object();
    for (uint32_t i = 0; i < store_info(store).layer_count; i++) {
        const rf_layer layer = store_layer(store, index, i);
        if (layer.width == 0)
            continue;
        json_object *entry = cli_json_object();
        cli_json_set_count(entry, "width", layer.width);
        cli_json_set_count(entry, "height", layer.height);
        cli_json_set_count(entry, "stored_bytes", layer.stored_bytes);
        cli_json_set(json, layer.name, entry);
    }
    return json;
}

static json_object *layers_json(const rf_store *store) {
    json_object *json = cli_json_object();
    for (uint32_t i = 0; i < store_info(store).layer_count; i++) {
        const rf_layer layer = store_layer(store, 0, i);
        json_object *entry = cli_json_object();
        cli_json_set_text(entry, "type", cli_sample_type_name(layer.type));
        cli_json_set_count(entry, "channels", layer.channels);
        cli_json_set_count(entry, "image_count", layer.image_count);
        cli_json_set(json, layer.name, entry);
    }
    return json;
}

static json_object *image_json(const void *store, uint32_t index) {
    const rf_image image = store_image(store, index);
    json_object *json = cli_json_object();
    cli_json_set_text(json, "name", image.name);
    cli_json_set_count(json, "width", image.camera.width);
    cli_json_set_count(json, "height", image.camera.height);
    cli_json_set_text(json, "split", cli_split_name(image.split));
    cli_json_set_count(json, "channels", image.channels);
    cli_json_set_count(json, "bits", image.bits);
    if (image.is_float) {
        cli_json_set_flag(json, "is_float", true);
        cli_json_set_flag(json, "is_premultiplied", image.is_premultiplied);
        cli_json_set_count(json, "nonfinite_pixels", image.nonfinite_pixels);
    }
    cli_json_set_text(json, "codec", cli_codec_name(image.codec));
    cli_json_set_flag(json, "has_mask", image.has_mask);
    cli_json_set_count(json, "usable_pixels", image.usable_pixels);
    cli_json_set_count(json, "stored_bytes", image.stored_bytes);
    if (image.depth_type != RF_DEPTH_NONE) {
        cli_json_set_text(json, "depth_type", DEPTH_NAMES[image.depth_type]);
        cli_json_set_number(json, "depth_scale", image.depth_scale);
    }
    if (image.near != 0 || image.far != 0) {
        cli_json_set_number(json, "near", image.near);
        cli_json_set_number(json, "far", image.far);
    }
    if (image.has_time)
        cli_json_set_number(json, "time", image.time);
    if (store_info(store).layer_count)
        cli_json_set(json, "layers", image_layers_json(store, index));
    cli_json_set(json, "camera", camera_json(&image.camera));
    return json;
}

static json_object *scene_json(const rf_store *store) {
    const rf_store_info info = store_info(store);
    const rf_scene scene = store_scene(store);
    json_object *json = cli_json_object();
    cli_json_set_text(json, "source", scene.source);
    if (scene.has_bounds) {
        cli_json_set(json, "bounds_min", cli_json_numbers(scene.bounds_min, 3));
        cli_json_set(json, "bounds_max", cli_json_numbers(scene.bounds_max, 3));
    }
    if (scene.has_background)
        cli_json_set(json, "background", cli_json_numbers(scene.background, 3));
    if (scene.orientation)
        cli_json_set_text(json, "orientation", orientation_name(scene.orientation));
    if (scene.has_to_original)
        cli_json_set(json, "to_original", cli_json_matrix(scene.to_original, 3));
    cli_json_set(json, "normalizing_transform", cli_json_matrix(info.normalizing_transform, 3));
    return json;
}

/* Text, since many JSON readers round 64-bit integers. */
static cli_label format_id(uint64_t id) {
    cli_label label;
    snprintf(label.text, sizeof label.text, "%016llx", (unsigned long long)id);
    return label;
}

static void print_json(const rf_store *store) {
    rf_store_info info = store_info(store);
    json_object *json = cli_json_object();
    cli_json_set_count(json, "format_version", info.format_version);
    cli_json_set_text(json, "id", format_id(info.id).text);
    cli_json_set_count(json, "file_bytes", info.file_bytes);
    cli_json_set_count(json, "image_count", info.image_count);
    cli_json_set_count(json, "pixel_count", info.pixel_count);
    cli_json_set_count(json, "usable_pixels", info.usable_pixels);
    cli_json_set_count(json, "point_count", info.point_count);
    if (info.layer_count)
        cli_json_set(json, "layers", layers_json(store));
    cli_json_set(json, "scene", scene_json(store));
    cli_json_print_with_list(stdout, json, "images", info.image_count, image_json, store);
}

/* Each puts one property of an image into words. */
typedef cli_label describer(const rf_image *image);

static cli_label label_of(const char *text) {
    cli_label label;
    snprintf(label.text, sizeof label.text, "%s", text);
    return label;
}

static cli_label describe_split(const rf_image *image) {
    return label_of(cli_split_name(image->split));
}

static cli_label describe_lens(const rf_image *image) {
    return label_of(rf_lens_name(image->camera.lens));
}

static cli_label describe_size(const rf_image *image) {
    cli_label label;
    snprintf(label.text, sizeof label.text, "%ux%u", image->camera.width, image->camera.height);
    return label;
}

static cli_label describe_color(const rf_image *image) {
    static const char *const COLORS[] = {"grey", "grey+alpha", "RGB", "RGBA"};
    cli_label label;
    snprintf(label.text, sizeof label.text, "%u-bit %s%s", image->bits,
             image->is_float ? "float " : "", COLORS[image->channels - 1]);
    return label;
}

static cli_label describe_codec(const rf_image *image) {
    return label_of(cli_codec_name(image->codec));
}

static cli_label describe_depth(const rf_image *image) {
    return label_of(DEPTH_NAMES[image->depth_type]);
}

/* Prints how many images have each value of a property: "sizes     800x800 (98), 640x480 (2)". */
static void print_tally(const rf_store *store, const char *title, describer *describe) {
    enum { MAX_KINDS = 4 };
    cli_label kinds[MAX_KINDS];
    uint32_t counts[MAX_KINDS + 1] = {0}; /* the last is for all further kinds */
    size_t kind_count = 0;
    uint32_t image_count = store_info(store).image_count;
    for (uint32_t i = 0; i < image_count; i++) {
        rf_image image = store_image(store, i);
        cli_label label = describe(&image);
        size_t kind = 0;
        while (kind < kind_count && strcmp(kinds[kind].text, label.text) != 0)
            kind++;
        if (kind == kind_count && kind < MAX_KINDS)
            kinds[kind_count++] = label;
        counts[kind]++;
    }

    printf("%-10s", title);
    for (size_t kind = 0; kind < kind_count; kind++) {
        printf("%s%s", kind ? ", " : "", kinds[kind].text);
        if (kind_count > 1)
            printf(" (%s)", cli_format_count(counts[kind]).text);
    }
    if (counts[MAX_KINDS])
        printf(", others (%s)", cli_format_count(counts[MAX_KINDS]).text);
    putchar('\n');
}

static void print_masks_and_depth(const rf_store *store) {
    uint32_t image_count = store_info(store).image_count;
    uint32_t masked_images = 0;
    bool has_depth = false;
    for (uint32_t i = 0; i < image_count; i++) {
        rf_image image = store_image(store, i);
        masked_images += image.has_mask != 0;
        has_depth |= image.depth_type != RF_DEPTH_NONE;
    }
    if (masked_images)
        printf("masks     in %s\n", cli_format_quantity(masked_images, "image").text);
    if (has_depth)
        print_tally(store, "depth", describe_depth);
}

static void print_world(const rf_scene *scene) {
    if (scene->orientation)
        printf("upright   by the orientation method '%s'\n", orientation_name(scene->orientation));
    for (int i = 0; scene->has_to_original && i < 3; i++) {
        const double *row = scene->to_original[i];
        /* Adding 0 keeps a zero from being printed with a sign. */
        printf("%-9s %c = %.9g x %+.9g y %+.9g z %+.9g\n", i ? "" : "original", "XYZ"[i],
               row[0] + 0, row[1] + 0, row[2] + 0, row[3] + 0);
    }
}

static void print_nonfinite_pixels(const rf_store *store) {
    uint64_t pixels = 0;
    for (uint32_t i = 0, count = store_info(store).image_count; i < count; i++)
        pixels += store_image(store, i).nonfinite_pixels;
    if (pixels)
        printf("left out  %s with NaN or infinity\n", cli_format_quantity(pixels, "pixel").text);
}

static void print_layer(const rf_store *store, uint32_t number) {
    const uint32_t image_count = store_info(store).image_count;
    rf_layer first = {0};
    bool one_size = true;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < image_count; i++) {
        const rf_layer layer = store_layer(store, i, number);
        first = first.width ? first : layer;
        one_size &= !layer.width || (layer.width == first.width && layer.height == first.height);
        bytes += layer.stored_bytes;
    }
    printf("layer     %s: %s, at %ux%u%s", first.name, cli_format_samples(&first).text, first.width,
           first.height, one_size ? "" : " and other sizes");
    if (first.image_count < image_count)
        printf(", in only %s", cli_format_quantity(first.image_count, "image").text);
    printf(", %s\n", cli_format_bytes(bytes).text);
}

static void print_summary(const rf_store *store) {
    rf_store_info info = store_info(store);
    rf_scene scene = store_scene(store);
    printf("images    %s\n", cli_format_count(info.image_count).text);
    print_tally(store, "splits", describe_split);
    print_tally(store, "sizes", describe_size);
    print_tally(store, "colour", describe_color);
    print_tally(store, "codecs", describe_codec);
    print_masks_and_depth(store);
    print_nonfinite_pixels(store);
    for (uint32_t i = 0; i < info.layer_count; i++)
        print_layer(store, i);
    print_tally(store, "lenses", describe_lens);
    printf("pixels    %s", cli_format_count(info.pixel_count).text);
    if (info.usable_pixels != info.pixel_count)
        printf(", of which %s (%.1f%%) are usable", cli_format_count(info.usable_pixels).text,
               100 * (double)info.usable_pixels / (double)info.pixel_count);
    putchar('\n');
    if (info.point_count)
        printf("points    %s\n", cli_format_count(info.point_count).text);
    if (scene.has_bounds)
        printf("bounds    (%.9g, %.9g, %.9g) to (%.9g, %.9g, %.9g)\n", scene.bounds_min[0],
               scene.bounds_min[1], scene.bounds_min[2], scene.bounds_max[0], scene.bounds_max[1],
               scene.bounds_max[2]);
    print_world(&scene);
    if (scene.source[0]) {
        fputs("source    ", stdout);
        cli_print_text(stdout, scene.source);
        putchar('\n');
    }
    printf("file      %s, %.2f bytes a pixel\n", cli_format_bytes(info.file_bytes).text,
           (double)info.file_bytes / (double)info.pixel_count);
    printf("id        %s, format version %u\n", format_id(info.id).text, info.format_version);
}

int info_command(int argc, char **argv) {
    bool json = false;
    const cli_option options[] = {
        {"json", 0, NULL, cli_parse_flag, &json, "print JSON, with every image and its camera"},
    };
    const cli_command command = {
        .name = "rayfeed info",
        .usage = "STORE [--json]",
        .summary = "Describes a store, without reading its pixels.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    const char *path = cli_parse(&command, argc, argv);

    rf_store *store = NULL;
    if (cli_check(rf_store_open(path, &store)))
        return CLI_FAILED;
    if (json)
        print_json(store);
    else
        print_summary(store);
    rf_store_close(store);
    return CLI_OK;
}
