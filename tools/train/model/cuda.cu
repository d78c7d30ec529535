/* The kernels on a GPU. Atomic sums come in any order, so runs differ in their rounding. */
#include "cuda_network.cuh"

extern "C" {
#include "cli.h"
}

constexpr unsigned THREADS = 256;
constexpr unsigned RAY_THREADS = 32; /* a batch may be a few hundred long rays: spread them out */

static unsigned resident_backward_blocks;

static __device__ size_t thread_index() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* Blocks run in order of level, so that one level's table at a time fills the cache. */
static __global__ void encode_kernel(const __grid_constant__ field f, const float *points,
                                     size_t count) {
    size_t i = thread_index();
    if (i < count)
        f.features[blockIdx.y * f.capacity + i] =
            encode(&f.encoding, table_in(f.parameters), blockIdx.y, &points[3 * i]);
}

static __device__ void add_atomically(feature *sum, float x, float y) {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
    atomicAdd((float2 *)sum, make_float2(x, y));
#else
    atomicAdd(&sum->x, x);
    atomicAdd(&sum->y, y);
#endif
}

static __global__ void encode_backward_kernel(const __grid_constant__ field f, const float *points,
                                              size_t count) {
    size_t i = thread_index();
    feature gradient = i < count ? f.feature_gradients[blockIdx.y * f.capacity + i] : feature{};
    if (gradient.x == 0 && gradient.y == 0)
        return;
    corners around = encoding_corners(&f.encoding, blockIdx.y, &points[3 * i]);
#pragma unroll
    for (int corner = 0; corner < CORNERS; corner++)
        add_atomically(&table_in(f.gradients)[around.entry[corner]],
                       around.weight[corner] * gradient.x, around.weight[corner] * gradient.y);
}

static __global__ void render_kernel(const radiance *__restrict__ shaded, const marched_rays rays,
                                     float *colors) {
    if (thread_index() < rays.count)
        render_ray(&rays, shaded, rays.first + thread_index(), colors);
}

static __global__ void compare_kernel(const radiance *__restrict__ shaded, const marched_rays rays,
                                      objective goal, radiance *__restrict__ gradients,
                                      float *errors) {
    size_t row = rays.first + thread_index();
    if (thread_index() < rays.count)
        errors[row] = compare_ray(&rays, shaded, row, goal, gradients);
}

static __global__ void update_kernel(const __grid_constant__ field f, adam_step step) {
    size_t i = thread_index();
    if (i < f.parameter_count)
        adam_update(step, &f.parameters[i], &f.gradients[i], &f.history[i]);
}

static __global__ void draw_kernel(const pixel_pool pool, uint64_t first_number, size_t count,
                                   const rf_batch batch) {
    size_t row = thread_index();
    if (row < count)
        pool_draw(&pool, first_number + row, &batch, row);
}

static int check(cudaError_t error) {
    if (error == cudaSuccess)
        return CLI_OK;
    return cli_fail("CUDA failed: %s; --device cpu needs no GPU", cudaGetErrorString(error));
}

static int launched() {
    return check(cudaGetLastError());
}

static unsigned blocks(size_t count, unsigned each) {
    return (unsigned)((count + each - 1) / each);
}

static int start(rf_device device) {
    int ordinal = device - RF_DEVICE_CUDA_AT(0), processors = 0, blocks_each = 0;
    int status =
        check(cudaSetDevice(ordinal)) ||
        check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, ordinal)) ||
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, shade_backward_kernel,
                                                            NETWORK_THREADS, 0));
    resident_backward_blocks = processors * blocks_each;
    return status;
}

static int wait_for_kernels() {
    return check(cudaStreamSynchronize(nullptr));
}

static int clear(void *memory, size_t bytes) {
    return check(cudaMemsetAsync(memory, 0, bytes));
}

static int encode_points(const field *f, const float *points, size_t count) {
    encode_kernel<<<dim3(blocks(count, THREADS), LEVELS), THREADS>>>(*f, points, count);
    return launched();
}

static int densities(const field *f, size_t count, float *values) {
    round_weights_kernel<<<WEIGHTS / THREADS, THREADS>>>(f->parameters);
    densities_kernel<<<blocks(count, TILE_ROWS), NETWORK_THREADS>>>(*f, count, values);
    return launched();
}

static int shade(const field *f, const marched_rays *rays) {
    round_weights_kernel<<<WEIGHTS / THREADS, THREADS>>>(f->parameters);
    shade_kernel<<<blocks(rays->sample_count, TILE_ROWS), NETWORK_THREADS>>>(*f, *rays);
    return launched();
}

static int render(const field *f, const marched_rays *rays, float *colors) {
    render_kernel<<<blocks(rays->count, RAY_THREADS), RAY_THREADS>>>(f->shaded, *rays, colors);
    return launched();
}

static int compare(const field *f, const marched_rays *rays, objective goal, float *errors) {
    compare_kernel<<<blocks(rays->count, RAY_THREADS), RAY_THREADS>>>(f->shaded, *rays, goal,
                                                                      f->shaded_gradients, errors);
    return launched();
}

/* It follows shade(), which has rounded the weights. */
static int shade_backward(const field *f, const marched_rays *rays) {
    shade_backward_kernel<<<resident_backward_blocks, NETWORK_THREADS>>>(*f, *rays);
    return launched();
}

static int encode_backward(const field *f, const float *points, size_t count) {
    encode_backward_kernel<<<dim3(blocks(count, THREADS), LEVELS), THREADS>>>(*f, points, count);
    return launched();
}

static int update(const field *f, adam_step step) {
    update_kernel<<<blocks(f->parameter_count, THREADS), THREADS>>>(*f, step);
    return launched();
}

static int draw_pixels(const pixel_pool *pool, uint64_t first_number, size_t count,
                       const rf_batch *batch) {
    draw_kernel<<<blocks(count, THREADS), THREADS>>>(*pool, first_number, count, *batch);
    return launched();
}

const kernels cuda_kernels = {
    .start = start,
    .wait = wait_for_kernels,
    .clear = clear,
    .encode = encode_points,
    .densities = densities,
    .shade = shade,
    .render = render,
    .compare = compare,
    .shade_backward = shade_backward,
    .encode_backward = encode_backward,
    .update = update,
    .draw_pixels = draw_pixels,
};
