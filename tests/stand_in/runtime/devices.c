/* Contexts, in the runtime and in the driver, and failures. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "devices/automatic.h"
#include "state.h"

enum { MOST_PUSHED = 8 };

stand_in_machine machine;
atomic_long resources;

static const char *_Atomic first_touch[STAND_IN_GPUS], *_Atomic first_mix_up;
static atomic_long calls_until_failure;

/* A context is the address of its GPU's entry here. */
static char contexts[STAND_IN_GPUS];

/* The thread's stack of contexts. The entry at the bottom may be NULL. */
static _Thread_local char *stack[MOST_PUSHED];
static _Thread_local int top;
static _Thread_local cudaError_t last_error;

void stand_in_change(const stand_in_machine *given) {
    machine = *given;
}

void stand_in_reset(const stand_in_machine *given) {
    stand_in_change(given);
    rf_automatic_forget_gpus();
    for (int gpu = 0; gpu < STAND_IN_GPUS; gpu++)
        first_touch[gpu] = NULL;
    first_mix_up = NULL;
    calls_until_failure = 0;
}

/* For the programs, which cannot call stand_in_reset. */
__attribute__((constructor)) static void read_environment(void) {
    const char *error = getenv("STAND_IN_RUNTIME_ERROR");
    machine.runtime_error = error ? (cudaError_t)strtol(error, NULL, 10) : cudaSuccess;
    const char *microseconds = getenv("STAND_IN_EVENT_MICROSECONDS");
    machine.event_microseconds = microseconds ? (unsigned)strtoul(microseconds, NULL, 10) : 0;
}

void stand_in_fail_call(long call) {
    calls_until_failure = call;
}

bool stand_in_has_failed(void) {
    return calls_until_failure <= 0;
}

const char *stand_in_first_touch(int gpu) {
    return first_touch[gpu];
}

const char *stand_in_first_mix_up(void) {
    return first_mix_up;
}

long stand_in_resources(void) {
    return resources;
}

int stand_in_context(void) {
    return stack[top] ? (int)(stack[top] - contexts) : -1;
}

static void keep_first(const char *_Atomic *first, const char *name) {
    const char *none = NULL;
    atomic_compare_exchange_strong(first, &none, name);
}

cudaError_t failed(cudaError_t error) {
    if (error != cudaSuccess)
        last_error = error;
    return error;
}

cudaError_t may_fail(void) {
    return failed(calls_until_failure-- == 1 ? cudaErrorIllegalAddress : cudaSuccess);
}

void expect_gpu(int gpu, const char *name) {
    if (gpu != stand_in_context())
        keep_first(&first_mix_up, name);
}

static cudaError_t touch(int gpu, const char *name) {
    if (gpu < 0 || gpu >= STAND_IN_GPUS)
        return cudaErrorInvalidDevice;
    keep_first(&first_touch[gpu], name);
    return machine.context_error;
}

static cudaError_t bind(int gpu, const char *name) {
    TRY(failed(machine.runtime_error));
    TRY(failed(touch(gpu, name)));
    stack[top] = &contexts[gpu];
    return cudaSuccess;
}

cudaError_t begin_call(const char *name) {
    return bind(stack[top] ? stand_in_context() : 0, name);
}

cudaError_t cudaSetDevice(int device) {
    return bind(device, __func__);
}

cudaError_t cudaGetDevice(int *device) {
    *device = stack[top] ? stand_in_context() : 0;
    return failed(machine.runtime_error);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    snprintf(properties->name, sizeof properties->name, "stand-in %d", device);
    properties->integrated = machine.integrated;
    return may_fail();
}

cudaError_t cudaGetLastError(void) {
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) {
    static _Thread_local char text[32];
    snprintf(text, sizeof text, "error %d", error);
    return text;
}

static int init(unsigned flags) {
    (void)flags;
    return machine.driver_error;
}

static int count_devices(int *count) {
    *count = STAND_IN_GPUS;
    return cudaSuccess;
}

static int get_device(int *device, int ordinal) {
    *device = ordinal;
    return ordinal < STAND_IN_GPUS ? cudaSuccess : cudaErrorInvalidDevice;
}

static int retain_primary_context(void **context, int device) {
    *context = &contexts[device];
    return touch(device, "cuDevicePrimaryCtxRetain");
}

static int get_context(void **context) {
    *context = stack[top];
    return cudaSuccess;
}

static int push_context(void *context) {
    if (top + 1 == MOST_PUSHED)
        return cudaErrorInvalidValue;
    stack[++top] = context;
    return cudaSuccess;
}

static int pop_context(void **context) {
    *context = stack[top];
    stack[top] = NULL;
    top -= top > 0;
    return cudaSuccess;
}

/* The linker sends the library's calls of dlopen and dlsym here. */
void *open_driver(const char *name, int flags) __asm__("__wrap_dlopen");
void *find_in_driver(void *library, const char *name) __asm__("__wrap_dlsym");

void *open_driver(const char *name, int flags) {
    (void)flags;
    return strcmp(name, "libcuda.so.1") == 0 ? contexts : NULL;
}

void *find_in_driver(void *library, const char *name) {
    static const struct {
        const char *name;
        void *function;
    } exports[] = {{"cuInit", init},
                   {"cuDeviceGetCount", count_devices},
                   {"cuDeviceGet", get_device},
                   {"cuDevicePrimaryCtxRetain", retain_primary_context},
                   {"cuCtxGetCurrent", get_context},
                   {"cuCtxPushCurrent_v2", push_context},
                   {"cuCtxPopCurrent_v2", pop_context}};
    for (size_t i = 0; library == contexts && i < sizeof exports / sizeof *exports; i++)
        if (strcmp(name, exports[i].name) == 0)
            return exports[i].function;
    return NULL;
}
