// The integer formats promise that no sum overflows. Random operands stay far from that, so these aim at it.
#include <doctest/doctest.h>

#include <bit>
#include <numeric>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/product.h"

namespace pinna::test {
namespace {

using Row = std::vector<float>;
constexpr int64_t row_length = 2 * cpu::block_depth + 64;

float product_of(const cpu::Product& product, Row left, Row right) {
  std::vector<cpu::Word> strip(product.left_words(1));
  std::vector<cpu::Word> panel(product.right_words());
  Row out(product.strip_rows() * product.panel_columns());
  product.encode_left(left.data(), strip.data(), 0);
  product.encode_right(right.data(), panel.data(), 0);
  product.multiply(strip.data(), 1, panel.data(), 0, 1, out.data(), product.panel_columns());
  return out[0];
}

template <class Value>
Row row_from(Value value_at) {
  Row row(row_length);
  for (int32_t i = 0; i < row_length; ++i) row[i] = value_at(i);
  return row;
}

// The row that the format stores as these words, so that a rotation cannot flatten it.
Row row_stored_as(const cpu::Product& product, cpu::Word word, int every) {
  std::vector<cpu::Word> panel(product.right_words());
  Row zeros(row_length);
  product.encode_right(zeros.data(), panel.data(), 0);
  const int64_t scales = std::ssize(panel) - ceil_div(row_length, cpu::block_depth) * product.panel_columns();
  for (int64_t i = 0; i < scales; ++i) panel[i] ^= i / product.panel_columns() % every == 0 ? word : 0;
  std::fill(panel.begin() + scales, panel.end(), std::bit_cast<cpu::Word>(1.0F));
  Row row(row_length);
  product.decode_right(panel.data(), 0, row.data());
  return row;
}

void check_against_itself(const cpu::Product& product, const Row& row, double tolerance) {
  const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  CHECK(std::abs(product_of(product, row, row) / squares - 1) < tolerance);
  CHECK(std::abs(product_of(product, row, row_from([&](int32_t i) { return -row[i]; })) / squares + 1) < tolerance);
}

template <class Check>
void for_each_format(Check check) {
  for (const cpu::KernelSet& set : cpu::usable_kernel_sets()) {
    for (const WeightUse use : {WeightUse::few_rows, WeightUse::many_rows}) {
      for (const Precision precision : {Precision::exact, Precision::balanced, Precision::fast}) {
        INFO(std::string(set.name), ", precision ", static_cast<int>(precision));
        const cpu::ProductKernels& kernels = set.product(precision, use);
        check(cpu::Product(kernels, row_length, 1), kernels.values_per_word == 4);
      }
    }
  }
}

}  // namespace

TEST_CASE("a row by itself, the largest product that two rows can have, does not overflow") {
  for_each_format([](const cpu::Product& product, bool bytes) {
    const double tolerance = bytes ? 3e-2 : 8e-3;
    check_against_itself(product, Row(row_length, 3), tolerance);
    check_against_itself(product, row_from([](int32_t i) { return i % 2 == 0 ? 1e9F : -1e9F; }), tolerance);
    check_against_itself(product, row_from([](int32_t i) { return i == 70 ? 500.0F : 0.1F; }), tolerance);
    check_against_itself(product, row_from([](int32_t i) { return uniform_draw(1, 0, i) * 1e-15F; }), tolerance);
    if (!bytes) return;
    for (const cpu::Word word : {0x7f7f7f7fU, 0x81818181U, 0x00007f7fU, 0x0000007fU}) {
      for (const int every : {1, 2, 3}) check_against_itself(product, row_stored_as(product, word, every), tolerance);
    }
  });
}

TEST_CASE("zeros give zero, and a NaN reaches the product from either side") {
  for_each_format([](const cpu::Product& product, bool) {
    const Row ones(row_length, 1);
    const Row poisoned = row_from([](int32_t i) { return i == 300 ? NAN : 1.0F; });
    CHECK(product_of(product, Row(row_length), ones) == 0);
    CHECK(product_of(product, ones, Row(row_length)) == 0);
    CHECK(std::isnan(product_of(product, poisoned, ones)));
    CHECK(std::isnan(product_of(product, ones, poisoned)));
  });
}

}  // namespace pinna::test
