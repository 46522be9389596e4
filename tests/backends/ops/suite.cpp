#include "backends/ops/suite.h"

#include <algorithm>
#include <cstdio>

#include "backends/ops/expectation.h"
#include "compute/operands.h"
#include "compute/program.h"
#include "core/error.h"

namespace pinna::test {
namespace {

Tensor whole(const std::shared_ptr<Buffer>& buffer) {
  const int64_t halves = buffer->bytes / size_of(DType::f16);
  return {.buffer = buffer, .type = DType::f16, .rows = 1, .cols = halves, .stride = halves};
}

// Copies the buffers, weights and KV caches of a case to a device, and rewrites the case's ops to use the copies.
class DeviceCopy {
 public:
  DeviceCopy(Device& device, Precision precision, const Memory& memory) : device_(device), precision_(precision) {
    for (const auto& [host, bytes] : memory) {
      buffers_[host] = device.allocate(host->bytes);
      device.upload(bytes.data(), whole(buffers_[host]));
    }
  }

  Op translate(Op op) {
    for (Tensor* tensor : tensors_of(op)) tensor->buffer = buffers_.at(tensor->buffer.get());
    const auto translate_handles = [this](auto& kind) {
      if constexpr (requires { kind.weights->shape; }) replace(kind.weights);
      if constexpr (requires { kind.source; }) {
        if (kind.source) replace(kind.source->weights);
      }
      if constexpr (requires { kind.table; }) replace(kind.table);
      if constexpr (requires { kind.cache; }) replace(kind.cache);
      if constexpr (requires { kind.to_cache; }) replace(kind.to_cache.cache);
    };
    std::visit(translate_handles, op);
    return op;
  }

  // Replaces each tensor that holds the op's rows with `repeats` copies of itself, end to end, to make a huge op out of
  // a small one. In an op on sequences, each copy becomes one more batch.
  Op repeat(Op op, int64_t repeats) {
    const std::vector<Operand> operands = operands_of(op);
    const std::vector<Tensor*> tensors = tensors_of(op);
    std::map<const Buffer*, std::shared_ptr<Buffer>> tall_buffers;
    for (size_t index = 0; index < tensors.size(); ++index) {
      if (operands[index].role != Role::rows) continue;
      Tensor* tensor = tensors[index];
      const Tensor block = *tensor;
      std::shared_ptr<Buffer>& buffer = tall_buffers[block.buffer.get()];
      const bool filled = buffer != nullptr;  // An earlier operand may be the same tensor.
      if (!filled) buffer = device_.allocate(repeats * block.bytes());
      *tensor = {
          .buffer = buffer, .type = block.type, .rows = repeats * block.rows, .cols = block.cols, .stride = block.cols};
      repeated_.emplace_back(block, *tensor);
      if (filled) continue;
      for (int64_t row = 0; row < tensor->rows; row += block.rows)
        device_.copy(block, tensor->row_range(row, block.rows));
    }
    const auto repeat_batches = [repeats](auto& kind) {
      if constexpr (requires { kind.batches; }) kind.batches *= repeats;
      if constexpr (requires { kind.shape; }) kind.shape.batches *= repeats;
    };
    std::visit(repeat_batches, op);
    return op;
  }

  Memory download() {
    for (const auto& [block, tall] : repeated_) device_.copy(tall.row_range(tall.rows - block.rows, block.rows), block);
    Memory memory;
    for (const auto& [host, buffer] : buffers_) {
      memory[host].resize(host->bytes);
      device_.download(whole(buffer), memory[host].data());
    }
    return memory;
  }

 private:
  void replace(std::shared_ptr<Weights>& weights) {
    std::shared_ptr<Weights>& packed = weights_[weights.get()];
    const Precision precision = std::min(precision_, weights->shape.precision);
    if (!packed) packed = device_.pack(static_cast<HostWeights&>(*weights).matrix, precision, weights->shape.use);
    weights = packed;
  }

  void replace(std::shared_ptr<KvCache>& cache) {
    if (!cache) return;
    KvCacheShape shape = cache->shape;
    shape.precision = std::min(precision_, shape.precision);
    std::shared_ptr<KvCache>& allocated = caches_[cache.get()];
    if (!allocated) allocated = device_.allocate_cache(shape);
    cache = allocated;
  }

