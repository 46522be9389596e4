// Runs cases on every device and kernel set, reports each failure in one line, and records the largest errors.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "backends/ops/case.h"
#include "backends/ops/tolerances.h"
#include "scheduling/device_queue.h"

namespace pinna::test {

inline constexpr std::initializer_list<Precision> all_precisions = {Precision::exact, Precision::balanced,
                                                                    Precision::fast};

// A device that was opened with one of its kernel sets.
struct Target {
  std::string name;
  std::string kernel_set;  // The name under which the tolerance tables list the kernel set.
  std::unique_ptr<DeviceQueue> queue;

  Device& device() const { return queue->device(); }
};

struct SuiteOptions {
  std::set<Precision> precisions = all_precisions;
  std::string only;  // Only the cases whose names contain this text run.
  int64_t shard = 0;
  int64_t shards = 1;
  uint64_t seed = 0;
  bool verbose = false;
};

class Suite {
 public:
  Suite(std::vector<Target> targets, SuiteOptions options)
      : targets_(std::move(targets)), options_(std::move(options)) {}

  // Builds a case, seeded by its name, and runs it on every target in every precision. If `activations` is given, the
  // case runs only where that is the device's activation type.
  void run(const std::string& name, const std::function<void(Case&)>& build, std::optional<DType> activations = {});

  // ---- These members serve checks that are not a Case, such as those of whole models.
  using Check = std::function<void(const Target&, Precision)>;
  // Returns whether the options ask for the check of this name. Each call moves on to the next shard.
  bool selects(const std::string& name);
  // Calls `check` for every target and precision. An exception counts as a failure, and the other calls still happen.
  void on_each_target(const std::string& name, const Check& check);
  void note_error(const ToleranceTable& table, const std::string& column, const Target& target, Precision precision,
                  double error, double tolerance);

  // Prints the largest error beside its tolerance, with a line for each target and precision.
  void print_errors() const;
  int64_t checks() const { return checks_; }
  int64_t failures() const { return failures_; }

 private:
  using Cell = std::tuple<const ToleranceTable*, std::string, const Target*, Precision>;
  struct Measurement {
    double largest_error = 0;
    double tolerance = 0;
  };

  void print_errors(const ToleranceTable& table) const;

  std::vector<Target> targets_;
  SuiteOptions options_;
  std::vector<const ToleranceTable*> tables_;  // The tables in which errors were noted, in the order of first use.
  std::map<Cell, Measurement> measurements_;
  int64_t selected_ = 0;
  int64_t checks_ = 0;
  int64_t failures_ = 0;
};

// Each of these runs one family of cases.
void run_matmul_cases(Suite& suite);
void run_attention_cases(Suite& suite);
void run_decoding_cases(Suite& suite);
void run_transducer_cases(Suite& suite);
void run_row_cases(Suite& suite);
// The names of these families' cases all start with "general".
void run_elementwise_cases(Suite& suite);
void run_convolution_cases(Suite& suite);
void run_masked_attention_cases(Suite& suite);
void run_large_attention_cases(Suite& suite);
void run_statistics_cases(Suite& suite);
void run_encoder_cases(Suite& suite, int64_t width, int64_t frames, int64_t batches);
void run_decoder_cases(Suite& suite, int64_t width, std::initializer_list<int64_t> step_rows,
                       std::initializer_list<int64_t> prompt_rows);
void run_huge_cases(Suite& suite);
void run_block_boundary_cases(Suite& suite, int64_t width, int64_t rows);
void run_logits_case(Suite& suite, int64_t width);

struct SpeechInputs {
  std::string model;   // If this path is empty, whisper-tiny is used.
  std::string packed;  // If this is not empty, it is a packed copy of the model, which is tested in its place.
  std::string clips;   // This is a folder of audio files. Without one, five sentences of the test data are used.
};

// These compare whole models with `exact` on the `baseline` device.
void run_speech_cases(Suite& suite, DeviceQueue& baseline, const SpeechInputs& inputs);
void run_random_model_case(Suite& suite, DeviceQueue& baseline);

}  // namespace pinna::test
