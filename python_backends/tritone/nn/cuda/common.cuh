// What the kernels share. A `Pair` is two 16-bit numbers, the first in its low half.

typedef unsigned Pair;
typedef unsigned short Half;

#if BFLOAT16
#define HALF "bf16"
#else
#define HALF "f16"
#endif

__device__ inline float widen(Half number) {
#if BFLOAT16
    return __uint_as_float((unsigned)number << 16);
#else
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(number));
    return wide;
#endif
}

__device__ inline float2 unpack(Pair pair) { return make_float2(widen(pair), widen(pair >> 16)); }

__device__ inline Pair pack(float first, float second) {
    Pair pair;
    asm("cvt.rn." HALF "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

// Eight numbers, which is the widest load.
struct __align__(16) Vector {
    Pair pairs[4];
};

// It bypasses L1, and the compiler keeps it on its side of `wait_for_earlier_kernels`.
__device__ inline Vector load(const Half* address) {
    Vector v;
    asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.pairs[0]), "=r"(v.pairs[1]), "=r"(v.pairs[2]), "=r"(v.pairs[3])
                 : "l"(address));
    return v;
}

__device__ inline void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }

// Before this, a kernel may only read weights, since the kernel before it may still be running.
__device__ inline void wait_for_earlier_kernels() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
