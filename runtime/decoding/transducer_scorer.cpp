#include "decoding/transducer_scorer.h"

#include <algorithm>
#include <numeric>

#include "core/integers.h"

namespace pinna {
namespace {

constexpr int64_t frame_bucket = 8;
// A pass gives the log-probabilities of this many ids, of which the first is the blank.
constexpr int64_t ids_a_pass = 16;

}  // namespace

TransducerScorer::TransducerScorer(DeviceQueue& queue, const TransducerWeights& weights, int64_t max_frames)
    : queue_(queue),
      weights_(weights),
      frames_(queue.device().tensor(DType::f32, round_up(max_frames, frame_bucket),
                                    weights.prediction.weights->shape.rows)),
      token_(queue.device().tensor(DType::i32, 1, 2)),
      state_(queue.device().tensor(DType::f32, 1, weights.state_width())),
      ids_(queue.device().tensor(DType::i32, frames_.rows, ids_a_pass)),
      logprobs_(queue.device().tensor(DType::f32, frames_.rows, ids_a_pass + std::ssize(weights.durations))),
      programs_(queue, arena_, weights.precision) {}

void TransducerScorer::set_frames(std::vector<float> frames, const JobContext& job_context) {
  frame_count_ = std::ssize(frames) / frames_.cols;
  const Tensor padded = frames_.row_range(0, round_up(frame_count_, frame_bucket));
  frames.resize(padded.rows * padded.cols);
  DeviceLock(queue_, job_context).device().upload(frames.data(), padded);
}

void TransducerScorer::record(Program& program, int64_t rows) const {
  weights_.record_prediction(program, token_.column_range(0, 1), token_.column_range(1, 1), state_);
  const Tensor logits = weights_.record_joint(program, frames_.row_range(0, rows), state_);
  const Tensor out = logprobs_.row_range(0, rows);
  const int64_t tokens = weights_.embedding.rows;
  program.add(GatherLogprobs{logits.column_range(0, tokens), ids_.row_range(0, rows), out.column_range(0, ids_a_pass)});
  const int64_t count = std::ssize(weights_.durations);
  if (count == 0) return;
  const Tensor durations = program.scratch(DType::f32, rows, count);
  program.add(Copy{logits.column_range(tokens, count), durations});
  program.add(Softmax{.x = durations, .log = true, .out = durations});
  program.add(Copy{durations, out.column_range(ids_a_pass, count)});
}

TransducerScorer::Step TransducerScorer::run(const Prefix& prefix, const TokenIds& ids, const JobContext& job_context) {
  const int64_t rows = round_up(frame_count_, frame_bucket);
  CompiledProgram& compiled = programs_.get(rows, job_context, [&](Program& program) { record(program, rows); });
  TokenIds table(rows * ids_a_pass, weights_.blank);
  for (int64_t row = 0; row < rows; ++row) std::ranges::copy(ids, &table[row * ids_a_pass + 1]);
  const std::array<int32_t, 2> token = {prefix.token, 1};
  Step step{std::vector<float>(state_.cols), std::vector<float>(rows * logprobs_.cols)};

  DeviceLock device_lock(queue_, job_context);
  Device& device = device_lock.device();
  device.upload(token.data(), token_);
  device.upload(prefix.state.data(), state_);
  device.upload(table.data(), ids_.row_range(0, rows));
  device_lock.run(compiled);
  device.download(state_, step.state.data());
  device.download(logprobs_.row_range(0, rows), step.logprobs.data());
  return step;
}

// Adds the probability of choosing the id in `column` at a frame to each frame that the choice can lead to.
void TransducerScorer::spread(const Step& step, int64_t frame, int64_t column, double probability,
                              std::vector<double>& to) const {
  const float* logprobs = &step.logprobs[frame * logprobs_.cols];
  const auto add = [&](int64_t duration, double logprob) {
    const int64_t advance = column == 0 ? std::max<int64_t>(duration, 1) : duration;
    to[std::min(frame + advance, frame_count_)] += probability * std::exp(logprobs[column] + logprob);
  };
  if (weights_.durations.empty()) add(0, 0);
  for (size_t index = 0; index < weights_.durations.size(); ++index) {
    add(weights_.durations[index], logprobs[ids_a_pass + index]);
  }
}

// The spellings all start with the prefix.
double TransducerScorer::sum_over(std::span<const TokenIds> sorted, const Prefix& prefix, double hopeless,
                                  const JobContext& job_context) {
  if (std::reduce(prefix.arrivals.begin(), prefix.arrivals.end()) < hopeless) return 0;
  const bool ends_here = sorted.front().size() == prefix.length;
  TokenIds next_tokens;
  std::vector<std::span<const TokenIds>> branches;
  std::span<const TokenIds> rest = sorted.subspan(ends_here ? 1 : 0);
  while (!rest.empty() && std::ssize(next_tokens) < ids_a_pass - 1) {
    const int32_t token = next_tokens.emplace_back(rest.front()[prefix.length]);
    const auto goes_on_so = [&](const TokenIds& spelling) { return spelling[prefix.length] == token; };
    branches.push_back(rest.first(std::ranges::find_if_not(rest, goes_on_so) - rest.begin()));
    rest = rest.subspan(branches.back().size());
  }

  const Step step = run(prefix, next_tokens, job_context);
  std::vector<double> forward = prefix.arrivals;
  for (int64_t frame = 0; frame < frame_count_; ++frame) spread(step, frame, 0, forward[frame], forward);
  double total = ends_here ? forward.back() : 0;
  for (size_t index = 0; index < branches.size(); ++index) {
    Prefix longer{prefix.length + 1, step.state, next_tokens[index], std::vector<double>(forward.size())};
    for (int64_t frame = 0; frame < frame_count_; ++frame)
      spread(step, frame, index + 1, forward[frame], longer.arrivals);
    total += sum_over(branches[index], longer, hopeless, job_context);
  }
  return rest.empty() ? total : total + sum_over(rest, prefix, hopeless, job_context);
}

float TransducerScorer::score(std::vector<TokenIds> spellings, float hopeless, const JobContext& job_context) {
  if (spellings.empty() || frame_count_ == 0) return -INFINITY;
  std::ranges::sort(spellings);
  spellings.erase(std::unique(spellings.begin(), spellings.end()), spellings.end());
  Prefix start{0, std::vector<float>(state_.cols), weights_.blank, std::vector<double>(frame_count_ + 1)};
  start.arrivals.front() = 1;
  return static_cast<float>(std::log(sum_over(spellings, start, std::exp(double{hopeless}), job_context)));
}

}  // namespace pinna
