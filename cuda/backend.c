/* The CUDA back end: the runtime's calls, with their failures put into words. */
#include <stdatomic.h>
#include <stdio.h>

#include "base/error.h"
#include "base/host.h"
#include "devices/driver.h"
#include "kernels.h"

static const char *remedy_for(cudaError_t error) {
    switch (error) {
    case cudaErrorMemoryAllocation:
        return "lower the budget or free some GPU memory";
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorCompatNotSupportedOnDevice:
        return "install a current NVIDIA driver, or ask for the CPU";
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice:
        return "check CUDA_VISIBLE_DEVICES, or ask for the CPU";
    case cudaErrorSystemDriverMismatch:
        return "restart the machine after updating the driver, or ask for the CPU";
    case cudaErrorSystemNotReady:
        return "start NVIDIA's fabric manager, or ask for the CPU";
    case cudaErrorUnknown:
        return "check that nvidia-smi works, and restart the machine if it has been suspended";
    case cudaErrorInitializationError:
        return "CUDA does not survive fork(), so start the process anew or ask for the CPU";
    case cudaErrorDevicesUnavailable:
        return "another process has this GPU to itself, so choose another";
    case cudaErrorNoKernelImageForDevice:
        return "build rayfeed with this GPU in CMAKE_CUDA_ARCHITECTURES";
    case cudaErrorIllegalAddress:
        return "check that every array is on this GPU and long enough, and restart the process";
    default:
        return "an earlier kernel of this process may be at fault, which compute-sanitizer shows";
    }
}

static rf_status check(cudaError_t error, const char *action) {
    if (error == cudaSuccess)
        return RF_OK;
    /* Clears the error, since a program that links the static library shares our runtime. */
    (void)cudaGetLastError();
    return RF_FAIL(error == cudaErrorMemoryAllocation ? RF_ERROR_MEMORY : RF_ERROR_DEVICE,
                   "CUDA cannot %s: %s; %s", action, cudaGetErrorString(error), remedy_for(error));
}

/* While any thread captures a CUDA graph, a call that allocates, frees or waits spoils the capture,
 * whatever stream it is on, unless its own thread is in the relaxed mode. */
static enum cudaStreamCaptureMode relax(void) {
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    (void)cudaThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

/* Makes a call of the runtime in the relaxed mode, and gives its result. */
#define RELAXED(call)                                                                              \
    __extension__({                                                                                \
        enum cudaStreamCaptureMode callers_mode = relax();                                         \
        const cudaError_t result = (call);                                                         \
        (void)cudaThreadExchangeStreamCaptureMode(&callers_mode);                                  \
        result;                                                                                    \
    })

static rf_status get_current(int *ordinal) {
    return check(cudaGetDevice(ordinal), "find a GPU");
}

/* Each is retained once and kept, as the runtime keeps those that it uses. */
static rf_status primary_context(const rf_driver *driver, int ordinal, void **context) {
    static void *_Atomic contexts[RF_MAX_GPUS];
    *context = contexts[ordinal];
    if (*context)
        return RF_OK;
    int device;
    RF_TRY(check(driver->get_device(&device, ordinal), "select the GPU"));
    RF_TRY(check(driver->retain_primary_context(context, device), "start the GPU"));
    contexts[ordinal] = *context;
    return RF_OK;
}

/* A thread that has chosen no GPU counts as being on GPU 0, and going back to that with
 * cudaSetDevice would create a context of about 500 MiB there. Popping a context creates none. */
static rf_status enter(int ordinal, bool *switched) {
    int current;
    RF_TRY(get_current(&current));
    const rf_driver *driver = rf_driver_load();
    if (!driver)
        return check(cudaErrorInsufficientDriver, "select the GPU");
    void *context;
    RF_TRY(check(driver->get_context(&context), "find a GPU"));
    if (context && current == ordinal)
        return RF_OK;
    RF_TRY(primary_context(driver, ordinal, &context));
    RF_TRY(check(driver->push_context(context), "select the GPU"));
    *switched = true;
    return RF_OK;
}

static void leave(void) {
    void *context;
    (void)rf_driver_load()->pop_context(&context);
}

/* The device comes first, since any other call would create a context on GPU 0. */
static rf_status adopt_thread(int ordinal) {
    RF_TRY(check(cudaSetDevice(ordinal), "select the GPU"));
    (void)relax();
    return RF_OK;
}

static rf_status load_kernels(void) {
    RF_TRY(check(RELAXED(rf_load_draw()), "load the ray kernel"));
    return check(RELAXED(rf_load_decode()), "load the decoding kernel");
}

static rf_status query(rf_device_info *info) {
    int ordinal;
    size_t free_bytes, total_bytes;
    struct cudaDeviceProp properties;
    RF_TRY(get_current(&ordinal));
    RF_TRY(check(RELAXED(cudaMemGetInfo(&free_bytes, &total_bytes)), "query the GPU's memory"));
    RF_TRY(check(RELAXED(cudaGetDeviceProperties(&properties, ordinal)), "query the GPU"));
    info->free_bytes = free_bytes;
    info->total_bytes = total_bytes;
    /* Where the GPU shares the host's memory, CUDA counts the page cache as used. */
    if (properties.integrated) {
        uint64_t available_bytes, host_bytes;
        rf_host_memory(&available_bytes, &host_bytes);
        info->free_bytes = RF_MIN(available_bytes, info->total_bytes);
    }
    (void)snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1,
                   properties.name);
    return RF_OK;
}

