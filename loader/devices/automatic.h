/* What keeps RF_DEVICE_AUTO the same device from one call to the next. Any thread may call these.
 *
 * If it followed the state of CUDA, an array that was allocated on one device would be filled or
 * freed by the other. */
#ifndef RF_DEVICES_AUTOMATIC_H
#define RF_DEVICES_AUTOMATIC_H

#include "devices/device.h"

/* The outcome of the first attempt to use this GPU, with its message. */
rf_status rf_automatic_try_gpu(const rf_target *gpu);
bool rf_automatic_has_chosen_gpu(void);

/* Forgets those attempts, as the child of a fork() does. */
void rf_automatic_forget_gpus(void);

/* Notes the target that `memory` came from. */
rf_status rf_automatic_note_memory(const void *memory, const rf_target *target);

/* If `memory` was noted, gives its target and drops the note. */
bool rf_automatic_take_note(const void *memory, rf_target *target);

#endif