  Device& device_;
  Precision precision_;
  std::map<const Buffer*, std::shared_ptr<Buffer>> buffers_;
  std::map<const Weights*, std::shared_ptr<Weights>> weights_;
  std::map<const KvCache*, std::shared_ptr<KvCache>> caches_;
  // Each pair is a tensor of the case and the tall tensor of its copies. Inputs come before outputs.
  std::vector<std::pair<Tensor, Tensor>> repeated_;
};

// Returns the memory after the run. A device may refuse a huge case as past its limits, and the result is then empty.
Memory run_on(Device& device, Precision precision, const Case& test, const Memory& before) {
  DeviceCopy copy(device, precision, before);
  Program program(precision);
  try {
    for (const Op& op : test.ops) {
      program.add(test.repeats > 1 ? copy.repeat(copy.translate(op), test.repeats) : copy.translate(op));
    }
    ScratchArena arena;
    CompiledProgram compiled(device, program, arena, infinity);
    for (int run = 0; run < test.runs; ++run) compiled.run();
    return copy.download();
  } catch (const Error& error) {
    device.wait();  // The uploads must finish before their buffers are freed.
    if (test.repeats > 1 && (error.code() == ErrorCode::limit || error.code() == ErrorCode::out_of_memory)) {
      std::printf("%s is refused: %s\n", name_of(test.ops.back()), error.what());
      return {};
    }
    fail(error.code(), error.what(), ", in ", describe(test.ops.back()));
  }
}

uint64_t seed_of(const std::string& name, uint64_t seed) {
  for (const char letter : name) seed = seed * 31 + mix_bits(static_cast<uint32_t>(seed) + letter);
  return seed;
}

}  // namespace

void Suite::run(const std::string& name, const std::function<void(Case&)>& build, std::optional<DType> activations) {
  const auto applies = [&](const Target& target, Precision precision) {
    return !activations || target.device().activation_type(precision) == *activations;
  };
  const bool wanted = std::ranges::any_of(targets_, [&](const Target& target) {
    return std::ranges::any_of(options_.precisions, [&](Precision precision) { return applies(target, precision); });
  });
  if (!wanted || !selects(name)) return;

  Case test(seed_of(name, options_.seed));
  build(test);
  const Expectation expectation(test);
  on_each_target(name, [&](const Target& target, Precision precision) {
    if (precision > test.loosest || !applies(target, precision)) return;
    Memory after = run_on(target.device(), precision, test, expectation.before());
    if (after.empty()) return;
    std::vector<double> tolerances;
    tolerances.reserve(test.ops.size());
    for (const Op& op : test.ops) {
      tolerances.push_back(op_tolerances().tolerance(target.kernel_set, precision, tolerance_column(op)));
    }
    const Verdict verdict = expectation.judge(std::move(after), precision, tolerances);
    for (size_t index = 0; index < test.ops.size(); ++index) {
      note_error(op_tolerances(), tolerance_column(test.ops[index]), target, precision, verdict.errors[index],
                 tolerances[index]);
    }
    if (!verdict.failure.empty()) fail(ErrorCode::internal, verdict.failure);
  });
}

bool Suite::selects(const std::string& name) {
  return name.find(options_.only) != std::string::npos && selected_++ % options_.shards == options_.shard;
}

void Suite::on_each_target(const std::string& name, const Check& check) {
  for (const Target& target : targets_) {
    for (const Precision precision : options_.precisions) {
      if (options_.verbose) std::printf("%s %s \"%s\"\n", target.name.c_str(), name_of(precision), name.c_str());
      std::fflush(stdout);
      try {
        check(target, precision);
      } catch (const std::exception& error) {
        ++failures_;
        std::printf("FAIL %s %s \"%s\": %s\n", target.name.c_str(), name_of(precision), name.c_str(), error.what());
      }
    }
  }
}

void Suite::note_error(const ToleranceTable& table, const std::string& column, const Target& target,
                       Precision precision, double error, double tolerance) {
  if (std::ranges::find(tables_, &table) == tables_.end()) tables_.push_back(&table);
  Measurement& measurement = measurements_[{&table, column, &target, precision}];
  measurement = {std::max(measurement.largest_error, error), tolerance};
  ++checks_;
}

void Suite::print_errors(const ToleranceTable& table) const {
  std::printf("\n%-32s", concat(table.title, ": error/tolerance").c_str());
  for (const std::string& column : table.columns) std::printf("  %15s", column.c_str());
  for (const Precision precision : options_.precisions) {
    for (const Target& target : targets_) {
      std::printf("\n%-23s %-8s", target.name.c_str(), name_of(precision));
      for (const std::string& column : table.columns) {
        const auto found = measurements_.find({&table, column, &target, precision});
        if (found == measurements_.end()) {
          std::printf("  %15s", "-");
        } else {
          std::printf("  %7.1e/%-7.1e", found->second.largest_error, found->second.tolerance);
        }
      }
    }
  }
  std::printf("\n");
}

void Suite::print_errors() const {
  for (const ToleranceTable* table : tables_) print_errors(*table);
  std::printf("\n%s\n", concat(checks_, " checks, ", failures_, " failed").c_str());
}

}  // namespace pinna::test
