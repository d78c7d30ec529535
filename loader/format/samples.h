/* The types of sample that colour, depth and layers are made of. */
#ifndef RF_FORMAT_SAMPLES_H
#define RF_FORMAT_SAMPLES_H

#include <string.h>

#include "base/portable.h"
#include "float16.h"
#include "rayfeed.h"

#define RF_SAMPLE_TYPES 4

RF_SHARED uint32_t rf_sample_bytes(rf_sample_type type) {
    return type == RF_SAMPLE_F32 ? 4 : type == RF_SAMPLE_U8 ? 1 : 2;
}

RF_SHARED bool rf_sample_is_float(rf_sample_type type) {
    return type == RF_SAMPLE_F32 || type == RF_SAMPLE_F16;
}

RF_SHARED const char *rf_sample_name(rf_sample_type type) {
    return type == RF_SAMPLE_F32   ? "f32"
           : type == RF_SAMPLE_F16 ? "f16"
           : type == RF_SAMPLE_U16 ? "u16"
                                   : "u8";
}

RF_SHARED uint32_t rf_bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The nearest sample of a float type. A half saturates, so that a finite number stays so. */
RF_SHARED uint32_t rf_float_sample(rf_sample_type type, float number) {
    const float largest = 65504;
    if (type == RF_SAMPLE_F32)
        return rf_bits_of_float(number);
    return half_from_float(isfinite(number) ? RF_MIN(RF_MAX(number, -largest), largest) : number);
}

/* The number that a sample's bits stand for. */
RF_SHARED float rf_sample_number(rf_sample_type type, uint32_t bits) {
    if (type == RF_SAMPLE_F16)
        return half_to_float((uint16_t)bits);
    float number = (float)bits;
    if (type == RF_SAMPLE_F32)
        memcpy(&number, &bits, sizeof number);
    return number;
}

#endif
