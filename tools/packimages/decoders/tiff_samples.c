#include "tiff_samples.h"

#include "float16.h"

#include <math.h>
#include <string.h>
#include <tiff.h>

/* libtiff has put wide samples in the host's byte order. Narrow ones start at the high bit. */
static double sample_at(const tiff_layout *layout, const void *row, size_t index) {
    const bool is_signed = layout->sample_format == SAMPLEFORMAT_INT;
    switch (layout->bits) {
    case 64:
        if (layout->sample_format == SAMPLEFORMAT_IEEEFP)
            return ((const double *)row)[index];
        return is_signed ? (double)((const int64_t *)row)[index]
                         : (double)((const uint64_t *)row)[index];
    case 32:
        if (layout->sample_format == SAMPLEFORMAT_IEEEFP)
            return ((const float *)row)[index];
        return is_signed ? (double)((const int32_t *)row)[index] : ((const uint32_t *)row)[index];
    case 16:
        if (layout->sample_format == SAMPLEFORMAT_IEEEFP)
            return half_to_float(((const uint16_t *)row)[index]);
        return is_signed ? ((const int16_t *)row)[index] : ((const uint16_t *)row)[index];
    case 8:
        return is_signed ? ((const int8_t *)row)[index] : ((const uint8_t *)row)[index];
    default: {
        const size_t bit = index * layout->bits;
        const unsigned byte = ((const uint8_t *)row)[bit / 8];
        return (byte >> (8 - layout->bits - bit % 8)) & ((1U << layout->bits) - 1);
    }
    }
}

static void store_sample(const tiff_layout *layout, const image_file *image, size_t pixel,
                         size_t sample, double value) {
    const image_header *header = &image->header;
    const size_t start = pixel * header->channels;
    const bool is_alpha = sample == layout->colors;
    if (layout->photometric == PHOTOMETRIC_PALETTE && !is_alpha) {
        memcpy((uint8_t *)image->pixels + start, layout->palette[(size_t)value], 3);
        return;
    }
    if (layout->bits < 8 && image->role != IMAGE_LAYER)
        value = value * UINT8_MAX / ((1 << layout->bits) - 1);
    if (layout->photometric == PHOTOMETRIC_MINISWHITE && !is_alpha &&
        header->kind == SAMPLES_UNSIGNED)
        value = (1 << header->bits) - 1 - value;
    image_set_sample(image, start + (is_alpha ? header->channels - 1 : sample), value);
}

static bool is_as_stored(const tiff_layout *layout, const image_header *header) {
    return !layout->planar && layout->samples == header->channels && layout->bits == header->bits &&
           header->kind <= SAMPLES_FLOAT && layout->photometric != PHOTOMETRIC_MINISWHITE;
}

void tiff_store_row(const tiff_layout *layout, tiff_row row, const image_file *image) {
    if (is_as_stored(layout, &image->header)) {
        const size_t pixel_bytes = (size_t)layout->samples * layout->bits / 8;
        memcpy((char *)image->pixels + row.first_pixel * pixel_bytes, row.bytes,
               row.pixel_count * pixel_bytes);
        return;
    }
    const size_t step = layout->planar ? 1 : layout->samples;
    const size_t wanted = (size_t)layout->colors + layout->has_alpha;
    for (size_t x = 0; x < row.pixel_count; x++)
        for (size_t i = 0; i < step && row.plane + i < wanted; i++)
            store_sample(layout, image, row.first_pixel + x, row.plane + i,
                         sample_at(layout, row.bytes, x * step + i));
}

void tiff_divide_by_alpha(const image_file *image) {
    const image_header *header = &image->header;
    const tiff_layout stored = {.bits = (uint16_t)header->bits};
    const double white = (1 << header->bits) - 1;
    const size_t count = (size_t)header->width * header->height * header->channels;
    for (size_t start = 0; start < count; start += header->channels) {
        const size_t last = start + header->channels - 1;
        const double alpha = sample_at(&stored, image->pixels, last);
        for (size_t i = start; alpha > 0 && i < last; i++)
            image_set_sample(image, i,
                             fmin(white, sample_at(&stored, image->pixels, i) * white / alpha));
    }
}
