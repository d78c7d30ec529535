/* The sample is stratified by JPEG layout, which decides the codec and so most of the size. */
#include "sample.h"

#include "alloc.h"
#include "codec_choice.h"

#include <stdlib.h>

enum { SAMPLED_PER_STRATUM = 12 };

typedef struct stratum {
    uint64_t layout; /* 0 for the frames that are not passed as JPEG files */
    size_t frames, visited;

    /* Of the frames that were compressed. */
    uint64_t pixels, bytes;
    const frame *latest;
} stratum;

typedef struct strata {
    stratum *items;
    size_t count;
} strata;

/* Adds one if it is new. The pointer is valid until the next call. */
static stratum *stratum_of(strata *all, const pack_options *options, const frame *view) {
    const uint64_t layout = is_passed_as_jpeg(options, view) ? view->header.jpeg_layout : 0;
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].layout == layout)
            return &all->items[i];
    all->items = grow(all->items, all->count, sizeof *all->items);
    all->items[all->count] = (stratum){.layout = layout};
    return &all->items[all->count++];
}

bool *choose_sample(const dataset *set) {
    strata all = {0};
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].state == FRAME_GOOD)
            stratum_of(&all, set->options, &set->frames[i])->frames++;

    bool *chosen = allocate(set->frame_count, sizeof *chosen);
    for (size_t i = 0; i < set->frame_count; i++) {
        if (set->frames[i].state != FRAME_GOOD)
            continue;
        stratum *own = stratum_of(&all, set->options, &set->frames[i]);
        const size_t every = 1 + (own->frames - 1) / SAMPLED_PER_STRATUM;
        chosen[i] = own->visited++ % every == 0;
    }
    free(all.items);
    return chosen;
}

static void add_result(stratum *sum, const frame *view) {
    sum->pixels += stored_pixels(view);
    sum->bytes += view->stored_bytes;
    sum->latest = view;
}

static void predict(frame *view, const stratum *like) {
    const double pixel_bytes = (double)like->bytes / (double)like->pixels;
    view->stored_bytes = (uint64_t)(pixel_bytes * (double)stored_pixels(view));
    view->codec = like->latest->codec;
    if (like->latest->why_not_kept)
        view->why_not_kept = copy_text(like->latest->why_not_kept);
}

void extrapolate_sample(dataset *set, const bool *chosen) {
    strata all = {0};
    stratum overall = {0};
    for (size_t i = 0; i < set->frame_count; i++) {
        if (set->frames[i].state == FRAME_GOOD && chosen[i]) {
            add_result(stratum_of(&all, set->options, &set->frames[i]), &set->frames[i]);
            add_result(&overall, &set->frames[i]);
        }
    }
    for (size_t i = 0; overall.latest && i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (view->state != FRAME_GOOD)
            continue;
        stratum *own = stratum_of(&all, set->options, view);
        if (chosen[i])
            own->latest = view; /* so a sampled frame's codec stands for the frames after it */
        else /* with --skip-bad, all of a stratum's sample may have been damaged */
            predict(view, own->latest ? own : &overall);
    }
    free(all.items);
}
