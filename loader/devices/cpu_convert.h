/* The CPU's form of kernels/convert.h. That kernel goes down columns, as suits a GPU's threads,
 * where a CPU's caches and vectors want rows. */
#ifndef RF_DEVICES_CPU_CONVERT_H
#define RF_DEVICES_CPU_CONVERT_H

#include "kernels/convert.h"

void rf_cpu_convert_pixels(const rf_convert_pixels_args *args, uint64_t stroke_count);

#endif
