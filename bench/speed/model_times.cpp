#include "model_times.h"

#include <future>
#include <numeric>

#include "core/error.h"
#include "scheduling/measured_rates.h"
#include "timing.h"

namespace pinna::bench {
namespace {

using namespace whisper;

constexpr int timed_steps = 256;
constexpr int middle_step_keys = timed_steps / 2 + 1;
constexpr int prompt_tokens = 224;
constexpr int tokens_a_window = 100;
constexpr int window_seconds = 30;

// The end token is suppressed, so that a search runs for as many steps as it is allowed.
Checkpoint endless_checkpoint(const std::string& shape) {
  Checkpoint checkpoint = random_checkpoint(published_dimensions(shape), 1);
  checkpoint.suppressed = {{SpecialTokens(checkpoint.dimensions.vocabulary).end_of_text}};
  return checkpoint;
}

}  // namespace

TimedModel::TimedModel(Device& device, const std::string& shape, Precision precision, int windows,
                       double budget_seconds)
    : windows_(windows),
      budget_seconds_(budget_seconds),
      checkpoint_(endless_checkpoint(shape)),
      tokenizer_(checkpoint_.tokens, checkpoint_.dimensions.vocabulary),
      mel_(2 * audio_positions * checkpoint_.dimensions.mels),
      device_(new WatchedDevice(device)),
      queue_(std::unique_ptr<Device>(device_), 0) {
  for (int32_t index = 0; index < std::ssize(mel_); ++index) mel_[index] = 2 * uniform_draw(0, 0, index) - 1;
  if (device.info().kind != DeviceKind::cpu) device_->calibrate(measure_rates(queue_, {}));
  load_seconds_ = seconds_of([&] {
    weights_ = load_weights(checkpoint_, precision, queue_, {});
    session_ = std::make_unique<Session>(queue_, weights_, checkpoint_, tokenizer_, windows, JobContext{});
  });
}

TokenIds TimedModel::prompt(int length) const {
  TokenIds tokens(length);
  std::iota(tokens.begin(), tokens.end(), 0);
  tokens.front() = tokenizer_.special().start_of_transcript;
  return tokens;
}

void TimedModel::search(const SharedWindow& window, int prompt_length, int tokens, int beams) {
  const SearchResult result = session_->search(
      window, {.prompt = prompt(prompt_length), .width = beams, .phase = phase_plain, .max_tokens = tokens}, {});
  const auto decoded = std::ssize(result.hypotheses.front().tokens);
  if (decoded != tokens) fail(ErrorCode::internal, "the search ended after ", decoded, " of ", tokens, " steps");
}

double TimedModel::seconds_on_threads(const std::function<void(int)>& job) const {
  return seconds_of([&] {
    std::vector<std::future<void>> jobs(windows_);
    for (int index = 0; index < windows_; ++index) jobs[index] = std::async(std::launch::async, job, index);
    for (std::future<void>& done : jobs) done.get();
  });
}

double TimedModel::encode_seconds(Upload upload) {
  encode();
  raise_clocks(*device_, [&] { encode(); });
  device_->skips_uploads = upload == Upload::left_out;  // The device already holds these same frames.
  const double seconds = median_seconds(budget_seconds_, [&] {
    std::vector<float> mel = mel_;
    return seconds_of([&] { session_->encode(std::move(mel), {}); });
  });
  device_->skips_uploads = false;
  return seconds;
}

double TimedModel::step_seconds(int beams) {
  const SharedWindow window = encode();
  search(window, 1, 2, beams);
  raise_clocks(*device_, [&] { search(window, 1, timed_steps, beams); });
  // A search begins with a pass over its prompt, whose time is subtracted from that of the steps.
  const double prefill =
      median_seconds(budget_seconds_ / 8, [&] { return seconds_of([&] { session_->probe(*window, {}); }); });
  const auto sample = [&] { return seconds_of([&] { search(window, 1, timed_steps, beams); }); };
  return (median_seconds(budget_seconds_, sample) - prefill) / timed_steps;
}

double TimedModel::prefill_seconds() {
  const SharedWindow window = encode();
  const TokenIds tokens = prompt(prompt_tokens);
  const auto sample = [&] { return seconds_of([&] { session_->probe(*window, {}, tokens); }); };
  sample();
  raise_clocks(*device_, sample);
  return median_seconds(budget_seconds_, sample);
}

double TimedModel::batch_step_seconds() {
  std::vector<SharedWindow> windows(windows_);
  for (SharedWindow& window : windows) window = encode();
  const auto sample = [&] { return seconds_on_threads([&](int index) { search(windows[index], 1, timed_steps); }); };
  sample();
  return median_seconds(budget_seconds_, sample) / timed_steps;
}

double TimedModel::batch_speed() {
  constexpr int windows_a_job = 3;
  const auto transcribe = [&](int /*job*/) {
    for (int window = 0; window < windows_a_job; ++window) search(encode(), 3, tokens_a_window);
  };
  const auto sample = [&] { return seconds_on_threads(transcribe); };
  sample();
  return windows_ * windows_a_job * window_seconds / median_seconds(budget_seconds_, sample);
}

Trace TimedModel::trace_encode() {
  return device_->trace([&] { encode(); }).at(0);
}

Trace TimedModel::trace_step(const SharedWindow& window, int beams) {
  return device_->trace([&] { search(window, middle_step_keys, 2, beams); }).at(1);
}

double TimedModel::encode_flops() { return cost_of_pass(trace_encode(), 0).flops; }

double TimedModel::step_bytes() { return cost_of_pass(trace_step(encode(), 1), middle_step_keys).bytes; }

void TimedModel::print_ops(const Throughput& peak) {
  const auto print = [&](const char* title, const Trace& trace, int64_t text_keys) {
    print_op_times(*device_, title, trace, {weights_.precision, peak, text_keys});
  };
  print("Encode", trace_encode(), 0);
  const SharedWindow window = encode();
  print("Step at position 128", trace_step(window, 1), middle_step_keys);
  print("Step of 5 beams", trace_step(window, default_beams), middle_step_keys);
  print("Prompt", device_->trace([&] { session_->probe(*window, {}, prompt(prompt_tokens)); }).at(0), prompt_tokens);
}

}  // namespace pinna::bench
