// y = gelu(layer_norm(x) @ weight.T + bias) + residual, for a few rows. NORM, GELU, BIAS and RESIDUAL select
// parts. With RMS the norm is an RMSNorm. With GATE, y is silu(first half of the columns) * (second half).
//
// With so few rows, the cost is reading the weights and waiting between kernels. So a block reads all its
// weights into registers while the kernel before it still runs. It computes 8 rows by 8 * TILES columns, and
// its warps share out the INPUTS.

#include "common.cuh"

constexpr int WARPS = 8, STRIDE = WARPS * 4 * 8, STEPS = INPUTS / STRIDE;
// The steps of x that are in registers at once.
constexpr int BATCH = NORM ? STEPS : STEPS > 16 ? 4 : STEPS % 8 == 0 ? 8 : STEPS;
constexpr int Y_TILES = GATE ? TILES / 2 : TILES;
static_assert(STEPS % BATCH == 0);

// A tensor core's product of 16 inputs. Only the first 8 of its 16 rows are used.
__device__ inline void multiply(float (&sums)[4], const Pair* x, const Pair* weights) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32." HALF "." HALF ".f32 "
        "{%0, %1, %2, %3}, {%4, %6, %5, %6}, {%7, %8}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(x[0]), "r"(x[1]), "r"(0), "r"(weights[0]), "r"(weights[1]));
}

__device__ inline void normalize(Vector (&x)[BATCH], const Vector* gains, const Vector* shifts, float eps) {
    __shared__ float2 moments[8][WARPS];
    float sum = 0, squares = 0;
#pragma unroll
    for (int n = 0; n < 4 * BATCH; n++) {
        float2 v = unpack(x[n / 4].pairs[n % 4]);
        sum += v.x + v.y, squares += v.x * v.x + v.y * v.y;
    }
    for (int lanes = 1; lanes < 4; lanes *= 2) {
        sum += __shfl_xor_sync(~0u, sum, lanes), squares += __shfl_xor_sync(~0u, squares, lanes);
    }
    const int row = threadIdx.x % 32 / 4;
    if (threadIdx.x % 4 == 0) moments[row][threadIdx.x / 32] = make_float2(sum, squares);
    __syncthreads();
    sum = squares = 0;
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++) sum += moments[row][warp].x, squares += moments[row][warp].y;
    const float mean = RMS ? 0 : sum / INPUTS, scale = rsqrtf(fmaxf(squares / INPUTS - mean * mean, 0) + eps);
#pragma unroll
    for (int n = 0; n < 4 * BATCH; n++) {
        const int at = (n / 4 * WARPS + threadIdx.x / 32) * 4 + threadIdx.x % 4;
        float2 v = unpack(x[n / 4].pairs[n % 4]);
        float2 gain = unpack(gains[at].pairs[n % 4]), shift = unpack(RMS ? 0 : shifts[at].pairs[n % 4]);
        x[n / 4].pairs[n % 4] = pack((v.x - mean) * scale * gain.x + shift.x, (v.y - mean) * scale * gain.y + shift.y);
    }
}

extern "C" __global__ void __launch_bounds__(32 * WARPS, 2) skinny_linear(
    const Half* x, const Half* weight, const Half* bias, const Half* gain, const Half* shift,
    const Half* residual, Half* y, int rows, float eps
) {
    let_next_kernel_start();
    // A sum takes its terms in any order, so each thread has 8 adjacent inputs of one row, and of one column.
    const int warp = threadIdx.x / 32, group = threadIdx.x % 32 / 4, first = (warp * 4 + threadIdx.x % 4) * 8;
    Vector weights[TILES][STEPS];
#pragma unroll
    for (int n = 0; n < TILES * STEPS; n++) {
        const int tile = n / STEPS;
        const int column = ((tile / Y_TILES * gridDim.x + blockIdx.x) * Y_TILES + tile % Y_TILES) * 8 + group;
        weights[tile][n % STEPS] = load(weight + column * INPUTS + n % STEPS * STRIDE + first);
    }
    __shared__ Vector gains[NORM ? INPUTS / 8 : 1], shifts[NORM && !RMS ? INPUTS / 8 : 1];
    for (int n = threadIdx.x; NORM && n < INPUTS / 8; n += 32 * WARPS) {
        gains[n] = load(gain + 8 * n);
        if (!RMS) shifts[n] = load(shift + 8 * n);
    }
    // At the end, each thread finishes one number of y.
    const int own_row = blockIdx.y * 8 + threadIdx.x / (8 * Y_TILES), own_column = threadIdx.x % (8 * Y_TILES);
    const bool owns = threadIdx.x < 64 * Y_TILES && own_row < rows;
    const int own = (own_row * gridDim.x + blockIdx.x) * 8 * Y_TILES + own_column;
    float result = BIAS ? widen(bias[blockIdx.x * 8 * Y_TILES + own_column]) : 0;

    wait_for_earlier_kernels();
    const Half kept = RESIDUAL && owns ? ((const volatile Half*)residual)[own] : 0;
    const int row = blockIdx.y * 8 + group;
    float sums[TILES][4] = {};
#pragma unroll
    for (int start = 0; start < STEPS; start += BATCH) {
        Vector inputs[BATCH] = {};
#pragma unroll
        for (int n = 0; n < BATCH; n++) {
            if (row < rows) inputs[n] = load(x + row * INPUTS + (start + n) * STRIDE + first);
        }
        if (NORM) normalize(inputs, gains, shifts, eps);
#pragma unroll
        for (int n = 0; n < 2 * BATCH * TILES; n++) {
            const int tile = n % TILES, step = n / TILES / 2, pair = n / TILES % 2 * 2;
            multiply(sums[tile], inputs[step].pairs + pair, weights[tile][start + step].pairs + pair);
        }
    }

    __shared__ float2 partial[WARPS][8][TILES][4];
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
        partial[warp][group][tile][threadIdx.x % 4] = make_float2(sums[tile][0], sums[tile][1]);
    }
    __syncthreads();
    if (!owns) return;
    const int at = GATE ? own_row % 8 * 8 * TILES + own_column : threadIdx.x;
    float up = 0;
#pragma unroll
    for (int n = 0; n < WARPS; n++) {
        result += ((const float*)partial[n])[at];
        if (GATE) up += ((const float*)partial[n])[at + 8 * Y_TILES];
    }
    if (GATE) result *= __fdividef(up, 1 + __expf(-result));
    if (GELU) result *= 0.5f + 0.5f * tanhf(0.7978845608f * (result + 0.044715f * result * result * result));
    y[own] = pack(result + widen(kept), 0);
}
