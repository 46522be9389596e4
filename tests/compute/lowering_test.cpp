// Tests which ops lowering chooses. tests/backends/ops tests that the lowered ops give the right results.
#include "compute/lowering.h"

#include <doctest/doctest.h>

#include "compute/memory_plan.h"
#include "compute/operands.h"
#include "compute/recording_device.h"
#include "core/error.h"

namespace pinna::test {
namespace {

constexpr InputFormat padded_halves{
    .type = DType::f16, .k_multiple = 64, .reads_any_type = false, .reads_any_k = false, .alignment = 16};

// A GPU with tensor cores. Its GEMV fuses a norm and reads anything, and its GEMM reads only padded f16.
constexpr MatmulSupport tensor_core_gpu{
    .max_gemv_rows = 16, .gemm = {.input = padded_halves, .fused_norm_input = std::nullopt}, .fuses_im2col = false};

struct Lowerer {
  Lowerer() { device.support = tensor_core_gpu; }

  Tensor floats(int64_t rows, int64_t cols, DType type = DType::f32) { return device.tensor(type, rows, cols); }

  Linear linear(const Tensor& x, bool with_norm) {
    return {.x = x,
            .norm = with_norm ? Norm{floats(1, x.cols), floats(1, x.cols)} : Norm{},
            .weights = std::make_shared<Weights>(WeightsShape{8, x.cols}),
            .out = floats(x.rows, 8)};
  }

  // Two sequences of 100 frames and 10 channels, each of which gives 50 frames.
  Conv convolution() {
    return {.x = floats(200, 10),
            .weights = std::make_shared<Weights>(WeightsShape{8, 30}),
            .shape = {.time = {.kernel = 3, .stride = 2, .padding_before = 1, .padding_after = 1}, .batches = 2},
            .residual = floats(50, 8),
            .out = floats(100, 8)};
  }

  Program lowered(const Op& op) const {
    Program program(Precision::balanced);
    program.add(op);
    return lower(program, device);
  }

  // Lists the lowered ops with their inputs x. A Linear appears as the kernel that it was given.
  std::string steps(const Op& op) const {
    const Program program = lowered(op);
    std::string text;
    for (const Op& step : program.ops()) {
      std::string name = name_of(step);
      if (const auto* matmul = std::get_if<Linear>(&step)) {
        name = concat(matmul->norm ? "norm+" : "", matmul->matmul == Matmul::gemv ? "GEMV" : "GEMM");
      }
      text += concat(text.empty() ? "" : "; ", name, " ", describe(operands_of(step).front().tensor));
    }
    return text;
  }

