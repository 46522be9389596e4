// Cases for Linear, Conv and Im2col as Whisper uses them, and Copy, at awkward shapes, in every mix of types,
// layouts and fused parts.
#include <array>

#include "backends/ops/reference.h"
#include "backends/ops/suite.h"
#include "core/error.h"

namespace pinna::test {
namespace {

constexpr std::initializer_list<WeightUse> both_uses = {WeightUse::many_rows, WeightUse::few_rows};

std::string name_of(WeightUse use) { return use == WeightUse::few_rows ? "few_rows" : "many_rows"; }

Storage any_storage(Case& test, int64_t inputs) {
  return inputs % quantised_block == 0 ? test.pick(all_storages)
                                       : test.pick({Storage::f32, Storage::f16, Storage::bf16});
}

Activation any_gelu(Case& test) { return test.one_in(2) ? Activation::none : test.pick(gelu_forms); }

// Adds a Linear of the given shape, with random types, layouts and fused parts.
void add_any_linear(Case& test, int64_t rows, int64_t inputs, int64_t outputs, WeightUse use) {
  Linear op{.x = test.any_input(rows, inputs),
            .weights = test.weights(outputs, inputs, use, any_storage(test, inputs)),
            .activation = any_gelu(test),
            .out = test.any_output(rows, outputs)};
  if (test.one_in(3)) op.norm = test.norm(inputs, DType::f32, test.any_layout());
  if (!test.one_in(3)) op.bias = test.any_input(1, outputs);
  if (test.one_in(2)) op.residual = test.any_input(rows, outputs);
  if (op.residual && test.one_in(2)) op.out = op.residual;
  test.add(op);
}

void run_linear_shapes(Suite& suite, WeightUse use) {
  constexpr std::array<std::array<int64_t, 3>, 14> shapes{{{0, 32, 32},
                                                           {1, 1, 1},
                                                           {3, 31, 33},
                                                           {33, 33, 31},
                                                           {2, 1500, 1},
                                                           {70, 1, 130},
                                                           {1, 512, 768},
                                                           {7, 768, 384},
                                                           {17, 1280, 33},
                                                           {129, 96, 257},
                                                           {65, 64, 1500},
                                                           {1, 5120, 48},
                                                           {130, 2080, 72},
                                                           {2, 51865, 3}}};
  for (const auto& shape : shapes) {
    suite.run(concat("linear ", shape[0], "x", shape[1], "x", shape[2], " ", name_of(use)),
              [&](Case& test) { add_any_linear(test, shape[0], shape[1], shape[2], use); });
  }
  for (int draw = 0; draw < 24; ++draw) {
    suite.run(concat("linear random ", name_of(use), " #", draw), [&](Case& test) {
      const int64_t rows = test.between(1, test.pick({8, 40, 200}));
      const int64_t inputs = test.one_in(2) ? quantised_block * test.between(1, 8) : test.between(1, 200);
      const int64_t outputs = test.one_in(2) ? 8 * test.between(1, 32) : test.between(1, 200);
      add_any_linear(test, rows, inputs, outputs, use);
    });
  }
}

void run_linear_formats(Suite& suite, WeightUse use) {
  for (const Storage storage : all_storages) {
    suite.run(concat("linear weight format #", static_cast<int>(storage), " ", name_of(use)), [&](Case& test) {
      const auto weights = test.weights(192, 256, use, storage);
      for (const int64_t rows : {1, 5, 20, 130}) {
        for (const DType type : {DType::f32, DType::f16}) {
          test.add(
              Linear{.x = test.random(type, rows, 256), .weights = weights, .out = Case::poisoned(type, rows, 192)});
        }
      }
    });
  }
  for (const int64_t rows : {5, 70}) {
    suite.run(concat("linear keeps NaN to its row of ", rows, " ", name_of(use)), [&](Case& test) {
      const Tensor x = test.random(DType::f32, rows, 96);
      set(x, 1, 95, not_a_number);
      test.loosest = Precision::balanced;  // The 8-bit operands of `fast` cannot hold a NaN.
      test.add(Linear{.x = x, .weights = test.weights(40, 96, use), .out = Case::poisoned(DType::f32, rows, 40)});
    });
  }
}

void run_linear_bits(Suite& suite, WeightUse use) {
  suite.run(concat("linear bits ", name_of(use)), [&](Case& test) {
    constexpr int64_t most_rows = 64;
    const Linear all{.x = test.random(DType::f32, most_rows, 384),
                     .norm = test.norm(384),
                     .weights = test.weights(200, 384, use),
                     .bias = test.random(DType::f32, 1, 200),
                     .activation = Activation::gelu_erf,
                     .out = Case::poisoned(DType::f32, most_rows, 200)};
    test.loosest = Precision::exact;
    test.add(all);
    for (const int64_t rows : {1, 2, 3, 4, 5, 8, 10, 17, 20, 33, 40, 64}) {
      const int64_t first = test.between(0, most_rows - rows);
      Linear some = all;
      some.x = all.x.row_range(first, rows);
      some.out = Case::poisoned(DType::f32, rows, all.out.cols);
      test.add(some);
      test.same_bits.emplace_back(some.out, all.out.row_range(first, rows));
    }
  });
}

// A convolution in one dimension, with the same padding at both ends.
struct PlainConv {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t batches = 1;

