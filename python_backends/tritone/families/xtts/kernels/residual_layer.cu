// One layer of a residual block: x + conv(leaky_relu(dilated_conv(leaky_relu(x)))), without leaving the chip.
//
// A block is one warpgroup, with 64 * TILES rows of x in shared memory as planes of 8 channels. In that layout
// a tap is only another start address for the tensor cores, so x is read from memory once, not once a tap.
// The weights stream through a ring of STAGES chunks. As everywhere in the vocoder, x and y are stored after
// their leaky ReLU.

#include "common.cuh"

constexpr int ROWS = 64 * TILES, PLANES = CHANNELS / 8, PLANE_BYTES = 16 * PLANE_ROWS;
constexpr int CHUNK_BYTES = 2 * CHUNK_INPUTS * CHANNELS, CHUNKS_PER_TAP = CHANNELS / CHUNK_INPUTS;
constexpr int SUMS = CHANNELS / 2;  // for each thread and tile

#define SUMS_4(n) "+f"(sums[n]), "+f"(sums[n + 1]), "+f"(sums[n + 2]), "+f"(sums[n + 3])
#define SUMS_16(n) SUMS_4(n), SUMS_4(n + 4), SUMS_4(n + 8), SUMS_4(n + 12)
#define FIRST_16 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define FIRST_32 FIRST_16 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define FIRST_64 FIRST_32 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47" \
                          ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define WGMMA(n, operands) \
    "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." HALF "." HALF " " operands ", 1, 1, 1, 0, 0;"

// Describes a matrix in shared memory: rows of 16 bytes, in planes that are `plane_bytes` apart.
__device__ inline unsigned long long matrix(unsigned address, unsigned plane_bytes) {
    return (unsigned long long)(128 >> 4) << 32 | (plane_bytes >> 4 << 16 | address >> 4);
}

// Starts to add 64 rows of 16 inputs, times their weights, to `sums`.
__device__ inline void multiply(float (&sums)[SUMS], unsigned long long x, unsigned long long weights) {
#if CHANNELS == 32
    asm volatile(WGMMA(32, "{" FIRST_16 "}, %16, %17") : SUMS_16(0) : "l"(x), "l"(weights));
#elif CHANNELS == 64
    asm volatile(WGMMA(64, "{" FIRST_32 "}, %32, %33") : SUMS_16(0), SUMS_16(16) : "l"(x), "l"(weights));
#else
    asm volatile(WGMMA(128, "{" FIRST_64 "}, %64, %65")
                 : SUMS_16(0), SUMS_16(16), SUMS_16(32), SUMS_16(48) : "l"(x), "l"(weights));
#endif
}

// Keeps the compiler from moving its own use of the sums across the tensor cores'.
__device__ inline void pin(float (&sums)[TILES][SUMS]) {
#pragma unroll
    for (int n = 0; n < TILES * SUMS; n++) asm volatile("" : "+f"(sums[n / SUMS][n % SUMS])::"memory");
}

__device__ inline float leaky(float value, float slope) { return fmaxf(value, value * slope); }

struct Ring {
    const char* weights;
    unsigned slots, barriers;
    int chunks;

    __device__ void fetch(int chunk) const {
        if (chunk >= chunks) return;
        const unsigned barrier = barriers + chunk % STAGES * 8;
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "n"(CHUNK_BYTES));
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"(slots + chunk % STAGES * CHUNK_BYTES), "l"(weights + chunk * CHUNK_BYTES),
                     "n"(CHUNK_BYTES), "r"(barrier) : "memory");
    }

    // Returns the chunk's address once it has come.
    __device__ unsigned wait(int chunk) const {
        asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                     "@!done bra again; }" ::"r"(barriers + chunk % STAGES * 8), "r"(chunk / STAGES % 2) : "memory");
        return slots + chunk % STAGES * CHUNK_BYTES;
    }
};

// Adds the first or the second convolution to `sums`. `x` is the address of the tile's first row.
__device__ inline void convolve(
    float (&sums)[TILES][SUMS], const Ring& ring, unsigned x, int which, int taps, int dilation
) {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    pin(sums);
#pragma unroll 1
    for (int n = 0; n < taps * CHUNKS_PER_TAP; n++) {
        const int chunk = which * taps * CHUNKS_PER_TAP + n;
        const unsigned weights = ring.wait(chunk);
        const unsigned rows = x + (n / CHUNKS_PER_TAP - taps / 2) * dilation * 16
                              + n % CHUNKS_PER_TAP * (CHUNK_INPUTS / 8) * PLANE_BYTES;
        __syncwarp();
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int plane = 0; plane < CHUNK_INPUTS / 8; plane += 2) {
#pragma unroll
            for (int tile = 0; tile < TILES; tile++) {
                multiply(sums[tile], matrix(rows, PLANE_BYTES) + (plane * PLANE_ROWS + tile * 64),
                         matrix(weights, 16 * CHANNELS) + plane * CHANNELS);
            }
        }
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
        __syncthreads();  // no warp needs the chunk before this one any more
        if (threadIdx.x == 0 && chunk > 0) ring.fetch(chunk - 1 + STAGES);
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    pin(sums);
    __syncthreads();
}

