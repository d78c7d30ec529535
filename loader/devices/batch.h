/* A batch's arrays, field by field. */
#ifndef RF_DEVICES_BATCH_H
#define RF_DEVICES_BATCH_H

#include "rayfeed.h"

/* Copies the caller's batch, and checks that its capacity is at least `rows`. */
rf_status rf_batch_read(rf_batch *ours, const rf_batch *batch, size_t rows);

/* The RF_FIELD bits of the arrays that are not NULL, in such a copy. */
uint32_t rf_batch_fields(const rf_batch *batch);

#endif