static rf_status alloc(size_t bytes, void **memory) {
    char action[48];
    (void)snprintf(action, sizeof action, "allocate %zu bytes", bytes);
    return check(RELAXED(cudaMalloc(memory, bytes)), action);
}

static void free_memory(void *memory) {
    (void)RELAXED(cudaFree(memory));
}

static rf_status borrow(size_t bytes, void **memory, void *queue) {
    return check(RELAXED(cudaMallocAsync(memory, bytes, queue)), "allocate working memory");
}

static void give_back(void *memory, void *queue) {
    (void)RELAXED(cudaFreeAsync(memory, queue));
}

/* Some systems cap or lack pinning. Copies still work there, more slowly. */
static bool pin(void *memory, size_t bytes) {
    if (RELAXED(cudaHostRegister(memory, bytes, cudaHostRegisterDefault)) == cudaSuccess)
        return true;
    (void)cudaGetLastError();
    return false;
}

static void unpin(void *memory) {
    (void)RELAXED(cudaHostUnregister(memory));
}

static rf_status queue_create(void **queue) {
    return check(RELAXED(cudaStreamCreateWithFlags((cudaStream_t *)queue, cudaStreamNonBlocking)),
                 "create a stream");
}

static void queue_destroy(void *queue) {
    if (queue)
        (void)RELAXED(cudaStreamDestroy(queue));
}

static rf_status queue_is_capturing(void *queue, bool *capturing) {
    enum cudaStreamCaptureStatus status;
    const cudaError_t error = cudaStreamIsCapturing(queue, &status);
    /* The default stream would have to wait for a blocking stream that is being captured. */
    if (error == cudaErrorStreamCaptureImplicit) {
        (void)cudaGetLastError();
        *capturing = true;
        return RF_OK;
    }
    RF_TRY(check(error, "use the stream"));
    *capturing = status != cudaStreamCaptureStatusNone;
    return RF_OK;
}

static rf_status queue_finish(void *queue) {
    return check(RELAXED(cudaStreamSynchronize(queue)), "finish its work");
}

static rf_status queue_wait(void *queue, void *event) {
    return check(cudaStreamWaitEvent(queue, event, 0), "order its work");
}

static rf_status event_create(void **event) {
    return check(cudaEventCreateWithFlags((cudaEvent_t *)event,
                                          cudaEventDisableTiming | cudaEventBlockingSync),
                 "create an event");
}

static void event_destroy(void *event) {
    if (event)
        (void)cudaEventDestroy(event);
}

static rf_status event_record(void *event, void *queue) {
    return check(cudaEventRecord(event, queue), "record an event");
}

static rf_status event_finish(void *event) {
    return event ? check(RELAXED(cudaEventSynchronize(event)), "finish its work") : RF_OK;
}

static rf_status copy(void *to, const void *from, size_t bytes, void *queue) {
    return check(RELAXED(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue)),
                 "copy memory");
}

static rf_status draw(const rf_draw *work, void *queue) {
    return check(rf_launch_draw(work, queue), "launch the ray kernel");
}

static rf_status decode(const rf_tile_tasks *tasks, void *queue) {
    return check(rf_launch_decode(tasks, queue), "launch the decoding kernel");
}

static rf_status resize(const rf_resize_args *args, void *queue) {
    return check(rf_launch_resize(args, queue), "launch the resizing kernel");
}

static rf_status run(rf_kernel_id kernel, const void *args, uint64_t count, void *queue) {
    return count ? check(rf_launch_listed(kernel, args, count, queue), "launch a kernel") : RF_OK;
}

static rf_status scan(rf_counts *counts, uint64_t length, void *queue) {
    return check(rf_launch_scan(counts, length, queue), "launch a scan");
}

const rf_backend rf_cuda_backend = {
    .get_current = get_current,
    .enter = enter,
    .leave = leave,
    .adopt_thread = adopt_thread,
    .load_kernels = load_kernels,
    .query = query,
    .alloc = alloc,
    .free = free_memory,
    .borrow = borrow,
    .give_back = give_back,
    .pin = pin,
    .unpin = unpin,
    .queue_create = queue_create,
    .queue_destroy = queue_destroy,
    .queue_is_capturing = queue_is_capturing,
    .queue_finish = queue_finish,
    .queue_wait = queue_wait,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_finish = event_finish,
    .copy = copy,
    .draw = draw,
    .decode = decode,
    .resize = resize,
    .run = run,
    .scan = scan,
    .lanes = 16,
};