// With `others`, y is the mean of this block's result and theirs, which come with no leaky ReLU.
extern "C" __global__ void __launch_bounds__(128, BLOCKS) residual_layer(
    const Half* x, const char* weights, const float2* biases, const int* owners, const Half* other_a,
    const Half* other_b, Half* y, int rows, int rate, int taps, int dilation, float inner_slope, float slope
) {
    extern __shared__ __align__(128) char shared[];
    __shared__ __align__(8) unsigned long long barriers[STAGES];
    char* const tile = shared + STAGES * CHUNK_BYTES + 16 * REACH;
    const unsigned tile_address = __cvta_generic_to_shared(tile);
    const Ring ring = {weights, (unsigned)__cvta_generic_to_shared(shared),
                       (unsigned)__cvta_generic_to_shared(barriers), 2 * taps * CHUNKS_PER_TAP};
    if (threadIdx.x == 0) {
        for (int n = 0; n < STAGES; n++) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(ring.barriers + 8 * n) : "memory");
        }
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        for (int n = 0; n < STAGES; n++) ring.fetch(n);
    }
    let_next_kernel_start();
    wait_for_earlier_kernels();

    // The second convolution lacks inputs at the tile's edges, so the tiles overlap.
    const int edge = taps / 2, reach = edge * dilation, first = blockIdx.x * (ROWS - 2 * edge) - edge;
    const int own_plane = threadIdx.x % PLANES;
    for (int row = (int)threadIdx.x / PLANES - reach; row < ROWS + reach; row += 128 / PLANES) {
        const bool inside = 0 <= first + row && first + row < rows;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                     ::"r"(tile_address + own_plane * PLANE_BYTES + row * 16),
                     "l"(x + (inside ? (long long)(first + row) * CHANNELS + own_plane * 8 : 0)), "r"(16 * inside));
    }

    // Of each tile, a thread has two rows that are 8 apart, and two channels of each plane.
    const int own_row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
    char* const own = tile + own_row * 16 + threadIdx.x % 4 * 4;
    unsigned spoken = 0;  // a bit for each of those rows that is not in a gap
#pragma unroll
    for (int n = 0; n < 2 * TILES; n++) {
        const int row = first + own_row + n / 2 * 64 + n % 2 * 8;
        spoken |= (0 <= row && row < rows && __ldcg(owners + row / rate) >= 0) << n;
    }
    float sums[TILES][SUMS];
#define EACH_PAIR _Pragma("unroll") for (int plane = 0; plane < PLANES; plane++) \
                  _Pragma("unroll") for (int n = 0; n < 2 * TILES; n++)
#define SUM(channel) sums[n / 2][plane * 4 + n % 2 * 2 + channel]
#define STORED (*(Pair*)(own + plane * PLANE_BYTES + (n / 2 * 64 + n % 2 * 8) * 16))
#define ACTIVATED(slope) (spoken >> n & 1 ? pack(leaky(SUM(0), slope), leaky(SUM(1), slope)) : 0)
    EACH_PAIR {
        const float2 bias = __ldg(biases + plane * 4 + threadIdx.x % 4);
        SUM(0) = bias.x, SUM(1) = bias.y;
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    convolve(sums, ring, tile_address, 0, taps, dilation);

    // The inner result takes the place of x, which becomes the start of the next sum.
    const float undo = 1 / inner_slope;
    EACH_PAIR {
        const float2 bias = __ldg(biases + CHANNELS / 2 + plane * 4 + threadIdx.x % 4), kept = unpack(STORED);
        STORED = ACTIVATED(inner_slope);
        SUM(0) = fminf(kept.x, kept.x * undo) + bias.x, SUM(1) = fminf(kept.y, kept.y * undo) + bias.y;
    }
    convolve(sums, ring, tile_address, 1, taps, 1);

    const float own_slope = other_a ? 1 : slope;
    EACH_PAIR STORED = ACTIVATED(own_slope);
    __syncthreads();
    const int end = min(ROWS - edge, rows - first);
#pragma unroll 4
    for (int row = edge + threadIdx.x / PLANES; row < end; row += 128 / PLANES) {
        const long long at = (long long)(first + row) * CHANNELS + own_plane * 8;
        Vector v = *(const Vector*)(tile + own_plane * PLANE_BYTES + row * 16);
        if (other_a) {
            const Vector a = load(other_a + at), b = load(other_b + at);
#pragma unroll
            for (int n = 0; n < 4; n++) {
                const float2 p = unpack(v.pairs[n]), q = unpack(a.pairs[n]), r = unpack(b.pairs[n]);
                v.pairs[n] = pack(leaky((p.x + q.x + r.x) * (1.f / 3), slope), leaky((p.y + q.y + r.y) * (1.f / 3), slope));
            }
        }
        *(Vector*)(y + at) = v;
    }
}
