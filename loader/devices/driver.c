#include "devices/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, STUB_LIBRARY = 34, NO_DEVICE = 100, UNKNOWN_ERROR = 999 };

static rf_driver driver;
static bool loaded;

static bool find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address;
}

static void load(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    loaded = library && find(library, "cuInit", &driver.init) &&
             find(library, "cuDeviceGetCount", &driver.count_devices) &&
             find(library, "cuDeviceGet", &driver.get_device) &&
             find(library, "cuDevicePrimaryCtxRetain", &driver.retain_primary_context) &&
             find(library, "cuCtxGetCurrent", &driver.get_context) &&
             find(library, "cuCtxPushCurrent_v2", &driver.push_context) &&
             find(library, "cuCtxPopCurrent_v2", &driver.pop_context);
}

const rf_driver *rf_driver_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, load);
    return loaded ? &driver : NULL;
}

bool rf_driver_has_gpu(void) {
    if (!rf_driver_load())
        return false;
    int count = 0;
    switch (driver.init(0)) {
    case SUCCESS:
        return driver.count_devices(&count) != SUCCESS || count > 0;
    case STUB_LIBRARY:
    case NO_DEVICE:
        return false;
    case UNKNOWN_ERROR: /* also what a machine says that has the driver's files but no card */
        return access("/dev/nvidiactl", F_OK) == 0;
    default:
        return true;
    }
}
