#include "scheduling/self_test.h"

#include <cmath>

#include "core/text.h"

namespace pinna {
namespace {

constexpr int64_t head_size = KvCacheShape::head_size;
constexpr int64_t width = 2 * head_size;
// An input's rows repeat with this period. The CPU therefore computes this many rows of a result, however many the
// tested device does. The number is prime, so that no tile has the same rows as its neighbour.
constexpr int64_t distinct_rows = 61;
constexpr double tolerance_16_bit = 0.05;
constexpr double tolerance_8_bit = 0.15;

// Records the test's ops for one device. Every device gets the same pseudo-random inputs and weights.
class TestProgram {
 public:
  struct Result {
    const char* name;
    double tolerance;
    Tensor tensor;
  };

  TestProgram(const DeviceLock& device_lock, bool is_reference)
      : program(is_reference ? Precision::exact : Precision::balanced),
        device_(device_lock.device()),
        is_reference_(is_reference) {}

  // Returns how many rows this device computes of a result whose rows repeat.
  int64_t repeating(int64_t rows) const { return is_reference_ ? distinct_rows : rows; }

  // Returns a number of rows with which a GEMM fills the device, and so gets its large tiles.
  int64_t many_rows() const { return repeating(device_.info().kind == DeviceKind::discrete_gpu ? 1500 : 300); }

  Tensor floats(int64_t rows, int64_t cols, int64_t period = distinct_rows) {
    return uploaded(DType::f32, rows, cols, noise(rows, cols, period, 1));
  }

  Tensor activations(int64_t rows, int64_t cols) {
    return program.scratch(device_.activation_type(program.precision()), rows, cols);
  }

  Tensor random_activations(int64_t rows, int64_t cols, int64_t period = distinct_rows) {
    const Tensor converted = activations(rows, cols);
    program.add(Copy{floats(rows, cols, period), converted});
    return converted;
  }

  Norm norm() { return {floats(1, width), floats(1, width)}; }

  std::shared_ptr<Weights> weights(int64_t rows, int64_t cols, WeightUse use, Precision precision) {
    const float scale = 2 / std::sqrt(static_cast<float>(cols));
    HostMatrix matrix = HostMatrix::from_floats(noise(rows, cols, rows, scale), rows, cols);
    if (precision == Precision::fast) matrix = quantised(std::move(matrix));
    return device_.pack(matrix, is_reference_ ? Precision::exact : precision, use);
  }

  std::shared_ptr<KvCache> cache(int64_t positions) {
    return device_.allocate_cache({1, 1, positions, width / head_size, program.precision()});
  }

  // Maps the rows to consecutive positions of the cache's only slot.
  Tensor slot_mapping(int64_t rows, int64_t first_position) {
    std::vector<KvSlot> slots(rows);
    for (int64_t row = 0; row < rows; ++row) slots[row] = {0, static_cast<int32_t>(first_position + row)};
    return uploaded(DType::i32, rows, words_of<KvSlot>, slots);
  }

  void compare(const char* name, const Tensor& result, Precision precision = Precision::balanced) {
    const Tensor kept = device_.tensor(DType::f32, result.rows, result.cols);
    program.add(Copy{result, kept});
    results.push_back({name, precision == Precision::fast ? tolerance_8_bit : tolerance_16_bit, kept});
  }

  Program program;
  std::vector<Result> results;

 private:
  std::vector<float> noise(int64_t rows, int64_t cols, int64_t period, float scale) {
    ++seed_;
    std::vector<float> values(rows * cols);
    const int64_t distinct = std::min(rows, period) * cols;
    for (int32_t index = 0; index < distinct; ++index) values[index] = scale * (2 * uniform_draw(seed_, 0, index) - 1);
    for (int64_t index = distinct; index < std::ssize(values); ++index) values[index] = values[index - distinct];
    return values;
  }

  template <class Value>
  Tensor uploaded(DType type, int64_t rows, int64_t cols, const std::vector<Value>& values) {
    Tensor tensor = device_.tensor(type, rows, cols);
    device_.upload(values.data(), tensor);
    return tensor;
  }

