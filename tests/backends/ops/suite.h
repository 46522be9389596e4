// Runs cases on every device and kernel set, reports each failure in one line, and keeps the largest errors.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "backends/ops/case.h"
#include "scheduling/device_queue.h"

namespace pinna::test {

inline constexpr std::initializer_list<Precision> all_precisions = {Precision::exact, Precision::balanced,
                                                                    Precision::fast};

// A device that is held to one of its kernel sets.
struct Target {
  std::string name;
  std::unique_ptr<DeviceQueue> queue;

  Device& device() const { return queue->device(); }
};

struct SuiteOptions {
  std::set<Precision> precisions = all_precisions;
  std::string only;  // cases whose name has this in it
  int64_t shard = 0;
  int64_t shards = 1;
  uint64_t seed = 0;
  bool verbose = false;
};

class Suite {
 public:
  Suite(std::vector<Target> targets, SuiteOptions options)
      : targets_(std::move(targets)), options_(std::move(options)) {}

  // The name seeds the case. With `activations`, it runs only where that is the device's activation type.
  void run(const std::string& name, const std::function<void(Case&)>& build, std::optional<DType> activations = {});

  // ---- For checks that are not a Case.
  using Check = std::function<void(const Target&, Precision)>;
  // Whether the options ask for the check of this name. Each call counts towards the shards.
  bool selects(const std::string& name);
  // An exception is a failure, and the other targets still run.
  void on_each_target(const std::string& name, const Check& check);
  void note_error(const std::string& row, const Target& target, Precision precision, double error, double tolerance);

  void print_table() const;
  int64_t checks() const { return checks_; }
  int64_t failures() const { return failures_; }

 private:
  struct TableRow {
    std::string name;
    Precision precision = Precision::exact;
    double tolerance = 0;
    std::map<const Target*, double> errors;
  };

  std::vector<Target> targets_;
  SuiteOptions options_;
  std::vector<TableRow> table_;
  int64_t selected_ = 0;
  int64_t checks_ = 0;
  int64_t failures_ = 0;
};

// The families of cases.
void run_product_cases(Suite& suite);
void run_attention_cases(Suite& suite);
void run_decoding_cases(Suite& suite);
void run_row_cases(Suite& suite);
void run_encoder_cases(Suite& suite, int64_t width, int64_t frames, int64_t batches);
void run_decoder_cases(Suite& suite, int64_t width, std::initializer_list<int64_t> step_rows,
                       std::initializer_list<int64_t> prompt_rows);
void run_huge_cases(Suite& suite);
void run_logits_case(Suite& suite, int64_t width);

// Whole models, each compared with `exact` on the `baseline` device. `clips` is a folder, or empty for the tests' own.
void run_speech_cases(Suite& suite, DeviceQueue& baseline, const std::string& model, const std::string& clips);
void run_random_model_case(Suite& suite, DeviceQueue& baseline);

}  // namespace pinna::test
