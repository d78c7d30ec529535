/* JPEG's inverse DCT, upsampling and colour conversion, rounded as libjpeg-turbo does by default.
 */
#ifndef RF_KERNELS_JPEG_MATH_H
#define RF_KERNELS_JPEG_MATH_H

#include "kernels/jpeg_layout.h"
#include "kernels/team.h"

/* The columns are transformed first and keep two more bits, which the rows then drop. */
enum { RF_JPEG_COLUMN_SHIFT = 11, RF_JPEG_ROW_SHIFT = 18 };

/* Eight points in place, by the factorisation of Loeffler, Ligtenberg and Moschytz with constants
 * of 13 bits. The sums are unsigned so that those of a damaged tile may wrap. */
RF_TEAM void rf_jpeg_idct(int32_t points[RF_JPEG_BLOCK_SIDE], uint32_t shift) {
    uint32_t in[RF_JPEG_BLOCK_SIDE];
    for (uint32_t i = 0; i < RF_JPEG_BLOCK_SIDE; i++)
        in[i] = (uint32_t)points[i];

    const uint32_t middle = (in[0] << 13) + (1U << (shift - 1));
    const uint32_t sum = middle + (in[4] << 13), difference = middle - (in[4] << 13);
    const uint32_t rotation = (in[2] + in[6]) * 4433;
    const uint32_t outer = rotation + in[2] * 6270, inner = rotation - in[6] * 15137;
    const uint32_t even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};

    const uint32_t all = (in[1] + in[5] + in[3] + in[7]) * 9633;
    const uint32_t of_1_5 = all - (in[1] + in[5]) * 3196, of_3_7 = all - (in[3] + in[7]) * 16069;
    const uint32_t of_1_7 = (in[1] + in[7]) * 7373, of_3_5 = (in[3] + in[5]) * 20995;
    const uint32_t odd[4] = {in[1] * 12299 + of_1_5 - of_1_7, in[3] * 25172 + of_3_7 - of_3_5,
                             in[5] * 16819 + of_1_5 - of_3_5, in[7] * 2446 + of_3_7 - of_1_7};

    for (uint32_t i = 0; i < 4; i++) {
        points[i] = (int32_t)(even[i] + odd[i]) >> shift;
        points[7 - i] = (int32_t)(even[i] - odd[i]) >> shift;
    }
}

/* Samples are centred on 128. Adding this to a row's first point adds that to all of its results.
 */
#define RF_JPEG_CENTRE_POINT (128 << (RF_JPEG_ROW_SHIFT - 13))

RF_TEAM uint32_t rf_jpeg_clamp(int32_t sample) {
    const int32_t positive = RF_MAX(sample, 0);
    return (uint32_t)RF_MIN(positive, 255);
}

/* All that follows fits 16 bits. A 16-bit type doubles what a CPU's vectors hold, but would cost a
 * GPU instructions. */
#ifdef __CUDACC__
typedef int32_t rf_jpeg_short;
#else
typedef int16_t rf_jpeg_short;
#endif

/* A column of chroma, three parts from the nearer row and one from the farther. */
RF_TEAM rf_jpeg_short rf_jpeg_blend_rows(uint8_t nearer, uint8_t farther) {
    return (rf_jpeg_short)(3 * nearer + farther);
}

/* Likewise between two such columns. The rounding alternates from pixel to pixel. */
RF_TEAM rf_jpeg_short rf_jpeg_blend_columns(rf_jpeg_short nearer, rf_jpeg_short farther,
                                            rf_jpeg_short rounding) {
    return (rf_jpeg_short)((rf_jpeg_short)(3 * nearer + farther + rounding) >> 4);
}

RF_TEAM rf_jpeg_short rf_jpeg_rounding(uint32_t halved_y, uint32_t x) {
    return (rf_jpeg_short)(halved_y ? 8 - x % 2 : 4 + 4 * (x % 2));
}

/* The weights are in 65,536ths. In 16 bits, they are applied a byte at a time. */
RF_TEAM rf_jpeg_short rf_jpeg_weigh(rf_jpeg_short blue, int32_t blue_weight, rf_jpeg_short red,
                                    int32_t red_weight) {
    if (sizeof(rf_jpeg_short) == sizeof(int32_t))
        return (rf_jpeg_short)((blue_weight * blue + red_weight * red + 32768) >> 16);
    const int16_t low = (int16_t)(blue_weight % 256 * blue + red_weight % 256 * red);
    const int16_t high = (int16_t)(blue_weight / 256 * blue + red_weight / 256 * red + 128);
    return (rf_jpeg_short)((int16_t)(high + (low >> 8)) >> 8);
}

RF_TEAM uint8_t rf_jpeg_saturate(int32_t sum) {
    const rf_jpeg_short lowest = 0, highest = 255;
    rf_jpeg_short value = (rf_jpeg_short)sum;
    if (value < lowest)
        value = lowest;
    if (value > highest)
        value = highest;
    return (uint8_t)value;
}

typedef struct rf_jpeg_rgb {
    uint8_t red, green, blue;
} rf_jpeg_rgb;

/* JFIF's factors 1.402, -0.34414, -0.71414 and 1.772, each as a whole number and a fraction. */
RF_TEAM rf_jpeg_rgb rf_jpeg_rgb_of(uint8_t luma, rf_jpeg_short blue_chroma,
                                   rf_jpeg_short red_chroma) {
    const rf_jpeg_short blue = (rf_jpeg_short)(blue_chroma - 128);
    const rf_jpeg_short red = (rf_jpeg_short)(red_chroma - 128);
    const rf_jpeg_rgb rgb = {
        rf_jpeg_saturate(luma + red + rf_jpeg_weigh(blue, 0, red, 26345)),
        rf_jpeg_saturate(luma - red + rf_jpeg_weigh(blue, -22554, red, 18734)),
        rf_jpeg_saturate(luma + 2 * blue + rf_jpeg_weigh(blue, -14942, red, 0))};
    return rgb;
}

#endif
