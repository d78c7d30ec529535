/* The kernel of kernels/map_pixels.h, row by row where a view takes a map's samples as they lie. */
#ifndef RF_DEVICES_CPU_MAP_H
#define RF_DEVICES_CPU_MAP_H

#include "kernels/map_pixels.h"

void rf_cpu_map_pixels(const rf_map_pixels_args *args, uint64_t count);

#endif
