/* Measurements as a table or as JSON, on standard output. There is at least one. */
#ifndef RAYFEED_BENCH_REPORT_H
#define RAYFEED_BENCH_REPORT_H

#include "measure.h"

void report_table(const rf_device_info *device, const measurement *results, size_t count);
void report_json(const rf_device_info *device, const measurement *results, size_t count);

#endif
