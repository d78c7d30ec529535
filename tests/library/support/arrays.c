#include "arrays.h"

enum { GUARD_BYTES = 4096 };

void *device_array(rf_device device, size_t bytes) {
    void *array = NULL, *canaries = allocate(bytes + GUARD_BYTES, 1);
    memset(canaries, CANARY, bytes + GUARD_BYTES);
    assert_ok(rf_device_alloc(device, bytes + GUARD_BYTES, &array));
    assert_ok(rf_device_copy(device, array, canaries, bytes + GUARD_BYTES, NULL));
    free(canaries);
    return array;
}

void *upload(rf_device device, const void *host, size_t bytes) {
    if (!host)
        return NULL;
    void *array = device_array(device, bytes);
    assert_ok(rf_device_copy(device, array, host, bytes, NULL));
    return array;
}

void assert_unwritten(rf_device device, const void *array, size_t first, size_t end) {
    uint8_t *found = allocate(end - first, 1);
    assert_ok(rf_device_copy(device, found, (const char *)array + first, end - first, NULL));
    for (size_t at = first; at < end; at++)
        check(found[at - first] == CANARY, "byte %zu was written, in the forbidden %zu to %zu", at,
              first, end);
    free(found);
}

void release(rf_device device, const void *array, size_t bytes) {
    if (array)
        assert_unwritten(device, array, bytes, bytes + GUARD_BYTES);
    rf_device_free(device, (void *)array);
}

void *take_home(rf_device device, void *array, size_t bytes) {
    void *host = allocate(bytes, 1);
    assert_ok(rf_device_copy(device, host, array, bytes, NULL));
    release(device, array, bytes);
    return host;
}
