#include "summary.h"

#include "codec_choice.h"
#include "layers.h"
#include "paths.h"

#include <string.h>

/* Trainers commonly shrink images to about USUAL_SIDE_PX. */
enum { VERY_LARGE_SIDE_PX = 3840, USUAL_SIDE_PX = 2000 };

totals add_up(const dataset *set) {
    totals sum = {0};
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state != FRAME_GOOD)
            continue;
        sum.images++;
        sum.jpeg_images += view->codec == RF_CODEC_JPEG;
        sum.in_split[view->image.split]++;
        const rf_camera *camera = &view->image.camera;
        uint32_t side = camera->width > camera->height ? camera->width : camera->height;
        sum.longest_side_px = side > sum.longest_side_px ? side : sum.longest_side_px;
        sum.pixels += stored_pixels(view);
        sum.source_bytes += file_bytes(view->path);
        for (int kind = 0; kind < COMPANION_KINDS; kind++)
            sum.source_bytes +=
                view->companions[kind].path ? file_bytes(view->companions[kind].path) : 0;
        for (size_t layer = 0; layer < view->layers.count; layer++)
            sum.source_bytes += file_bytes(view->layers.files[layer].path);
    }
    return sum;
}

/* How many good frames have such a companion. `example` becomes one of them. */
static size_t count_companions(const dataset *set, companion_kind kind, bool inverted,
                               const frame **example) {
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state == FRAME_GOOD && view->companions[kind].path &&
            view->companions[kind].inverted == inverted && count++ == 0)
            *example = view;
    }
    return count;
}

static bool has_circle(const dataset *set, const frame *view) {
    (void)set;
    return view->calibration.circle_radius_px > 0;
}

static void note_companions(dataset *set) {
    const frame *example = NULL;
    for (int inverted = 0; inverted < 2; inverted++) {
        const size_t masks = count_companions(set, COMPANION_MASK, inverted, &example);
        const size_t silhouettes = count_companions(set, COMPANION_SILHOUETTE, inverted, &example);
        if (masks)
            dataset_note(set, "masks", "%s: %s pixels are ignored",
                         cli_format_quantity(masks, "mask").text, inverted ? "white" : "black");
        if (silhouettes)
            dataset_note(set, "alpha", "%s: %s is the object, to be learned",
                         cli_format_quantity(silhouettes, "silhouette").text,
                         inverted ? "black" : "white");
    }
    const size_t depths = count_companions(set, COMPANION_DEPTH, false, &example);
    if (depths)
        dataset_note(set, "depth", "%s: a value of 1 is %g in scene units, and 0 is unknown",
                     cli_format_quantity(depths, "depth map").text, example->image.depth_scale);

    const tally cropped = count_frames(set, has_circle);
    if (cropped.first)
        dataset_note(set, "circle", "%s: pixels outside the fisheye's circle are ignored",
                     cli_format_quantity(cropped.count, "image").text);
}

static void print_origins(const dataset *set) {
    enum { LISTED_ORIGINS = 3 };
    static const char *const names[ORIGIN_OTHER] = {"poses", "images", "masks", "silhouettes",
                                                    "depth", "points", "splits"};
    const char *label = "read";
    for (origin_kind kind = 0; kind < ORIGIN_OTHER; kind++) {
        size_t count = 0;
        for (size_t i = 0; i < set->origin_count; i++) {
            if (set->origins[i].kind != kind || count++ >= LISTED_ORIGINS)
                continue;
            if (count == 1)
                printf("  %-8s %s from ", label, names[kind]);
            else
                fputs(", ", stdout);
            cli_print_text(stdout, set->origins[i].path);
            label = "";
        }
        if (count > LISTED_ORIGINS)
            printf(" and %zu more", count - LISTED_ORIGINS);
        if (count)
            putchar('\n');
    }
}

/* Prints each note once, since several datasets often give the same one. */
static void print_notes(const dataset *set) {
    for (size_t i = 0; i < set->note_count; i++) {
        size_t first = 0;
        while (strcmp(set->notes[first], set->notes[i]) != 0)
            first++;
        if (first < i)
            continue;
        fputs("  ", stdout);
        cli_print_text(stdout, set->notes[i]);
        putchar('\n');
    }
}

static bool is_hdr(const dataset *set, const frame *view) {
    (void)set;
    return view->image.is_float;
}

static bool is_premultiplied(const dataset *set, const frame *view) {
    (void)set;
    return view->image.is_premultiplied;
}

static bool has_nonfinite_pixels(const dataset *set, const frame *view) {
    (void)set;
    return view->image.nonfinite_pixels > 0;
}

static void note_hdr(dataset *set) {
    const tally hdr = count_frames(set, is_hdr), multiplied = count_frames(set, is_premultiplied);
    const tally spoiled = count_frames(set, has_nonfinite_pixels);
    if (hdr.first)
        dataset_note(set, "HDR", "%s of floats, neither clipped nor tone-mapped",
                     cli_format_quantity(hdr.count, "image").text);
    if (multiplied.first)
        dataset_note(set, "HDR", "%s with premultiplied alpha, which batches keep",
                     cli_format_quantity(multiplied.count, "image").text);
    uint64_t pixels = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        pixels += set->frames[i].state == FRAME_GOOD ? set->frames[i].image.nonfinite_pixels : 0;
    if (spoiled.first)
        dataset_note(set, "left out", "%s with NaN or infinity, in %s such as %s",
                     cli_format_quantity(pixels, "pixel").text,
                     cli_format_quantity(spoiled.count, "image").text, spoiled.first->name);
}

static void suggest_downscale(const pack_options *options, uint32_t side_px) {
    if (side_px <= VERY_LARGE_SIDE_PX || asks_for_resize(options))
        return;
    uint32_t further = (side_px + USUAL_SIDE_PX / 2) / USUAL_SIDE_PX;
    printf("  hint     images are up to %s pixels a side; --downscale %u makes the store about %u "
           "times smaller\n",
           cli_format_count(side_px).text, further * options->downscale, further * further);
}

void print_summary(dataset *set, const totals *sum, uint64_t store_bytes) {
    note_companions(set);
    note_hdr(set);
    note_layers(set);
    dataset_note(set, "codecs", "%s jpeg, %s levels", cli_format_count(sum->jpeg_images).text,
                 cli_format_count(sum->images - sum->jpeg_images).text);
    note_files_not_kept(set);
    printf("  format   %s\n", set->scene.source);
    print_origins(set);
    printf("  images   %s:", cli_format_count(sum->images).text);
    const char *separator = " ";
    for (rf_split split = RF_SPLIT_TRAIN; split < RF_SPLIT_ALL; split++) {
        if (sum->in_split[split]) {
            printf("%s%s %s", separator, cli_format_count(sum->in_split[split]).text,
                   cli_split_name(split));
            separator = ", ";
        }
    }
    putchar('\n');
    if (sum->images < set->frame_count)
        printf("  skipped  %s of %s listed frames\n",
               cli_format_count(set->frame_count - sum->images).text,
               cli_format_count(set->frame_count).text);
    printf("  pixels   %s\n", cli_format_count(sum->pixels).text);
    if (set->points.count)
        printf("  points   %s\n", cli_format_count(set->points.count).text);
    print_notes(set);
    printf("  size     %s, %.2f bytes a pixel; the source files take %s\n",
           cli_format_bytes(store_bytes).text, (double)store_bytes / (double)sum->pixels,
           cli_format_bytes(sum->source_bytes).text);
    /* Downscaled JPEG files would lose their blocks, and with them most of the gain. */
    if (sum->jpeg_images == 0)
        suggest_downscale(set->options, sum->longest_side_px);
}
