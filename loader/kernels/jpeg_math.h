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

/* From what the rows' transform gives. */
RF_TEAM uint32_t rf_jpeg_sample(int32_t centred) {
    const int32_t sample = RF_MAX(centred + 128, 0);
    return (uint32_t)RF_MIN(sample, 255);
}

/* All that follows fits 16 bits, and says so, which doubles what a CPU's vectors hold. */

/* A column of chroma, three parts from the nearer row and one from the farther. */
RF_TEAM uint16_t rf_jpeg_blend_rows(uint8_t nearer, uint8_t farther) {
    return (uint16_t)(3 * nearer + farther);
}

/* Likewise between two such columns. The rounding alternates from pixel to pixel. */
RF_TEAM uint8_t rf_jpeg_blend_columns(uint16_t nearer, uint16_t farther, uint16_t rounding) {
    return (uint8_t)((uint16_t)(3 * nearer + farther + rounding) >> 4);
}

RF_TEAM uint16_t rf_jpeg_rounding(uint32_t halved_y, uint32_t x) {
    return (uint16_t)(halved_y ? 8 - x % 2 : 4 + 4 * (x % 2));
}

/* (blue_weight * blue + red_weight * red + 32768) >> 16, a byte of the weights at a time. */
RF_TEAM int16_t rf_jpeg_weigh(int16_t blue, int32_t blue_weight, int16_t red, int32_t red_weight) {
    const int16_t low = (int16_t)(blue_weight % 256 * blue + red_weight % 256 * red);
    const int16_t high = (int16_t)(blue_weight / 256 * blue + red_weight / 256 * red + 128);
    return (int16_t)((int16_t)(high + (low >> 8)) >> 8);
}

RF_TEAM uint8_t rf_jpeg_saturate(int32_t sum) {
    const int16_t value = (int16_t)sum;
    const int16_t positive = (int16_t)RF_MAX(value, 0);
    return (uint8_t)RF_MIN(positive, 255);
}

typedef struct rf_jpeg_rgb {
    uint8_t red, green, blue;
} rf_jpeg_rgb;

/* JFIF's factors 1.402, -0.34414, -0.71414 and 1.772, each as a whole number and 65,536ths. */
RF_TEAM rf_jpeg_rgb rf_jpeg_rgb_of(uint8_t luma, uint8_t blue_chroma, uint8_t red_chroma) {
    const int16_t blue = (int16_t)(blue_chroma - 128), red = (int16_t)(red_chroma - 128);
    const rf_jpeg_rgb rgb = {
        rf_jpeg_saturate(luma + red + rf_jpeg_weigh(blue, 0, red, 26345)),
        rf_jpeg_saturate(luma - red + rf_jpeg_weigh(blue, -22554, red, 18734)),
        rf_jpeg_saturate(luma + 2 * blue + rf_jpeg_weigh(blue, -14942, red, 0))};
    return rgb;
}

#endif
