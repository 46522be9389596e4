// The wgmma instruction for each tile width N from 16 to 256. PTX names each of a thread's N / 2 accumulator registers
// as a separate operand, and inline assembly takes only literal strings, so the preprocessor spells out the lists.
#pragma once

#include "backends/cuda/kernels/common.cuh"

// PINNA_N<width>(X) calls X with the number of each accumulator register but the first, which has no comma before it.
// clang-format off
#define PINNA_N16(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define PINNA_N32(X) PINNA_N16(X) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define PINNA_N48(X) PINNA_N32(X) X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23)
#define PINNA_N64(X) PINNA_N48(X) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
#define PINNA_N80(X) PINNA_N64(X) X(32) X(33) X(34) X(35) X(36) X(37) X(38) X(39)
#define PINNA_N96(X) PINNA_N80(X) X(40) X(41) X(42) X(43) X(44) X(45) X(46) X(47)
#define PINNA_N112(X) PINNA_N96(X) X(48) X(49) X(50) X(51) X(52) X(53) X(54) X(55)
#define PINNA_N128(X) PINNA_N112(X) X(56) X(57) X(58) X(59) X(60) X(61) X(62) X(63)
#define PINNA_N144(X) PINNA_N128(X) X(64) X(65) X(66) X(67) X(68) X(69) X(70) X(71)
#define PINNA_N160(X) PINNA_N144(X) X(72) X(73) X(74) X(75) X(76) X(77) X(78) X(79)
#define PINNA_N176(X) PINNA_N160(X) X(80) X(81) X(82) X(83) X(84) X(85) X(86) X(87)
#define PINNA_N192(X) PINNA_N176(X) X(88) X(89) X(90) X(91) X(92) X(93) X(94) X(95)
#define PINNA_N208(X) PINNA_N192(X) X(96) X(97) X(98) X(99) X(100) X(101) X(102) X(103)
#define PINNA_N224(X) PINNA_N208(X) X(104) X(105) X(106) X(107) X(108) X(109) X(110) X(111)
#define PINNA_N240(X) PINNA_N224(X) X(112) X(113) X(114) X(115) X(116) X(117) X(118) X(119)
#define PINNA_N256(X) PINNA_N240(X) X(120) X(121) X(122) X(123) X(124) X(125) X(126) X(127)
// clang-format on

#define PINNA_PLACEHOLDER(i) ", %" #i
#define PINNA_OPERAND(i) , "+f"(accumulators[(i) / 4][(i) % 4])
#define PINNA_INT_OPERAND(i) , "+r"(accumulators[(i) / 4][(i) % 4])
#define PINNA_PLACEHOLDERS(n) "{%0" PINNA_N##n(PINNA_PLACEHOLDER) "}"
#define PINNA_OPERANDS(n) "+f"(accumulators[0][0])PINNA_N##n(PINNA_OPERAND)
#define PINNA_INT_OPERANDS(n) "+r"(accumulators[0][0])PINNA_N##n(PINNA_INT_OPERAND)

// Defines wgmma(), which starts accumulators = A B^T for 64 x n outputs over 32 bytes of K, or adds that product to
// them. A and B are matrix descriptors. The last three arguments number the operands that follow the accumulators.
#define PINNA_DEFINE_WGMMA(n, a_operand, b_operand, accumulate_operand)                                            \
  PINNA_INLINE void wgmma(float(&accumulators)[(n) / 8][4], uint64_t a, uint64_t b, int accumulate) {              \
    static_assert(a_operand == (n) / 2 && b_operand == a_operand + 1 && accumulate_operand == a_operand + 2);      \
    asm volatile("{ .reg .pred add; setp.ne.b32 add, %" #accumulate_operand                                        \
                 ", 0;"                                                                                            \
                 " wgmma.mma_async.sync.aligned.m64n" #n                                                           \
                 "k16.f32.f16.f16 " PINNA_PLACEHOLDERS(n) ", %" #a_operand ", %" #b_operand ", add, 1, 1, 0, 0; }" \
                 : PINNA_OPERANDS(n)                                                                               \
                 : "l"(a), "l"(b), "r"(accumulate));                                                               \
  }                                                                                                                \
  PINNA_INLINE void wgmma(int(&accumulators)[(n) / 8][4], uint64_t a, uint64_t b, int accumulate) {                \
    asm volatile("{ .reg .pred add; setp.ne.b32 add, %" #accumulate_operand                                        \
                 ", 0;"                                                                                            \
                 " wgmma.mma_async.sync.aligned.m64n" #n                                                           \
                 "k32.s32.s8.s8 " PINNA_PLACEHOLDERS(n) ", %" #a_operand ", %" #b_operand ", add; }"               \
                 : PINNA_INT_OPERANDS(n)                                                                           \
                 : "l"(a), "l"(b), "r"(accumulate));                                                               \
  }

namespace pinna::cuda {

PINNA_DEFINE_WGMMA(16, 8, 9, 10)
PINNA_DEFINE_WGMMA(32, 16, 17, 18)
PINNA_DEFINE_WGMMA(48, 24, 25, 26)
PINNA_DEFINE_WGMMA(64, 32, 33, 34)
PINNA_DEFINE_WGMMA(80, 40, 41, 42)
PINNA_DEFINE_WGMMA(96, 48, 49, 50)
PINNA_DEFINE_WGMMA(112, 56, 57, 58)
PINNA_DEFINE_WGMMA(128, 64, 65, 66)
PINNA_DEFINE_WGMMA(144, 72, 73, 74)
PINNA_DEFINE_WGMMA(160, 80, 81, 82)
PINNA_DEFINE_WGMMA(176, 88, 89, 90)
PINNA_DEFINE_WGMMA(192, 96, 97, 98)
PINNA_DEFINE_WGMMA(208, 104, 105, 106)
PINNA_DEFINE_WGMMA(224, 112, 113, 114)
PINNA_DEFINE_WGMMA(240, 120, 121, 122)
PINNA_DEFINE_WGMMA(256, 128, 129, 130)

// This variant takes A from registers and has 64 output columns. If `TransposedB`, B's rows run along K.
template <bool TransposedB>
PINNA_INLINE void wgmma(float (&accumulators)[8][4], uint4 a, uint64_t b, int accumulate) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %37, 0; "
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 " PINNA_PLACEHOLDERS(
          64) ", {%32, %33, %34, %35}, %36, add, 1, 1, %38; }"
      : PINNA_OPERANDS(64)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "r"(accumulate), "n"(int{TransposedB}));
}

}  // namespace pinna::cuda
