// The integer GEMM formats promise that no accumulator overflows. Random operands stay far from overflow, so these
// tests use the worst cases.
#include <doctest/doctest.h>

#include <bit>
#include <numeric>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/packed_gemm.h"

namespace pinna::test {
namespace {

using Row = std::vector<float>;
constexpr int64_t row_length = 2 * cpu::k_block + 64;

float dot_product(const cpu::PackedGemm& gemm, Row a_row, Row b_row) {
  std::vector<cpu::PackedLane> packed_a(gemm.a_size(1));
  std::vector<cpu::PackedLane> packed_b(gemm.b_size());
  Row out(gemm.mr() * gemm.nr());
  gemm.pack_a(a_row.data(), packed_a.data(), 0);
  gemm.pack_b(b_row.data(), packed_b.data(), 0);
  gemm.multiply(packed_a.data(), 1, packed_b.data(), 0, 1, out.data(), gemm.nr());
  return out[0];
}

template <class Value>
Row row_from(Value value_at) {
  Row row(row_length);
  for (int32_t i = 0; i < row_length; ++i) row[i] = value_at(i);
  return row;
}

// Returns a row whose packed form has `lane` in each `every`-th k-row and zeros elsewhere. Starting from the packed
// form keeps the Hadamard rotation from evening out the extreme values.
Row row_stored_as(const cpu::PackedGemm& gemm, cpu::PackedLane lane, int every) {
  std::vector<cpu::PackedLane> packed_b(gemm.b_size());
  Row zeros(row_length);
  gemm.pack_b(zeros.data(), packed_b.data(), 0);
  const int64_t scales = std::ssize(packed_b) - ceil_div(row_length, cpu::k_block) * gemm.nr();
  for (int64_t i = 0; i < scales; ++i) packed_b[i] ^= i / gemm.nr() % every == 0 ? lane : 0;
  std::fill(packed_b.begin() + scales, packed_b.end(), std::bit_cast<cpu::PackedLane>(1.0F));
  Row row(row_length);
  gemm.unpack_b(packed_b.data(), 0, row.data());
  return row;
}

void check_against_itself(const cpu::PackedGemm& gemm, const Row& row, double tolerance) {
  const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  CHECK(std::abs(dot_product(gemm, row, row) / squares - 1) < tolerance);
  CHECK(std::abs(dot_product(gemm, row, row_from([&](int32_t i) { return -row[i]; })) / squares + 1) < tolerance);
}

template <class Check>
void for_each_format(Check check) {
  for (const cpu::KernelSet& set : cpu::usable_kernel_sets()) {
    for (const WeightUse use : {WeightUse::few_rows, WeightUse::many_rows}) {
      for (const Precision precision : {Precision::exact, Precision::balanced, Precision::fast}) {
        INFO(std::string(set.name), ", precision ", static_cast<int>(precision));
        const cpu::GemmKernels& kernels = set.gemm(precision, use);
        check(cpu::PackedGemm(kernels, row_length, 1), kernels.values_per_lane == 4);
      }
    }
  }
}

}  // namespace

TEST_CASE("a row times itself, which is the largest dot product for its norm, does not overflow") {
  for_each_format([](const cpu::PackedGemm& gemm, bool is_int8) {
    const double tolerance = is_int8 ? 3e-2 : 8e-3;
    check_against_itself(gemm, Row(row_length, 3), tolerance);
    check_against_itself(gemm, row_from([](int32_t i) { return i % 2 == 0 ? 1e9F : -1e9F; }), tolerance);
    check_against_itself(gemm, row_from([](int32_t i) { return i == 70 ? 500.0F : 0.1F; }), tolerance);
    check_against_itself(gemm, row_from([](int32_t i) { return uniform_draw(1, 0, i) * 1e-15F; }), tolerance);
    if (!is_int8) return;
    for (const cpu::PackedLane lane : {0x7f7f7f7fU, 0x81818181U, 0x00007f7fU, 0x0000007fU}) {
      for (const int every : {1, 2, 3}) check_against_itself(gemm, row_stored_as(gemm, lane, every), tolerance);
    }
  });
}

TEST_CASE("zeros give zero, and a NaN in either operand reaches the result") {
  for_each_format([](const cpu::PackedGemm& gemm, bool) {
    const Row ones(row_length, 1);
    const Row poisoned = row_from([](int32_t i) { return i == 300 ? NAN : 1.0F; });
    CHECK(dot_product(gemm, Row(row_length), ones) == 0);
    CHECK(dot_product(gemm, ones, Row(row_length)) == 0);
    CHECK(std::isnan(dot_product(gemm, poisoned, ones)));
    CHECK(std::isnan(dot_product(gemm, ones, poisoned)));
  });
}

}  // namespace pinna::test