  RecordingDevice device;
};

TEST_CASE_FIXTURE(Lowerer, "a device that fuses everything gets its ops as they are") {
  device.support = {};
  CHECK(steps(linear(floats(100, 33), true)) == "norm+GEMM f32 [100, 33]");
  CHECK(steps(convolution()) == "Conv f32 [200, 10]");
  CHECK(plan_memory(lowered(convolution())).bytes == 0);
  device.support.max_gemv_rows = 100;
  CHECK(std::get<Conv>(lowered(convolution()).ops().front()).matmul == Matmul::gemv);
}

TEST_CASE_FIXTURE(Lowerer, "few rows go to the GEMV, and a norm that the GEMM will not fuse becomes an op") {
  CHECK(steps(linear(floats(16, 128), true)) == "norm+GEMV f32 [16, 128]");
  CHECK(steps(linear(floats(17, 128), true)) == "LayerNorm f32 [17, 128]; GEMM f16 [17, 128]");
  CHECK(steps(linear(floats(17, 100), true)) == "LayerNorm f32 [17, 100]; Copy f16 [17, 100]; GEMM f16 [17, 128]");
  CHECK(plan_memory(lowered(linear(floats(17, 128), true))).bytes == 17 * 128 * size_of(DType::f16));
}

TEST_CASE_FIXTURE(Lowerer, "a norm is fused only if its parameters are as aligned as the kernel needs") {
  device.support.gemv.fused_norm_input = InputFormat{.alignment = 16};
  Linear op = linear(floats(1, 128), true);
  CHECK(steps(op) == "norm+GEMV f32 [1, 128]");
  op.norm.bias = floats(1, 129).column_range(1, 128);
  CHECK(steps(op) == "LayerNorm f32 [1, 128]; GEMV f32 [1, 128]");
}

TEST_CASE_FIXTURE(Lowerer, "a convolution's gate becomes an op unless the device fuses it") {
  DepthwiseConv op{.x = floats(20, 16, DType::f16),
                   .weights = floats(3, 8),
                   .shape = {.time = {.kernel = 3, .padding_before = 2}},
                   .out = floats(20, 8, DType::f16),
                   .gated = true};
  const std::string unfused = "Glu f16 [20, 16]; DepthwiseConv f16 [20, 8]";
  CHECK(steps(op) == unfused);
  device.fusion.max_gated_conv_taps = 3;
  CHECK(steps(op) == "DepthwiseConv f16 [20, 16]");
  op.shape.time = {.kernel = 3, .dilation = 2, .padding_before = 4};
  CHECK(steps(op) == unfused);
}

TEST_CASE_FIXTURE(Lowerer, "a depthwise convolution keeps its source only where the device has a kernel for both") {
  const ConvShape shape{.time = {.kernel = 3, .padding_before = 2}};
  Conv source{.x = floats(20, 1),
              .weights = std::make_shared<Weights>(WeightsShape{16, 3, Precision::balanced}),
              .shape = shape,
              .activation = Activation::relu};
  const auto is_fused = [&] {
    return steps(DepthwiseConv{.x = floats(20, 16, DType::f16),
                               .weights = floats(3, 16),
                               .shape = shape,
                               .out = floats(20, 16, DType::f16),
                               .source = source})
        .starts_with("DepthwiseConv");
  };
  CHECK_FALSE(is_fused());
  device.fusion.max_stem_conv_taps = 3;
  CHECK(is_fused());
  source.activation = Activation::silu;
  CHECK_FALSE(is_fused());
}

TEST_CASE_FIXTURE(Lowerer, "an input is copied only if its type, width, address or stride does not suit the kernel") {
  const auto is_copied = [&](const Tensor& x) { return steps(linear(x, false)).starts_with("Copy"); };
  CHECK_FALSE(is_copied(floats(20, 64, DType::f16)));
  CHECK_FALSE(is_copied(floats(20, 80, DType::f16).column_range(8, 64)));
  CHECK(is_copied(floats(20, 64)));
  CHECK(is_copied(floats(20, 72, DType::f16)));
  CHECK(is_copied(floats(20, 80, DType::f16).column_range(4, 64)));
  CHECK(is_copied(floats(20, 68, DType::f16).column_range(0, 64)));
}

TEST_CASE_FIXTURE(Lowerer, "the sequences of a convolution share one GEMM only if the device repeats a residual") {
  CHECK(steps(convolution()) == "Im2col f32 [100, 10]; GEMM f16 [50, 64]; Im2col f32 [100, 10]; GEMM f16 [50, 64]");
  device.support.repeats_residual = true;
  CHECK(steps(convolution()) == "Im2col f32 [200, 10]; GEMM f16 [100, 64]");
}

TEST_CASE_FIXTURE(Lowerer, "windows that already lie in memory need no im2col") {
  const auto unpadded = [&](int64_t kernel, int64_t batches, int64_t frames) {
    const ConvAxis time{.kernel = kernel, .stride = 2};
    return Conv{.x = floats(batches * frames, 64, DType::f16),
                .weights = std::make_shared<Weights>(WeightsShape{8, kernel * 64}),
                .shape = {.time = time, .batches = batches},
                .out = floats(batches * time.outputs(frames), 8)};
  };
  CHECK(steps(unpadded(2, 3, 100)) == "GEMM f16 [150, 128]");
  CHECK(steps(unpadded(2, 3, 101)) == "Im2col f16 [303, 64]; GEMM f16 [150, 128]");
  CHECK(steps(unpadded(3, 1, 101)) == "Im2col f16 [101, 64]; GEMM f16 [50, 192]");
  device.support.gemm.input.reads_overlapping_rows = true;
  CHECK(steps(unpadded(3, 1, 101)) == "GEMM f16 [50, 192]");
  CHECK(std::get<Linear>(lowered(unpadded(3, 1, 101)).ops().front()).x.stride == 128);
  CHECK(steps(unpadded(3, 2, 4001)) == "GEMM f16 [2000, 192]; GEMM f16 [2000, 192]");
  Conv masked = unpadded(3, 1, 101);
  masked.shape.lengths = device.tensor(DType::i32, 1, 1);
  CHECK(steps(masked).starts_with("Im2col"));
}

TEST_CASE_FIXTURE(Lowerer, "an op whose temporary would be too large is cut into rows, which reuse one temporary") {
  device.support.max_operand_bytes = int64_t{30} * 64 * size_of(DType::f32);
  const Linear op = linear(floats(50, 64), false);
  CHECK(steps(op) == "Copy f32 [30, 64]; GEMM f16 [30, 64]; Copy f32 [20, 64]; GEMM f16 [20, 64]");
  CHECK(plan_memory(lowered(op)).bytes == 30 * 64 * size_of(DType::f16));

  // The second range starts at output frame 30, whose first tap is input frame 59.
  Conv conv = convolution();
  conv.shape.lengths = device.tensor(DType::i32, 2, 1);
  const Program program = lowered(conv);
  REQUIRE(program.ops().size() == 8);
  CHECK(std::get<Im2col>(program.ops()[0]).shape.time.padding_before == 1);
  CHECK(std::get<Im2col>(program.ops()[2]).shape.time.padding_before == 0);
  CHECK(same_view(std::get<Im2col>(program.ops()[2]).x, conv.x.row_range(59, 41)));
  CHECK(std::get<Im2col>(program.ops()[2]).first_frame == 59);
  CHECK(same_view(std::get<Im2col>(program.ops()[6]).shape.lengths, conv.shape.lengths.row_range(1, 1)));
  CHECK(same_view(std::get<Linear>(program.ops()[7]).residual, conv.residual.row_range(30, 20)));
  CHECK(same_view(std::get<Linear>(program.ops()[7]).out, conv.out.row_range(80, 20)));
}

}  // namespace
}  // namespace pinna::test
