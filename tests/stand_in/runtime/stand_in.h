/* A stand-in for the CUDA runtime and driver, with several GPUs whose memory is the host's.
 *
 * Work is done at once, by the CPU back end. What it models is which GPU each call lands on, and
 * what spoils the capture of a graph in the global mode. */
#ifndef TESTS_STAND_IN_H
#define TESTS_STAND_IN_H

#include <stdbool.h>

#include "cuda_runtime_api.h"

enum { STAND_IN_GPUS = 4 };
#define STAND_IN_FREE_BYTES ((size_t)1 << 20)
#define STAND_IN_TOTAL_BYTES ((size_t)1 << 50)

/* All zeros is a machine in good order. */
typedef struct {
    cudaError_t runtime_error;   /* of every call of the runtime */
    cudaError_t driver_error;    /* of cuInit */
    cudaError_t context_error;   /* of creating a context */
    cudaError_t kernel_error;    /* of loading a kernel */
    int integrated;              /* non-zero: the GPUs share the host's memory */
    unsigned event_microseconds; /* for which each wait for an event sleeps */
} stand_in_machine;

/* As a new process finds the machine, with nothing touched. No other thread may be in a call. */
void stand_in_reset(const stand_in_machine *given);

/* The machine changes under a running process. */
void stand_in_change(const stand_in_machine *given);

/* Makes call number `call` from now on fail, among those on any thread that acquire or queue. */
void stand_in_fail_call(long call);
bool stand_in_has_failed(void);

/* The name of the first call that needed a context on this GPU, or NULL. */
const char *stand_in_first_touch(int gpu);

/* The name of the first call that was given another GPU's stream, event or memory, or NULL. */
const char *stand_in_first_mix_up(void);

/* Allocations, pinned ranges, streams and events. */
long stand_in_resources(void);

/* The GPU of the calling thread's context, or -1. */
int stand_in_context(void);

#endif