  Device& device_;
  bool is_reference_;
  uint32_t seed_ = 0;
};

// Records a feed-forward block: a GEMM or GEMV with a norm, a bias and GELU, and a second one with an f32 residual.
void add_feed_forward(TestProgram& test, const char* name, int64_t rows, int64_t hidden, WeightUse use,
                      Precision precision) {
  const Tensor x = test.floats(rows, width);
  const Tensor expanded = test.activations(rows, hidden);
  test.program.add(Linear{.x = x,
                          .norm = test.norm(),
                          .weights = test.weights(hidden, width, use, precision),
                          .bias = test.floats(1, hidden),
                          .activation = Activation::gelu_erf,
                          .out = expanded});
  test.program.add(
      Linear{.x = expanded, .weights = test.weights(width, hidden, use, precision), .residual = x, .out = x});
  test.compare(name, x, precision);
}

// With few rows, a long K and norms to follow, lowering splits the GEMM and fuses the rest into a ResidualNorm.
void add_split_k(TestProgram& test) {
  constexpr int64_t k = 2048;
  const Tensor x = test.floats(distinct_rows, width);
  test.program.add(Linear{.x = test.random_activations(x.rows, k),
                          .weights = test.weights(width, k, WeightUse::many_rows, Precision::balanced),
                          .residual = x,
                          .out = x});
  test.program.add(LayerNorm{.x = x, .norm = test.norm(), .out = x});
  const Tensor out = test.activations(x.rows, width);
  test.program.add(Linear{.x = x,
                          .norm = test.norm(),
                          .weights = test.weights(width, width, WeightUse::many_rows, Precision::balanced),
                          .out = out});
  test.compare("split-K GEMM", out);
}

void add_attention(TestProgram& test) {
  constexpr int64_t keys = 300;
  const int64_t queries = test.repeating(200);
  const Attention op{.q = test.random_activations(queries, width),
                     .k = test.random_activations(keys, width, keys),
                     .v = test.random_activations(keys, width, keys),
                     .heads = width / head_size,
                     .scale = 0.5F,
                     .out = test.activations(queries, width)};
  test.program.add(op);
  test.compare("attention", op.out);
}

// Relative positions and heads of 128, as Parakeet has them, take other kernels on a GPU.
void add_relative_attention(TestProgram& test) {
  constexpr int64_t frames = 100;
  const Attention op{.q = test.random_activations(frames, width),
                     .k = test.random_activations(frames, width, frames),
                     .v = test.random_activations(frames, width, frames),
                     .scale = 0.2F,
                     .positions = test.random_activations(2 * frames - 1, width),
                     .position_bias = test.floats(1, width),
                     .out = test.activations(frames, width)};
  test.program.add(op);
  test.compare("relative attention", op.out);
}

// The cache is long enough for a GPU to split its keys among blocks, and then to merge their partial results. With
// the rows of eight searches, a Vulkan workgroup takes several of them.
void add_cached_attention(TestProgram& test) {
  constexpr int64_t positions = 1500;
  const std::shared_ptr<KvCache> cache = test.cache(positions);
  test.program.add(Linear{.x = test.random_activations(positions, width, positions),
                          .weights = test.weights(2 * width, width, WeightUse::many_rows, Precision::balanced),
                          .to_cache = {.cache = cache, .slot_mapping = test.slot_mapping(positions, 0)}});
  for (const int64_t rows : {1, 40}) {
    const CachedAttention op{.q = test.random_activations(rows, width),
                             .cache = cache,
                             .slot_mapping = test.slot_mapping(rows, positions - rows),
                             .group = rows,
                             .scale = 0.25F,
                             .out = test.activations(rows, width)};
    test.program.add(op);
    test.compare(rows == 1 ? "split-KV attention" : "split-KV attention of beams", op.out);
  }
}

void record_self_test(TestProgram& test) {
  using enum Precision;
  constexpr int64_t wide = 3072;
  constexpr int64_t narrow = 256;
  add_feed_forward(test, "large GEMM", test.many_rows(), wide, WeightUse::many_rows, balanced);
  add_feed_forward(test, "large 8-bit GEMM", test.many_rows(), wide, WeightUse::many_rows, fast);
  add_feed_forward(test, "f32 GEMM", test.repeating(100), narrow, WeightUse::many_rows, exact);
  add_feed_forward(test, "GEMV", 1, narrow, WeightUse::few_rows, balanced);
  add_feed_forward(test, "GEMV of beams", 5, 2 * wide, WeightUse::few_rows, balanced);
  add_feed_forward(test, "8-bit GEMV", 1, narrow, WeightUse::few_rows, fast);
  add_split_k(test);
  add_attention(test);
  add_relative_attention(test);
  add_cached_attention(test);
}

struct TestOutput {
  const char* name;
  double tolerance;
  std::vector<float> values;
};

std::vector<TestOutput> run_test_program(DeviceQueue& queue, bool is_reference, const JobContext& job_context) {
  std::optional<DeviceLock> device_lock(std::in_place, queue, job_context);
  TestProgram test(*device_lock, is_reference);
  record_self_test(test);
  device_lock.reset();
  // The program is one slice, so that the driver can compile all of its kernels at once.
  ScratchArena arena;
  CompiledProgram compiled(queue.device(), test.program, arena, INFINITY, job_context.stop);

  device_lock.emplace(queue, job_context).run(compiled);
  std::vector<TestOutput> outputs;
  for (const auto& [name, tolerance, tensor] : test.results) {
    outputs.push_back({name, tolerance, std::vector<float>(tensor.rows * tensor.cols)});
    queue.device().download(tensor, outputs.back().values.data());
  }
  return outputs;
}

// `expected` repeats until it is as long as `got`.
double relative_error(std::span<const float> got, std::span<const float> expected) {
  double squares = 0;
  for (const double value : expected) squares += value * value;
  double largest = 0;
  for (size_t index = 0; index < got.size(); ++index) {
    const double difference = std::abs(got[index] - expected[index % expected.size()]);
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest / std::sqrt(squares / static_cast<double>(expected.size()));
}

}  // namespace

std::vector<KernelError> run_self_test(DeviceQueue& tested, DeviceQueue& cpu, const JobContext& job_context) {
  const std::vector<TestOutput> got = run_test_program(tested, false, job_context);
  const std::vector<TestOutput> expected = run_test_program(cpu, true, job_context);
  std::vector<KernelError> errors;
  errors.reserve(got.size());
  for (size_t index = 0; index < got.size(); ++index) {
    errors.push_back(
        {got[index].name, relative_error(got[index].values, expected[index].values), got[index].tolerance});
  }
  return errors;
}

std::string failed_kernels(std::span<const KernelError> errors) {
  std::vector<std::string> names;
  for (const KernelError& error : errors) {
    if (!error.passed()) names.emplace_back(error.name);
  }
  return join(names, ", ");
}

}  // namespace pinna
