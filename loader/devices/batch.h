/* A batch's arrays, field by field. The batch must be of this release's size. */
#ifndef RF_DEVICES_BATCH_H
#define RF_DEVICES_BATCH_H

#include "rayfeed.h"

/* The RF_FIELD bits of those that are not NULL. */
uint32_t rf_batch_fields(const rf_batch *batch);

/* The same arrays, from `row` on. */
rf_batch rf_batch_from_row(const rf_batch *batch, size_t row);

#endif
