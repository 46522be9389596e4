// Tests which ops are fused. The "block boundary" cases of tests/backends/ops test the results.
#include "compute/fusion.h"

#include <doctest/doctest.h>

#include "compute/operands.h"
#include "compute/recording_device.h"
#include "core/error.h"

namespace pinna::test {
namespace {

// The ops between two blocks of a conformer, on a device that computes 16 tiles at once.
struct Boundary {
  static constexpr int64_t width = 256;

  Boundary() {
    device.support.split_k = {.wave_tiles = 16, .min_k = 256};
    device.fusion.max_residual_norm_cols = width;
  }

  Tensor floats(int64_t rows) { return device.tensor(DType::f32, rows, width); }

  Linear adding(int64_t k) {
    return {.x = device.tensor(DType::f16, stream.rows, k),
            .weights = std::make_shared<Weights>(WeightsShape{width, k}),
            .bias = floats(1),
            .residual = stream,
            .out = stream};
  }

  LayerNorm in_place() { return {.x = stream, .norm = {floats(1), floats(1)}, .out = stream}; }

  LayerNorm for_gemm() {
    return {.x = stream,
            .norm = {floats(1), floats(1)},
            .out = device.tensor(DType::f16, stream.rows, width),
            .approximate = true};
  }

  std::vector<Op> fused(const std::vector<Op>& ops) const {
    Program program(precision);
    return fuse_residual_norms(ops, program, device);
  }

  // Lists the ops that result. A Linear whose K is split shows how often.
  std::string steps(const std::vector<Op>& ops) const {
    std::string text;
    for (const Op& op : fused(ops)) {
      text += concat(text.empty() ? "" : " ", name_of(op));
      const auto* linear = std::get_if<Linear>(&op);
      if (linear != nullptr && linear->k_splits > 1) text += concat("/", linear->k_splits);
    }
    return text;
  }

  RecordingDevice device;
  Precision precision = Precision::balanced;
  Tensor stream = floats(100);
};

TEST_CASE_FIXTURE(Boundary, "the norms take over a split GEMM's bias and residual") {
  const Linear linear = adding(1024);
  const LayerNorm first = in_place();
  const LayerNorm second = for_gemm();
  const std::vector<Op> ops = fused({linear, first, second});
  REQUIRE(ops.size() == 2);
  const auto& split = std::get<Linear>(ops[0]);
  const auto& norms = std::get<ResidualNorm>(ops[1]);
  CHECK(describe(split.out) == "f32 [100, 1024]");
  CHECK_FALSE((split.bias || split.residual));
  CHECK(same_view(norms.partials, split.out));
  CHECK(same_view(norms.bias, linear.bias));
  CHECK(same_view(norms.x_norm.weight, first.norm.weight));
  CHECK(same_view(norms.out_norm.weight, second.norm.weight));
  CHECK(same_view(norms.out, second.out));
}

TEST_CASE_FIXTURE(Boundary, "K is split as far as it is long and the device is idle") {
  CHECK(steps({adding(8192), for_gemm()}) == "Linear/8 ResidualNorm");
  CHECK(steps({adding(512), in_place()}) == "Linear/2 ResidualNorm");
  CHECK(steps({adding(256), for_gemm()}) == "Linear LayerNorm");
  CHECK(steps({adding(576), for_gemm()}) == "Linear LayerNorm");
  stream = floats(400);
  CHECK(steps({adding(8192), for_gemm()}) == "Linear/2 ResidualNorm");
  stream = floats(600);
  CHECK(steps({adding(8192), in_place(), for_gemm()}) == "Linear ResidualNorm");
}

TEST_CASE_FIXTURE(Boundary, "ops that the fused kernel cannot stand for stay as they are") {
  Linear linear = adding(1024);
  LayerNorm norm = for_gemm();
  SUBCASE("exact") { precision = Precision::exact; }
  SUBCASE("wide rows") { device.fusion.max_residual_norm_cols = width - 4; }
  SUBCASE("an activation") { linear.activation = Activation::relu; }
  SUBCASE("another residual") { linear.residual = floats(100); }
  SUBCASE("an f16 bias") { linear.bias = device.tensor(DType::f16, 1, width); }
  SUBCASE("a norm of another tensor") { norm.x = floats(100); }
  SUBCASE("a norm that keeps its mean") { norm.mean = device.tensor(DType::f32, 100, 1); }
  SUBCASE("a parameter that the GEMM writes") { norm.norm.bias = stream.row_range(3, 1); }
  CHECK(steps({linear, norm}) == "Linear LayerNorm");
}

}  // namespace
}  // namespace pinna::test
