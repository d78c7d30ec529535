/* What the parts of the stand-in share. */
#ifndef TESTS_STATE_H
#define TESTS_STATE_H

#include <stdatomic.h>

#include "stand_in.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const cudaError_t error = (call);                                                          \
        if (error != cudaSuccess)                                                                  \
            return error;                                                                          \
    } while (0)

extern stand_in_machine machine;
extern atomic_long resources;

/* Makes it the thread's last error. */
cudaError_t failed(cudaError_t error);

/* Starts a call that needs a context: the thread's own or, as in CUDA, a new one on GPU 0. */
cudaError_t begin_call(const char *name);

/* Fails if this is the call that was chosen to. */
cudaError_t may_fail(void);

/* Notes a mix-up unless this GPU is the thread's. */
void expect_gpu(int gpu, const char *name);

/* Starts a call that CUDA holds to be unsafe while a graph is being captured. */
cudaError_t begin_unsafe_call(const char *name);

/* Starts a call that queues work. It is to be done only if `runs` is set: a graph may take it. */
cudaError_t begin_work(cudaStream_t stream, const char *name, bool *runs);

#endif
