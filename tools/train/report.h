/* The results of a run, as text or JSON. */
#ifndef TRAIN_REPORT_H
#define TRAIN_REPORT_H

#include "trainer.h"

/* `runtime_bytes` is the host memory that the CUDA runtime took to start. Returns a CLI status. */
int report(const trainer *t, const score *total, uint64_t runtime_bytes);

#endif
