// One thread for each element. Each kernel writes its results side by side, in the order in which the test lists them.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>

#define KERNEL extern "C" __global__ void
#define EACH(T, ...)                                                \
  int i = blockIdx.x * blockDim.x + threadIdx.x;                    \
  auto a = as[i], b = bs[i], c = cs[i];                             \
  T results[] = {__VA_ARGS__};                                      \
  constexpr int count = sizeof results / sizeof(T);                 \
  _Pragma("unroll") for (int k = 0; k < count; k++) out[i * count + k] = results[k];

using u32 = unsigned;
using u64 = unsigned long long;
using s64 = long long;

KERNEL words(const u32 *as, const u32 *bs, const u32 *cs, u32 *out) {
  EACH(u32, a * b + c, __umulhi(a, b), u32(__mulhi(a, b)), a / (b | 1), a % (b | 1), u32(int(a) / (int(b) >> 20 | 2)),
       u32(int(a) % (int(b) >> 20 | 2)), u32(int(a) >> (b & 31)), u32(min(int(a), int(b))), max(a, b), u32(__popc(a)),
       u32(__clz(a)), u32(__ffs(a)), __brev(a), __byte_perm(a, b, c & 0x7777), __funnelshift_l(a, b, c),
       __funnelshift_rc(a, b, c & 63), __usad(a, b, c), u32(__mul24(a, b)), u32(__dp4a(int(a), int(b), int(c))),
       __dp2a_hi(a, b, c), u32(int(a << 9) >> 21), (a & b) ^ (~a & c), u32((signed char)a * (short)b))
}

KERNEL longs(const u64 *as, const u64 *bs, const u64 *cs, u64 *out) {
  EACH(u64, a * b + c, __umul64hi(a, b), u64(__mul64hi(a, b)), a / (b >> 20 | 1), u64(s64(a) % (s64(b) >> 20 | 2)),
       u64(s64(a) >> (b & 63)), u64(__clzll(a)), __brevll(a),
       u64((((unsigned __int128)a << 64 | b) + ((unsigned __int128)c << 64 | a)) >> 64),
       u64((((unsigned __int128)a << 64 | b) - ((unsigned __int128)c << 64 | a)) >> 64))
}

#define LIBRARY(a, b)                                                                                         \
  sin(a), cos(a), tan(a), exp(b), exp2(b), expm1(b), log(fabs(a)), log1p(fabs(a)), tanh(b), atan2(a, b),      \
      pow(fabs(a), b), cbrt(a), erf(b), fmod(a, b), hypot(a, b), sqrt(fabs(a)), rsqrt(fabs(a)), round(a), a / b
KERNEL library_floats(const float *as, const float *bs, const float *cs, float *out) { EACH(float, LIBRARY(a, b)) }
KERNEL library_doubles(const double *as, const double *bs, const double *cs, double *out) { EACH(double, LIBRARY(a, b)) }

KERNEL halves(const float *as, const float *bs, const float *cs, float *out) {
  EACH(float, __half2float(__hfma(__half(a), __half(b), __half(c))),
       __high2float(__hadd2_rn(__floats2half2_rn(c, a), __floats2half2_rn(c, b))),
       __low2float(__hmul2_rn(__floats2bfloat162_rn(a, c), __floats2bfloat162_rn(b, c))),
       __bfloat162float(__hmax(__nv_bfloat16(a), __nv_bfloat16(b))),
       __high2float(__hlt2(__floats2half2_rn(c, a), __floats2half2_rn(c, b))),
       float2(__nv_fp8x2_e4m3(make_float2(a, b))).x, float2(__nv_fp8x2_e5m2(make_float2(a, b))).y,
       float2(__nv_fp4x2_e2m1(make_float2(a, b))).x, __saturatef(a), float(int(a)), float(u32(a)))
}
