/* AMD's and Intel's matrix instructions, each of which gives A B + C with a k of 16. emulated.cl
 * says where their elements lie. */
#ifndef HONE_EMULATED
#if MATRIX_UNIT > UNIT_TURING

#if DTYPE == F16 && MATRIX_UNIT < UNIT_DPAS_8
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#if DTYPE == F16
#define BY_TYPE(for_f16, for_bf16) for_f16
#else
#define BY_TYPE(for_f16, for_bf16) for_bf16
#endif
#define AMD_OPERAND(N, words) PASTE(BY_TYPE(as_half, as_short), N)(words)
#define DPAS                                                                                       \
    BY_TYPE(intel_sub_group_f16_f16_matrix_mad_k16, intel_sub_group_bf16_bf16_matrix_mad_k16)

#endif

#if MATRIX_UNIT == UNIT_WMMA_11

INLINE float8 wmma_11(warp_exchange exchange, uint8 a, uint8 b, float8 c)
{
    return BY_TYPE(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32,
                   __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32)(AMD_OPERAND(16, a),
                                                                AMD_OPERAND(16, b), c);
}

#elif MATRIX_UNIT == UNIT_WMMA_12

INLINE float8 wmma_12(warp_exchange exchange, uint4 a, uint4 b, float8 c)
{
    return BY_TYPE(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12,
                   __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12)(AMD_OPERAND(8, a),
                                                                      AMD_OPERAND(8, b), c);
}

#elif MATRIX_UNIT == UNIT_MFMA

INLINE float4 mfma(warp_exchange exchange, uint2 a, uint2 b, float4 c)
{
    return BY_TYPE(__builtin_amdgcn_mfma_f32_16x16x16f16,
                   __builtin_amdgcn_mfma_f32_16x16x16bf16_1k)(AMD_OPERAND(4, a), AMD_OPERAND(4, b),
                                                              c, 0, 0, 0);
}

#elif MATRIX_UNIT == UNIT_DPAS_8

/* Older drivers do not declare it. */
float8 __attribute__((overloadable, convergent)) DPAS(int8 a, int8 b, float8 c);

INLINE float8 dpas_8(warp_exchange exchange, uint8 a, uint8 b, float8 c)
{
    return DPAS(as_int8(a), as_int8(b), c);
}

#elif MATRIX_UNIT == UNIT_DPAS_16

float8 __attribute__((overloadable, convergent)) DPAS(short8 a, int8 b, float8 c);

INLINE float8 dpas_16(warp_exchange exchange, uint4 a, uint8 b, float8 c)
{
    return DPAS(as_short8(a), as_int8(b), c);
}

#endif
#endif
