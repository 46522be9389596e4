#include "op_times.h"

#include <algorithm>
#include <cstdio>

#include "compute/operands.h"
#include "core/error.h"
#include "models/whisper/dimensions.h"
#include "timing.h"

namespace pinna::bench {
namespace {

constexpr double budget_seconds = 0.004;
constexpr double least_budget_samples = 5;

struct Group {
  std::string name;
  std::vector<Op> ops;
};

Tensor first_output(const Op& op) {
  const std::vector<Operand> operands = operands_of(op);
  return std::ranges::find_if(operands, &Operand::written)->tensor;
}

std::string label(const Op& op) {
  if (const auto* linear = std::get_if<Linear>(&op)) {
    return concat("Linear ", linear->x.rows, "x", linear->x.cols, "x", linear->weights->shape.rows,
                  linear->norm ? " norm" : "", linear->activation != Activation::none ? " activation" : "",
                  linear->residual ? " residual" : "", linear->to_cache.cache ? " cache" : "",
                  linear->k_splits > 1 ? " split-K" : "");
  }
  if (const auto* attention = std::get_if<CachedAttention>(&op)) {
    return concat("CachedAttention ", attention->q.rows,
                  attention->cache->shape.positions == whisper::text_positions ? " text" : " audio");
  }
  return concat(name_of(op), " ", describe(first_output(op)));
}

// The groups keep the order of their first use, so that an op that reads indices follows the op that writes them.
std::vector<Group> group_by_label(const std::vector<Op>& ops) {
  std::vector<Group> groups;
  for (const Op& op : ops) {
    std::string name = label(op);
    auto group = std::ranges::find(groups, name, &Group::name);
    if (group == groups.end()) group = groups.insert(group, {std::move(name)});
    group->ops.push_back(op);
  }
  return groups;
}

Cost cost_in_pass(const Op& op, int64_t text_keys) {
  const Cost cost = cost_of(op);
  const auto* attention = std::get_if<CachedAttention>(&op);
  if (attention == nullptr || attention->cache->shape.positions != whisper::text_positions) return cost;
  const double share = static_cast<double>(text_keys) / whisper::text_positions;
  return {cost.flops * share, cost.bytes * share};
}

// Compiles traced ops. They have been lowered and have their buffers already, so they go to the device without a
// Program.
class LoweredOps {
 public:
  LoweredOps(Device& device, std::vector<Op> ops, Precision precision)
      : device_(device), ops_(std::move(ops)), executable_(device.compile(ops_, precision, {})) {}

  void run() const { device_.run(*executable_, false); }

 private:
  Device& device_;
  std::vector<Op> ops_;
  std::unique_ptr<Executable> executable_;
};

// Times ops after flushing the device's caches.
class ColdTimer {
 public:
  ColdTimer(Device& device, Precision precision, const Trace& trace)
      : device_(device),
        precision_(precision),
        trace_(trace),
        one_value_(device.tensor(DType::f32, 1, 1)),
        flush_(device, {flushing_op(device)}, precision) {
    fill_with_noise(device, one_value_);
    submission_seconds_ = seconds_after_trivial_op({});
  }

  double seconds_of_ops(const std::vector<Op>& ops) {
    // Later ops have overwritten the ops' scratch inputs, perhaps with subnormals or NaN, which can be slow to compute
    // with. So each input is filled with noise.
    Tensor filled;
    for (const Op& op : ops) {
      const Operand input = operands_of(op).front();
      if (input.tensor.type == DType::i32 || same_view(input.tensor, filled)) continue;
      fill_with_noise(device_, filled = input.tensor);
    }
    if (const auto* process_logits = std::get_if<ProcessLogits>(&ops.front()))
      fill_with_noise(device_, process_logits->logits);
    return seconds_after_trivial_op(ops) - submission_seconds_;
  }

 private:
  static Op flushing_op(Device& device) {
    constexpr int64_t cols = 4096;
    const Tensor ballast = device.tensor(DType::f32, bytes_beyond_caches(device) / size_of(DType::f32) / cols, cols);
    fill_with_noise(device, ballast);
    return RowMax{ballast, device.tensor(DType::f32, ballast.rows, 1)};
  }

  // Times the ops behind a trivial op. The trivial op alone measures what a submission and its wait cost.
  double seconds_after_trivial_op(std::vector<Op> ops) {
    ops.insert(ops.begin(), Softmax{.x = one_value_, .out = one_value_});
    const LoweredOps program(device_, std::move(ops), precision_);
    const auto sample = [&] {
      for (const auto& [bytes, tensor] : trace_.uploads) {
        if (tensor.type == DType::i32) device_.upload(bytes.data(), tensor);
      }
      flush_.run();
      device_.wait();
      return seconds_of([&] {
        program.run();
        device_.wait();
      });
    };
    const double warm_up = sample();
    return median_seconds(std::max(budget_seconds, least_budget_samples * warm_up), sample);
  }

  Device& device_;
  Precision precision_;
  const Trace& trace_;
  Tensor one_value_;
  LoweredOps flush_;
  double submission_seconds_ = 0;
};

}  // namespace

Cost cost_of_pass(const Trace& trace, int64_t text_keys) {
  Cost total;
  for (const Op& op : trace.ops) {
    const Cost cost = cost_in_pass(op, text_keys);
    total = {total.flops + cost.flops, total.bytes + cost.bytes};
  }
  return total;
}

void print_op_times(Device& device, const std::string& title, const Trace& trace, const OpTimesOptions& options) {
  ColdTimer timer(device, options.precision, trace);
  std::printf("\n%-42s %5s %10s %10s %7s %9s %9s %8s\n", title.c_str(), "count", "us each", "floor us", "x floor",
              "total ms", "GFLOP/s", "GB/s");
  double total = 0;
  double total_floor = 0;
  for (const auto& [name, ops] : group_by_label(trace.ops)) {
    const auto count = static_cast<double>(ops.size());
    const double seconds = timer.seconds_of_ops(ops) / count;
    const Cost cost = cost_in_pass(ops.front(), options.text_keys);
    const double floor = estimated_seconds(cost, {options.peak.flops, options.peak.bytes});
    std::printf("%-42s %5.0f %10.2f %10.2f %7.1f %9.3f %9.0f %8.0f\n", name.c_str(), count, seconds * 1e6, floor * 1e6,
                seconds / floor, count * seconds * 1e3, cost.flops / seconds / 1e9, cost.bytes / seconds / 1e9);
    total += count * seconds;
    total_floor += count * floor;
  }
  std::printf("%-42s %5.0f %10s %10s %7.1f %9.3f\n", "all", static_cast<double>(trace.ops.size()), "", "",
              total / total_floor, total * 1e3);
}

}  // namespace pinna::bench