  ConvShape shape() const { return {.time = {kernel, stride, 1, padding, padding}, .batches = batches}; }
};

PlainConv any_plain_conv(Case& test) {
  return {test.between(1, 5), test.between(1, 3), test.between(0, 2), test.between(1, 3)};
}

void add_any_conv(Case& test, const PlainConv& plain, int64_t frames, int64_t inputs, int64_t outputs) {
  Conv op{.shape = plain.shape()};
  const int64_t out_frames = op.shape.time.outputs(frames);
  const int64_t k = plain.kernel * inputs;
  op.x = test.random(test.pick(float_types), plain.batches * frames, inputs, {}, {.shift = test.any_layout().shift});
  op.weights = test.weights(outputs, k, test.pick(both_uses), any_storage(test, k));
  op.activation = any_gelu(test);
  op.out = test.any_output(plain.batches * out_frames, outputs);
  if (!test.one_in(3)) op.bias = test.any_input(1, outputs);
  if (test.one_in(2)) op.residual = test.any_input(out_frames, outputs);
  test.add(op);
}

void run_conv_cases(Suite& suite) {
  suite.run("conv of no frames", [](Case& test) { add_any_conv(test, {.kernel = 3, .padding = 1}, 0, 8, 8); });
  suite.run("conv of one frame", [](Case& test) { add_any_conv(test, {.kernel = 3, .padding = 1}, 1, 31, 33); });
  suite.run("conv of one channel", [](Case& test) { add_any_conv(test, {.kernel = 10, .stride = 5}, 400, 1, 64); });
  suite.run("conv of padding alone", [](Case& test) { add_any_conv(test, {.padding = 3, .batches = 2}, 5, 32, 1); });
  for (int draw = 0; draw < 24; ++draw) {
    suite.run(concat("conv random #", draw), [](Case& test) {
      const PlainConv op = any_plain_conv(test);
      const int64_t frames = test.between(op.kernel, 150);
      const int64_t inputs = test.pick({7, 31, 32, 33, 64, 80});
      add_any_conv(test, op, frames, inputs, test.between(1, 140));
    });
  }
}

void run_copy_cases(Suite& suite) {
  for (int draw = 0; draw < 12; ++draw) {
    suite.run(concat("copy random #", draw), [](Case& test) {
      const Tensor x = test.any_input(test.between(1, 40), test.pick({1, 31, 64, 384, 1500}));
      test.add(Copy{x, test.any_output(x.rows, x.cols + test.pick({0, 0, 1, 64}))});
    });
    suite.run(concat("im2col random #", draw), [](Case& test) {
      Im2col op{.shape = any_plain_conv(test).shape()};
      const int64_t frames = test.between(1, 50);
      op.x = test.any_input(op.shape.batches * frames, test.pick({1, 7, 32, 80}));
      const int64_t out_frames = test.between(1, 50);
      op.out = test.any_output(op.shape.batches * out_frames, op.shape.taps() * op.x.cols + test.pick({0, 1, 16}));
      test.add(op);
    });
  }
}

}  // namespace

void run_matmul_cases(Suite& suite) {
  for (const WeightUse use : both_uses) {
    run_linear_shapes(suite, use);
    run_linear_formats(suite, use);
    run_linear_bits(suite, use);
  }
  run_conv_cases(suite);
  run_copy_cases(suite);
}

}  // namespace pinna::test
