/* What a picture means as a mask or a silhouette, however it was saved. */
#include "raster.h"

typedef struct findings {
    bool cut_out;  /* a pixel was mostly transparent, so the channel that is left is alpha */
    bool colorful; /* a pixel was far from grey */
    uint32_t brightest;
} findings;

static bool is_cut_out(const raster *picture) {
    const size_t end = raster_has_alpha(picture) ? raster_pixels(picture) * picture->channels : 0;
    for (size_t alpha = picture->channels - 1; alpha < end; alpha += picture->channels)
        if (raster_get(picture, alpha) <= raster_white(picture) / 2)
            return true;
    return false;
}

/* Keeps the alpha of a cut-out, and otherwise each pixel's brightest channel. */
static findings reduce_to_one_channel(raster *picture) {
    const raster from = *picture;
    findings seen = {.cut_out = is_cut_out(&from)};
    const size_t first = seen.cut_out ? from.channels - 1 : 0;
    const size_t count = seen.cut_out || from.channels < 3 ? 1 : 3;
    for (size_t i = 0; i < raster_pixels(&from); i++) {
        uint32_t least = UINT32_MAX, most = 0;
        for (size_t channel = first; channel < first + count; channel++) {
            uint32_t value = raster_get(&from, i * from.channels + channel);
            least = value < least ? value : least;
            most = value > most ? value : most;
        }
        seen.colorful |= most - least > raster_white(&from) / 4;
        seen.brightest = most > seen.brightest ? most : seen.brightest;
        raster_set(&from, i, most);
    }
    picture->channels = 1;
    return seen;
}

/* Values above `black_to` become white, in 8 bits. */
static void threshold(raster *plane, uint32_t black_to, bool inverted) {
    const raster from = *plane;
    uint8_t *to = from.samples;
    for (size_t i = 0; i < raster_pixels(&from); i++)
        to[i] = (raster_get(&from, i) > black_to) != inverted ? UINT8_MAX : 0;
    plane->bits = 8;
}

/* Lossy files and mattes are noisy near black, so their threshold is half of white. In other files
 * any value above 0 counts as white. */
void reduce_to_mask(raster *picture, bool lossy, bool inverted) {
    const findings seen = reduce_to_one_channel(picture);
    threshold(picture, lossy || seen.cut_out ? raster_white(picture) / 2 : 0, inverted);
}

void reduce_to_silhouette(raster *picture, bool lossy, bool inverted) {
    const findings seen = reduce_to_one_channel(picture);
    const uint32_t white = raster_white(picture);
    const bool holds_labels = seen.colorful || seen.brightest <= white / 2;
    if (!seen.cut_out && (lossy || holds_labels))
        threshold(picture, lossy ? white / 2 : 0, inverted);
    else if (inverted)
        for (size_t i = 0; i < raster_pixels(picture); i++)
            raster_set(picture, i, white - raster_get(picture, i));
}

static uint32_t round_to_8_bits(uint32_t wide) {
    return (wide + 128) / 257;
}

void narrow_to_8_bits(raster *silhouette) {
    const raster from = *silhouette;
    silhouette->bits = 8;
    for (size_t i = 0; from.bits == 16 && i < raster_pixels(&from); i++)
        raster_set(silhouette, i, round_to_8_bits(raster_get(&from, i)));
}

bool add_alpha(raster *color, const raster *silhouette) {
    const raster from = *color, shape = *silhouette;
    const uint32_t colors = from.channels < 3 ? 1 : 3;
    const raster layout = {.channels = colors + 1, .bits = from.bits};
    const raster to = raster_like(&layout, from.width, from.height);
    if (!to.samples)
        return false;
    for (size_t i = 0; i < raster_pixels(&to); i++) {
        uint32_t alpha = raster_get(&shape, i);
        if (shape.bits != to.bits)
            alpha = to.bits == 16 ? alpha * 257 : round_to_8_bits(alpha);
        if (raster_has_alpha(&from) && raster_get(&from, i * from.channels + colors) < alpha)
            alpha = raster_get(&from, i * from.channels + colors);
        for (size_t channel = 0; channel < colors; channel++)
            raster_set(&to, i * to.channels + channel,
                       raster_get(&from, i * from.channels + channel));
        raster_set(&to, i * to.channels + colors, alpha);
    }
    return raster_replace(color, to);
}
