// Cases with the shapes and types of Whisper's layers, for which the back ends have their fast paths. The residual
// stream is f32, and results pass from one matrix multiplication to the next in the device's activation type.
#include "backends/ops/cache_cases.h"
#include "backends/ops/suite.h"
#include "compute/operands.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::test {
namespace {

constexpr Contents residual_stream{.spread = 2, .mean = 0.3};

// Makes the ops of one transformer layer, with random operands.
struct Layer {
  int64_t width;
  int64_t rows;
  DType activations;
  WeightUse use;

  int64_t heads() const { return width / KvCacheShape::head_size; }

  // Returns a Linear that reads the residual stream through a norm. `out` takes `kept` of its columns.
  Linear reading(Case& test, int64_t outputs, int64_t kept, Activation activation = Activation::none) const {
    return {.x = test.random(DType::f32, rows, width, residual_stream),
            .norm = test.norm(width),
            .weights = test.weights(outputs, width, use),
            .bias = test.random(DType::f32, 1, outputs),
            .activation = activation,
            .out = kept > 0 ? Case::poisoned(activations, rows, kept) : Tensor{}};
  }

  // Returns a Linear that adds its result to the residual stream in place.
  Linear adding(Case& test, int64_t inputs) const {
    const Tensor stream = test.random(DType::f32, rows, width, residual_stream);
    return {.x = test.random(activations, rows, inputs),
            .weights = test.weights(width, inputs, use),
            .bias = test.random(DType::f32, 1, width),
            .residual = stream,
            .out = stream};
  }

  CachedAttention attention(Case& test, int64_t group) const {
    return {.q = test.random(activations, rows, width, queries),
            .group = group,
            .scale = whisper_scale,
            .out = Case::poisoned(activations, rows, width)};
  }
};

class LayerCases {
 public:
  LayerCases(Suite& suite, const char* part, const Layer& layer)
      : suite_(suite),
        name_(concat(part, " width ", layer.width, " rows ", layer.rows, " ", name_of(layer.activations), " ")),
        layer_(layer) {}

  void run(const char* name, const std::function<void(Case&)>& build) const {
    suite_.run(name_ + name, build, layer_.activations);
  }

  void run_output_and_mlp() const {
    const int64_t hidden = 4 * layer_.width;
    run("output", [&](Case& test) { test.add(layer_.adding(test, layer_.width)); });
    run("mlp up", [&](Case& test) { test.add(layer_.reading(test, hidden, hidden, Activation::gelu_erf)); });
    run("mlp down", [&](Case& test) { test.add(layer_.adding(test, hidden)); });
  }

