#include "changes.h"

#include "alloc.h"
#include "store_access.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Whether an image changes in some way that the options do not ask for. */
typedef bool change_test(const pack_options *options, const rf_image *old, const frame *view);

static bool joins_training(const pack_options *options, const rf_image *old, const frame *view) {
    (void)options;
    return old->split != RF_SPLIT_TRAIN && view->image.split == RF_SPLIT_TRAIN;
}

static bool leaves_training(const pack_options *options, const rf_image *old, const frame *view) {
    (void)options;
    return old->split == RF_SPLIT_TRAIN && view->image.split != RF_SPLIT_TRAIN;
}

static bool has_same_size(const rf_camera *a, const rf_camera *b) {
    return a->width == b->width && a->height == b->height;
}

static bool changes_size(const pack_options *options, const rf_image *old, const frame *view) {
    return !has_same_size(&old->camera, &view->image.camera) && options->downscale == 1 &&
           !asks_for_resize(options) && !options->exif_rotate;
}

static bool changes_centers(const pack_options *options, const rf_image *old, const frame *view) {
    const rf_camera *before = &old->camera, *after = &view->image.camera;
    const double shift[2] = {before->cx - after->cx, before->cy - after->cy};
    return isnan(options->pixel_center) && has_same_size(before, after) &&
           before->fx == after->fx && shift[0] != 0 && fabs(shift[0]) < 0.501 &&
           fabs(shift[0] - shift[1]) < 1e-3;
}

static bool loses_mask(const pack_options *options, const rf_image *old, const frame *view) {
    return old->has_mask && !view->companions[COMPANION_MASK].path &&
           view->calibration.circle_radius_px == 0 && !options->no_masks;
}

static bool loses_alpha(const pack_options *options, const rf_image *old, const frame *view) {
    return old->channels % 2 == 0 && view->image.channels % 2 == 1 && !options->no_masks;
}

static bool loses_depth(const pack_options *options, const rf_image *old, const frame *view) {
    return old->depth_type && !view->image.depth_type && !options->no_depth;
}

static bool changes_unit(const pack_options *options, const rf_image *old, const frame *view) {
    return old->depth_type && view->image.depth_type &&
           old->depth_scale != view->image.depth_scale && options->depth_scale == 0;
}

static const struct {
    change_test *applies;
    const char *change, *options;
} changes[] = {
    {joins_training, "moves held-out images into training", "--test-every or --splits"},
    {leaves_training, "holds out images that were for training", "--test-every or --splits"},
    {changes_size, "changes the size of images", "--downscale, a resize or --exif-rotate"},
    {changes_centers, "shifts the pixel centres of images", "--pixel-center"},
    {loses_mask, "drops the masks of images", "--masks"},
    {loses_alpha, "drops the alpha of images", "--silhouettes"},
    {loses_depth, "drops the depth of images", "--depths"},
    {changes_unit, "changes the unit of depth of images", "--depth-scale"},
};

static int compare_images(const void *a, const void *b) {
    const rf_image *first = a, *second = b;
    const int order = strcmp(first->name, second->name);
    return order ? order : (int)first->split - (int)second->split;
}

static int compare_image_names(const void *a, const void *b) {
    return strcmp(((const rf_image *)a)->name, ((const rf_image *)b)->name);
}

/* An image may be in two splits, so an old one of the same name and split is preferred. */
static const rf_image *find_old(const rf_image *images, size_t count, const frame *view) {
    const rf_image *old = bsearch(&view->image, images, count, sizeof *images, compare_images);
    return old ? old : bsearch(&view->image, images, count, sizeof *images, compare_image_names);
}

/* The N of the --test-every that gives these splits to images in the store's order, or 0. */
static size_t find_test_every(const rf_image *images, size_t count) {
    size_t every = 1;
    while (every < count && images[every].split != RF_SPLIT_TEST)
        every++;
    for (size_t i = 0; i < count; i++)
        if (images[i].split != (i % every ? RF_SPLIT_TRAIN : RF_SPLIT_TEST))
            return 0;
    return every;
}

/* This goes into the summary too: a warning soon scrolls away, and training on held-out images
 * spoils every later score. */
static void note_test_leak(dataset *set, size_t count, size_t every) {
    char *remedy = every && !set->options->test_every
                       ? format_text("update again with --test-every %zu", every)
                       : copy_text("list them in a file, and update again with --splits FILE");
    dataset_note(set, "beware", "this moves %s into training; to undo that, %s",
                 cli_format_quantity(count, "held-out image").text, remedy);
    free(remedy);
}

static void compare_with(dataset *set, const rf_image *images, size_t count, size_t test_every) {
    tally found[CLI_COUNT(changes)] = {0};
    bool *stays = allocate(count, sizeof *stays);
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        const rf_image *old = view->state == FRAME_GOOD ? find_old(images, count, view) : NULL;
        for (size_t kind = 0; old && kind < CLI_COUNT(changes); kind++)
            if (changes[kind].applies(set->options, old, view) && found[kind].count++ == 0)
                found[kind].first = view;
        if (old)
            stays[old - images] = true;
    }
    for (size_t kind = 0; kind < CLI_COUNT(changes); kind++) {
        if (found[kind].first && changes[kind].applies == joins_training)
            note_test_leak(set, found[kind].count, test_every);
        if (found[kind].first)
            cli_warn("this update %s: %zu, such as %s; --update does not remember options, so if "
                     "the store was packed with %s, give the same again",
                     changes[kind].change, found[kind].count, found[kind].first->name,
                     changes[kind].options);
    }

    size_t lost = 0;
    const char *example = NULL;
    for (size_t i = 0; i < count; i++)
        if (!stays[i] && images[i].split != RF_SPLIT_TRAIN && lost++ == 0)
            example = images[i].name;
    if (lost)
        cli_warn("this update has no image with the name of %s, such as %s; check that they are "
                 "not lost, or trained on under other names",
                 cli_format_quantity(lost, "held-out image").text, example);
    free(stays);
}

static bool has_layer(const dataset *set, const char *name) {
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].state == FRAME_GOOD && layers_find(&set->frames[i].layers, name))
            return true;
    return false;
}

static void warn_of_dropped_layers(const dataset *set, const rf_store *store) {
    for (uint32_t i = 0; i < store_info(store).layer_count; i++) {
        const char *name = store_layer(store, 0, i).name;
        if (!has_layer(set, name) && !set->options->layers.without_own)
            cli_warn("this update drops the layer %s; --update does not remember options, so to "
                     "keep it give --layer %s=DIR again",
                     name, name);
    }
}

void warn_of_changes(dataset *set) {
    rf_store *store = NULL;
    rf_store_info info = RF_INIT(rf_store_info);
    /* A store that is absent or damaged is simply packed anew. */
    if (!set->options->output || rf_store_open(set->options->output, &store) != RF_OK)
        return;
    size_t count = rf_store_get_info(store, &info) == RF_OK ? info.image_count : 0;
    rf_image *images = allocate(count, sizeof *images);
    for (uint32_t i = 0; i < count; i++) {
        images[i] = (rf_image)RF_INIT(rf_image);
        count = rf_store_get_image(store, i, &images[i]) == RF_OK ? count : i;
    }
    const size_t test_every = find_test_every(images, count);
    qsort(images, count, sizeof *images, compare_images);
    compare_with(set, images, count, test_every);
    warn_of_dropped_layers(set, store);
    free(images);
    rf_store_close(store);
}
