/* The network on tensor cores, fused: a block takes 64 samples through all layers in shared memory,
 * 16 to a warp. Activations are in half precision, and sums of weight gradients in single. */
#ifndef TRAIN_CUDA_NETWORK_CUH
#define TRAIN_CUDA_NETWORK_CUH

#include "kernels.h"

#include <mma.h>

namespace wmma = nvcuda::wmma;

constexpr int SIDE = 16; /* of the matrices that a warp multiplies */
constexpr int WARPS = 4, NETWORK_THREADS = 32 * WARPS, TILE_ROWS = SIDE * WARPS;
constexpr int ROW_STEP = COLUMNS + 8;                      /* spreads rows over the memory banks */
constexpr int WARP_SUMS = WEIGHTS / (SIDE * SIDE) / WARPS; /* a warp's share of the gradients */
constexpr float GRADIENT_BOOST = 64; /* keeps small gradients within half precision */

template <class Use, class Type, class Layout = void>
using fragment = wmma::fragment<Use, SIDE, SIDE, SIDE, Type, Layout>;
using activations = fragment<wmma::accumulator, half>;
using gradient_sum = fragment<wmma::accumulator, float>;
using tile_row = half[ROW_STEP];

static __device__ __align__(32) half half_weights[WEIGHTS];

static __global__ void round_weights_kernel(const float *parameters) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    half_weights[i] = __float2half(parameters[i]);
}

/* Two lanes serve each of a warp's samples: they share its levels, and the first does the rest. */
struct seat {
    tile_row *warp_rows;
    half *row;
    size_t sample;
    bool present, leads;
    unsigned first_level;

    __device__ seat(tile_row *tile, size_t tile_index, size_t count) {
        unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        warp_rows = tile + SIDE * warp;
        row = warp_rows[lane % SIDE];
        sample = tile_index * TILE_ROWS + SIDE * warp + lane % SIDE;
        present = sample < count;
        leads = lane < SIDE;
        first_level = lane / SIDE;
    }
};

static __device__ __forceinline__ void load_features(const field &f, const seat &me) {
#pragma unroll
    for (unsigned pair = 0; pair < LEVELS; pair += 2) {
        unsigned level = pair + me.first_level;
        feature value = me.present ? f.features[level * f.capacity + me.sample] : feature{};
        ((half2 *)me.row)[level] = __floats2half2_rn(value.x, value.y);
    }
}

static __device__ __forceinline__ void load_view(const marched_rays &rays, const seat &me) {
    if (!me.leads)
        return;
    float terms[VIEW_TERMS] = {};
    if (me.present)
        view_terms(&rays.batch.direction[3 * rays.samples.ray_index[me.sample]], terms);
#pragma unroll
    for (int i = 0; i < VIEW_TERMS; i += 2)
        *(half2 *)&me.row[VIEW_COLUMN + i] = __floats2half2_rn(terms[i], terms[i + 1]);
}

/* The product of a warp's `depth` columns with a strip of weights, as stored or transposed. */
template <class Layout>
static __device__ __forceinline__ activations product(const half *columns, int depth,
                                                      const half *weights, int weight_step,
                                                      int depth_step) {
    activations sum;
    wmma::fill_fragment(sum, __float2half(0));
#pragma unroll
    for (int k = 0; k < depth; k += SIDE) {
        fragment<wmma::matrix_a, half, wmma::row_major> left;
        fragment<wmma::matrix_b, half, Layout> right;
        wmma::load_matrix_sync(left, columns + k, ROW_STEP);
        wmma::load_matrix_sync(right, weights + k * depth_step, weight_step);
        wmma::mma_sync(sum, left, right, sum);
    }
    return sum;
}

template <int layers> static __device__ __forceinline__ void forward(tile_row *warp_rows) {
#pragma unroll
    for (int index = 0; index < layers; index++) {
        const layer l = layer_at(index);
        half *inputs = &warp_rows[0][l.first_column];
        __syncwarp();
#pragma unroll
        for (int j = 0; j < l.outputs; j += SIDE) {
            activations sum = product<wmma::row_major>(
                inputs, l.inputs, &half_weights[l.first_weight + j], l.outputs, l.outputs);
#pragma unroll
            for (int i = 0; i < sum.num_elements; i++)
                if (l.rectified && __half2float(sum.x[i]) < 0)
                    sum.x[i] = __float2half(0);
            wmma::store_matrix_sync(inputs + l.inputs + j, sum, ROW_STEP, wmma::mem_row_major);
        }
    }
    __syncwarp();
}

static __global__ void densities_kernel(const __grid_constant__ field f, size_t count,
                                        float *densities) {
    __shared__ __align__(32) tile_row tile[TILE_ROWS];
    seat me(tile, blockIdx.x, count);
    load_features(f, me);
    forward<DENSITY_LAYERS>(me.warp_rows);
    if (me.present && me.leads)
        densities[me.sample] = output_density(me.row[DENSITY_COLUMN], f.initial_density);
}

static __global__ void shade_kernel(const __grid_constant__ field f, const marched_rays rays) {
    __shared__ __align__(32) tile_row tile[TILE_ROWS];
    seat me(tile, blockIdx.x, rays.sample_count);
    load_features(f, me);
    load_view(rays, me);
    forward<LAYERS>(me.warp_rows);
    const half *color = &me.row[COLOR_COLUMN];
    if (me.present && me.leads)
        f.shaded[me.sample] = {
            {output_color(color[0]), output_color(color[1]), output_color(color[2])},
            output_density(me.row[DENSITY_COLUMN], f.initial_density)};
}

