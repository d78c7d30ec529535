/* Device arrays that show a write past their end. */
#ifndef TESTS_ARRAYS_H
#define TESTS_ARRAYS_H

#include "harness.h"

enum { CANARY = 0xa5 };

/* Filled with CANARY, and followed by a guard of the same. */
void *device_array(rf_device device, size_t bytes);

/* A device_array with these contents; NULL for NULL. */
void *upload(rf_device device, const void *host, size_t bytes);

/* Bytes from `first` to `end` of a device_array must still be CANARY. */
void assert_unwritten(rf_device device, const void *array, size_t first, size_t end);

/* Checks the guard and frees the array. Accepts NULL. */
void release(rf_device device, const void *array, size_t bytes);

/* Releases the array and returns its contents in host memory. */
void *take_home(rf_device device, void *array, size_t bytes);

#endif
