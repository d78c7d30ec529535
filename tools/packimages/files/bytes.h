/* Numbers of 1 to 8 bytes, as files hold them. */
#ifndef PACKIMAGES_BYTES_H
#define PACKIMAGES_BYTES_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t load_unsigned(const uint8_t *bytes, size_t count, bool big_endian) {
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[big_endian ? i : count - 1 - i];
    return value;
}

/* These two give the meaning of what load_unsigned has read from `count` bytes. */
static inline double signed_value(uint64_t bits, size_t count) {
    if (count == sizeof bits)
        return (double)(int64_t)bits;
    const double range = ldexp(1, 8 * (int)count);
    return (double)bits >= range / 2 ? (double)bits - range : (double)bits;
}

static inline double float_value(uint64_t bits, size_t count) {
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    return count == sizeof wide ? wide.value : narrow.value;
}

#endif