 private:
  Suite& suite_;
  std::string name_;
  Layer layer_;
};

void add_convolutions(Case& test, const Layer& layer, int64_t batches) {
  const int64_t mels = layer.width == 1280 ? 128 : 80;
  const auto convolution = [&](const Tensor& x, int64_t stride, DType out_type) {
    return Conv{
        .x = x,
        .weights = test.weights(layer.width, 3 * x.cols, layer.use, Storage::f32),
        .shape = {.time = {.kernel = 3, .stride = stride, .padding_before = 1, .padding_after = 1}, .batches = batches},
        .bias = test.random(DType::f32, 1, layer.width),
        .activation = Activation::gelu_erf,
        .out = Case::poisoned(out_type, x.rows / stride, layer.width)};
  };
  test.add(convolution(test.random(DType::f32, 2 * layer.rows, mels), 1, layer.activations));
  Conv second = convolution(test.random(layer.activations, 2 * layer.rows, layer.width), 2, DType::f32);
  second.residual = test.random(DType::f32, layer.rows / batches, layer.width);
  test.add(second);
}

void add_self_attention(Case& test, const Layer& layer, int64_t batches) {
  const Tensor all = test.random(layer.activations, layer.rows, 3 * layer.width, {.period = Contents::long_period});
  const Tensor q = all.column_range(0, layer.width);
  const Tensor few_queries = test.random(layer.activations, Contents::usual_period, layer.width, queries);
  for (int64_t row = 0; row < q.rows; ++row) {
    std::copy_n(address_of(few_queries, row % few_queries.rows), q.cols * size_of(q.type), address_of(q, row));
  }
  test.add(Attention{.q = q,
                     .k = all.column_range(layer.width, layer.width),
                     .v = all.column_range(2 * layer.width, layer.width),
                     .heads = layer.heads(),
                     .batches = batches,
                     .scale = whisper_scale,
                     .out = Case::poisoned(layer.activations, layer.rows, layer.width)});
}

void add_cross_keys(Case& test, const Layer& layer, int64_t batches) {
  constexpr int64_t layers = 2;
  const int64_t frames = layer.rows / batches;
  std::vector<KvSlot> slot_mapping(layer.rows);
  for (int64_t row = 0; row < layer.rows; ++row) {
    slot_mapping[row] = {static_cast<int32_t>(batches - 1 - row / frames), static_cast<int32_t>(row % frames)};
  }
  add_cache_write(test, layer.reading(test, layers * 2 * layer.width, 0), layer.heads(), layers, audio_positions,
                  slot_mapping);
}

void run_step(Suite& suite, const Layer& layer) {
  const LayerCases cases(suite, "step", layer);
  constexpr int64_t beams = 5;
  const int64_t group = layer.rows % beams == 0 ? beams : 1;
  // Only a few rows get long sequences, which keeps the caches small.
  const int32_t last = layer.rows <= beams ? text_positions - 1 : 70;
  cases.run("qkv", [&](Case& test) {
    add_cache_write(test, layer.reading(test, 3 * layer.width, layer.width), layer.heads(), 1, text_positions,
                    step_slots(test, layer.rows, 1, 0, 18));
  });
  cases.run("self-attention", [&](Case& test) {
    const std::vector<KvSlot> slot_mapping = step_slots(test, layer.rows, 1, 0, last);
    test.add(over_filled_cache(test, layer.attention(test, 1), text_positions, slot_mapping, group > 1));
  });
  cases.run("cross query", [&](Case& test) { test.add(layer.reading(test, layer.width, layer.width)); });
  cases.run("cross-attention", [&](Case& test) {
    std::vector<KvSlot> slot_mapping = step_slots(test, layer.rows, group, 200, audio_positions - 1);
    for (KvSlot& place : slot_mapping) place.slot = std::min(place.slot, place.slot % 2);
    test.add(over_filled_cache(test, layer.attention(test, group), audio_positions, slot_mapping));
  });
  cases.run_output_and_mlp();
}

void run_prompt(Suite& suite, const Layer& layer) {
  const LayerCases cases(suite, "prompt", layer);
  cases.run("qkv", [&](Case& test) {
    add_cache_write(test, layer.reading(test, 3 * layer.width, layer.width), layer.heads(), 1, text_positions,
                    prompt_slots(test, layer.rows));
  });
  cases.run("self-attention", [&](Case& test) {
    test.add(
        over_filled_cache(test, layer.attention(test, layer.rows), text_positions, prompt_slots(test, layer.rows)));
  });
  cases.run("cross-attention", [&](Case& test) {
    std::vector<KvSlot> slot_mapping = prompt_slots(test, layer.rows);
    for (KvSlot& place : slot_mapping) place.position = audio_positions - 1;
    test.add(over_filled_cache(test, layer.attention(test, layer.rows), audio_positions, slot_mapping));
  });
  cases.run_output_and_mlp();
}

// A GPU fuses these ops, and splits the first GEMM's K. That GEMM's operands are bf16 and the residual stream is large,
// so that no device's rounding in the GEMM exceeds the norm's tolerance.
void add_block_boundary(Case& test, const Layer& layer, int64_t inputs, bool norms_stream, bool reads_stream) {
  // Without the first norm, the tolerance is a GEMM's, which also holds for 8-bit weights.
  const Storage storage = norms_stream ? Storage::bf16 : Storage::int8;
  const Contents contents = norms_stream ? Contents{.spread = 2000, .mean = 300} : residual_stream;
  const Tensor stream = test.random(DType::f32, layer.rows, layer.width, contents);
  const Linear adding{.x = test.random(DType::bf16, layer.rows, inputs),
                      .weights = test.weights(layer.width, inputs, layer.use, storage),
                      .bias = test.one_in(3) ? Tensor{} : test.random(DType::f32, 1, layer.width),
                      .residual = stream,
                      .out = stream};
  test.add(adding);
  if (norms_stream) test.add(LayerNorm{.x = stream, .norm = test.norm(layer.width), .out = stream});
  Linear reading = layer.reading(test, 128, 128);
  reading.x = stream;
  if (reads_stream) test.add(reading);
  test.loosest = Precision::balanced;
}

void add_logits(Case& test, int64_t width) {
  constexpr int64_t vocabulary = 51865;
  const auto embedding = test.weights(vocabulary, width, WeightUse::few_rows);
  const Layout padded{.gap = round_up(vocabulary, 64) - vocabulary};
  for (const int64_t rows : {1, 5, 20}) {
    test.add(Linear{.x = test.random(DType::f32, rows, width, {.spread = 2, .period = 3}),
                    .norm = test.norm(width),
                    .weights = embedding,
                    .out = Case::poisoned(DType::f32, rows, vocabulary, padded)});
  }
}

}  // namespace

void run_encoder_cases(Suite& suite, int64_t width, int64_t frames, int64_t batches) {
  for (const DType activations : float_types) {
    const Layer layer{width, frames * batches, activations, WeightUse::many_rows};
    const LayerCases cases(suite, "encoder", layer);
    cases.run("convolutions", [&](Case& test) { add_convolutions(test, layer, batches); });
    cases.run("qkv", [&](Case& test) { test.add(layer.reading(test, 3 * width, 3 * width)); });
    cases.run("attention", [&](Case& test) { add_self_attention(test, layer, batches); });
    cases.run_output_and_mlp();
    cases.run("cross keys", [&](Case& test) { add_cross_keys(test, layer, batches); });
  }
}

void run_decoder_cases(Suite& suite, int64_t width, std::initializer_list<int64_t> step_rows,
                       std::initializer_list<int64_t> prompt_rows) {
  for (const DType activations : float_types) {
    for (const int64_t rows : step_rows) run_step(suite, {width, rows, activations, WeightUse::few_rows});
    for (const int64_t rows : prompt_rows) run_prompt(suite, {width, rows, activations, WeightUse::few_rows});
  }
}

void run_block_boundary_cases(Suite& suite, int64_t width, int64_t rows) {
  const Layer layer{width, rows, DType::f16, WeightUse::many_rows};
  const LayerCases cases(suite, "block boundary", layer);
  cases.run("unsplit", [&](Case& test) { add_block_boundary(test, layer, 192, true, true); });
  cases.run("one norm", [&](Case& test) { add_block_boundary(test, layer, 1024, false, true); });
  cases.run("last norm", [&](Case& test) { add_block_boundary(test, layer, 2048, true, false); });
  cases.run("two norms", [&](Case& test) { add_block_boundary(test, layer, 4096, true, true); });
}

void run_logits_case(Suite& suite, int64_t width) {
  suite.run(concat("logits width ", width), [&](Case& test) { add_logits(test, width); });
}

}  // namespace pinna::test
