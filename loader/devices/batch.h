/* A batch's arrays, field by field. */
#ifndef RF_DEVICES_BATCH_H
#define RF_DEVICES_BATCH_H

#include "rayfeed.h"

/* Copies the caller's batch, of whose arrays a call will use so many rows. The other functions take
 * such a copy. */
rf_status rf_batch_read(rf_batch *ours, const rf_batch *batch, size_t rows);

/* The RF_FIELD bits of those that are not NULL. */
uint32_t rf_batch_fields(const rf_batch *batch);

#endif