/* A layer's matrix is cut into squares, which the warps take in turn. */
struct square {
    int input, output;

    __device__ square(const layer &l, int turn) {
        int index = turn * WARPS + threadIdx.x / 32;
        input = index / (l.outputs / SIDE) * SIDE;
        output = index % (l.outputs / SIDE) * SIDE;
    }
};

static __device__ __forceinline__ int turns_in(int weights) {
    return weights / (SIDE * SIDE * WARPS);
}

static __device__ __forceinline__ void add_weight_gradients(const layer &l, const tile_row *tile,
                                                            gradient_sum *sums) {
#pragma unroll
    for (int turn = 0; turn < turns_in(l.inputs * l.outputs); turn++) {
        square mine(l, turn);
        gradient_sum &sum = sums[turns_in(l.first_weight) + turn];
#pragma unroll
        for (int row = 0; row < TILE_ROWS; row += SIDE) {
            const half *inputs = &tile[row][l.first_column];
            fragment<wmma::matrix_a, half, wmma::col_major> left;
            fragment<wmma::matrix_b, half, wmma::row_major> right;
            wmma::load_matrix_sync(left, inputs + mine.input, ROW_STEP);
            wmma::load_matrix_sync(right, inputs + l.inputs + mine.output, ROW_STEP);
            wmma::mma_sync(sum, left, right, sum);
        }
    }
}

static __device__ __forceinline__ void replace_inputs(const layer &l, bool were_rectified,
                                                      tile_row *warp_rows) {
    half *inputs = &warp_rows[0][l.first_column];
#pragma unroll
    for (int j = 0; j < l.inputs; j += SIDE) {
        activations slopes =
            product<wmma::col_major>(inputs + l.inputs, l.outputs,
                                     &half_weights[l.first_weight + j * l.outputs], l.outputs, 1);
        if (were_rectified) {
            activations values;
            wmma::load_matrix_sync(values, inputs + j, ROW_STEP, wmma::mem_row_major);
#pragma unroll
            for (int i = 0; i < slopes.num_elements; i++)
                if (__half2float(values.x[i]) <= 0)
                    slopes.x[i] = __float2half(0);
            __syncwarp();
        }
        wmma::store_matrix_sync(inputs + j, slopes, ROW_STEP, wmma::mem_row_major);
    }
    __syncwarp();
}

static __device__ __forceinline__ void tile_backward(const field &f, tile_row *tile, const seat &me,
                                                     gradient_sum *sums) {
    radiance given = me.present ? f.shaded_gradients[me.sample] : radiance{};
#pragma unroll
    for (int c = 0; c < COLUMNS - COLOR_COLUMN; c++)
        if (me.leads)
            me.row[COLOR_COLUMN + c] = c < 3 ? GRADIENT_BOOST * given.color[c] : 0;
#pragma unroll
    for (int index = LAYERS - 1; index >= 0; index--) {
        __syncthreads();
        add_weight_gradients(layer_at(index), tile, sums);
        __syncthreads();
        replace_inputs(layer_at(index), index > 0 && layer_at(index - 1).rectified, me.warp_rows);
        if (index == DENSITY_LAYERS && me.leads)
            me.row[DENSITY_COLUMN] = (float)me.row[DENSITY_COLUMN] + GRADIENT_BOOST * given.density;
    }
    for (unsigned level = me.first_level; me.present && level < LEVELS; level += 2) {
        float2 boosted = __half22float2(((half2 *)me.row)[level]);
        f.feature_gradients[level * f.capacity + me.sample] = {boosted.x / GRADIENT_BOOST,
                                                               boosted.y / GRADIENT_BOOST};
    }
}

/* Fragments have no documented layout, so the sums go out through shared memory. */
static __device__ __forceinline__ void flush_sums(const gradient_sum *sums, float *staging,
                                                  float *gradients) {
#pragma unroll
    for (int slot = 0; slot < WARP_SUMS; slot++) {
        const layer l = layer_of_weight(slot * WARPS * SIDE * SIDE);
        square mine(l, slot - turns_in(l.first_weight));
        float *target = &gradients[l.first_weight + mine.input * l.outputs + mine.output];
        __syncwarp();
        wmma::store_matrix_sync(staging, sums[slot], SIDE, wmma::mem_row_major);
        __syncwarp();
        for (int i = threadIdx.x % 32; i < SIDE * SIDE; i += 32)
            atomicAdd(&target[i / SIDE * l.outputs + i % SIDE], staging[i] / GRADIENT_BOOST);
    }
}

/* A block takes many tiles, and keeps their weight gradients in registers until the end. It works
 * the activations out again, which is cheaper than keeping them in device memory. */
static __global__ void __launch_bounds__(NETWORK_THREADS)
    shade_backward_kernel(const __grid_constant__ field f, const marched_rays rays) {
    __shared__ __align__(32) tile_row tile[TILE_ROWS];
    gradient_sum sums[WARP_SUMS];
#pragma unroll
    for (int i = 0; i < WARP_SUMS; i++)
        wmma::fill_fragment(sums[i], 0.0F);
    for (size_t index = blockIdx.x; index * TILE_ROWS < rays.sample_count; index += gridDim.x) {
        seat me(tile, index, rays.sample_count);
        load_features(f, me);
        load_view(rays, me);
        forward<LAYERS - 1>(me.warp_rows);
        tile_backward(f, tile, me, sums);
    }
    flush_sums(sums, (float *)tile[threadIdx.x / 32 * SIDE], f.gradients);
}

#endif
