/* Streams, events, and the capture of one graph at a time. */
#include <stdlib.h>
#include <unistd.h>

#include "state.h"

struct stand_in_stream {
    int gpu;
    bool blocking; /* it and the default stream wait for each other */
};

struct stand_in_event {
    int gpu;
};

struct stand_in_graph {
    atomic_size_t nodes;
    atomic_bool spoiled;
};

static struct stand_in_stream *_Atomic captured;
static atomic_int gpu_without_default_stream = -1;
static struct stand_in_graph recording;
static _Thread_local enum cudaStreamCaptureMode thread_mode;

static cudaError_t spoil(cudaError_t error) {
    recording.spoiled = true;
    return failed(error);
}

static bool would_wait_for_capture(cudaStream_t stream) {
    return !stream && gpu_without_default_stream == stand_in_context();
}

cudaError_t begin_unsafe_call(const char *name) {
    TRY(begin_call(name));
    return captured && thread_mode != cudaStreamCaptureModeRelaxed
               ? spoil(cudaErrorStreamCaptureUnsupported)
               : cudaSuccess;
}

cudaError_t begin_work(cudaStream_t stream, const char *name, bool *runs) {
    TRY(begin_call(name));
    if (stream)
        expect_gpu(stream->gpu, name);
    if (would_wait_for_capture(stream))
        return spoil(cudaErrorStreamCaptureImplicit);
    *runs = !stream || stream != captured;
    recording.nodes += !*runs;
    return may_fail();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    TRY(begin_call(__func__));
    TRY(may_fail());
    *stream = malloc(sizeof **stream);
    **stream = (struct stand_in_stream){stand_in_context(), flags != cudaStreamNonBlocking};
    resources++;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    TRY(begin_call(__func__));
    expect_gpu(stream->gpu, __func__);
    free(stream);
    resources--;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    bool runs = false;
    TRY(begin_unsafe_call(__func__));
    TRY(begin_work(stream, __func__, &runs));
    return runs ? cudaSuccess : spoil(cudaErrorStreamCaptureUnsupported);
}

/* A graph that waits for an event from outside it, or takes one with it, is of no use. */
static cudaError_t use_event(cudaEvent_t event, cudaStream_t stream, const char *name) {
    bool runs = false;
    TRY(begin_work(stream, name, &runs));
    expect_gpu(event->gpu, name);
    return runs ? cudaSuccess : spoil(cudaErrorStreamCaptureUnsupported);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    (void)flags;
    return use_event(event, stream, __func__);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return use_event(event, stream, __func__);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    (void)flags;
    TRY(begin_call(__func__));
    TRY(may_fail());
    *event = malloc(sizeof **event);
    (*event)->gpu = stand_in_context();
    resources++;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    TRY(begin_call(__func__));
    expect_gpu(event->gpu, __func__);
    free(event);
    resources--;
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    TRY(begin_unsafe_call(__func__));
    expect_gpu(event->gpu, __func__);
    if (machine.event_microseconds)
        (void)usleep(machine.event_microseconds);
    return may_fail();
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
    TRY(begin_call(__func__));
    const enum cudaStreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    if (!stream || captured || mode != cudaStreamCaptureModeGlobal)
        return failed(cudaErrorInvalidValue);
    recording.nodes = 0;
    recording.spoiled = false;
    gpu_without_default_stream = stream->blocking ? stream->gpu : -1;
    captured = stream;
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    TRY(begin_call(__func__));
    if (would_wait_for_capture(stream))
        return failed(cudaErrorStreamCaptureImplicit);
    *status =
        stream && stream == captured ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return may_fail();
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    if (!stream || stream != captured)
        return failed(cudaErrorInvalidValue);
    captured = NULL;
    gpu_without_default_stream = -1;
    *graph = &recording;
    return failed(recording.spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, void *nodes, size_t *count) {
    (void)nodes;
    *count = graph->nodes;
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    (void)graph;
    return cudaSuccess;
}
