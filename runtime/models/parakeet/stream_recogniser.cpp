// Cuts a stream's audio into the chunks that a cache-aware model takes. Its tokens are those of the whole recording
// with the same attention context, since the subsampling's overlap is computed again and everything else is cached.
#include "core/error.h"
#include "decoding/ctc_search.h"
#include "models/parakeet/recogniser.h"
#include "models/parakeet/task.h"
#include "models/weight_loading.h"

namespace pinna::parakeet {
namespace {

constexpr int64_t default_chunk_ms = 560;

// Returns the longest of the model's chunk sizes that is no longer than was asked for, or else its shortest.
int64_t choose_chunk(const Config& config, int64_t chunk_ms, Listener& listener) {
  const int64_t wanted_ms = chunk_ms > 0 ? chunk_ms : default_chunk_ms;
  std::vector<int64_t> sizes = config.chunk_sizes;
  std::ranges::sort(sizes);
  int64_t chosen = sizes.front();
  std::vector<std::string> lengths;
  for (const int64_t size : sizes) {
    if (size * config.step_ms() <= wanted_ms) chosen = size;
    lengths.push_back(concat(size * config.step_ms()));
  }
  if (chunk_ms > 0 && chosen * config.step_ms() != chunk_ms) {
    listener.on_warning(concat("the model has chunks of ", join(lengths, ", "), " ms, so the stream takes ",
                               chosen * config.step_ms(), " in place of ", chunk_ms));
  }
  return chosen;
}

class CachedStream final : public StreamRecogniser {
 public:
  CachedStream(Session& session, const DecodingTask& task, int64_t chunk, const JobContext& job_context)
      : session_(session),
        config_(session.config()),
        job_context_(job_context),
        state_(session.stream_pass().new_stream(chunk, job_context)),
        language_(task.language) {
    state_->prompt = task.prompt;
    state_->automaton = task.automaton;
  }

  std::vector<Token> push(std::span<const float> samples) override {
    samples_.insert(samples_.end(), samples.begin(), samples.end());
    std::vector<Token> labels;
    while ((chunk_end() - 1) * frame_samples + session_.features().reach() <= end_sample()) {
      decode_chunk(chunk_end(), labels);
    }
    const int64_t needed = chunk_start() * frame_samples - session_.features().reach();
    const int64_t spent = std::max<int64_t>(needed - first_sample_, 0);
    samples_.erase(samples_.begin(), samples_.begin() + spent);
    first_sample_ += spent;
    return spell_labels(std::move(labels), session_.vocabulary(), owes_space_);
  }

  std::vector<Token> finish() override {
    if (end_sample() == 0) return {};
    const int64_t frames = end_sample() / frame_samples;
    std::vector<Token> labels;
    while (state_->position < config_.subsampled(frames)) decode_chunk(std::min(chunk_end(), frames), labels);
    std::vector<Token> tokens = spell_labels(std::move(labels), session_.vocabulary(), owes_space_);
    session_.stream_pass().restart(*state_, job_context_);
    samples_.clear();
    first_sample_ = 0;
    owes_space_ = true;
    return tokens;
  }

  int64_t decoded_ms() const override { return state_->position * config_.step_ms(); }
  const std::string& language() const override { return language_; }

 private:
  int64_t end_sample() const { return first_sample_ + std::ssize(samples_); }
  // These two count feature frames.
  int64_t chunk_start() const {
    return std::max<int64_t>(state_->position - subsampling_overlap, 0) * config_.subsampling;
  }
  int64_t chunk_end() const { return config_.feature_frames(state_->position + state_->chunk); }

  void decode_chunk(int64_t end, std::vector<Token>& labels) {
    const auto chunk =
        std::make_shared<StreamChunk>(StreamChunk{state_, std::vector<float>((end - chunk_start()) * config_.mels)});
    session_.features().compute(samples_, first_sample_, chunk_start(), chunk->features);
    const int64_t from_ms = decoded_ms();
    session_.stream_pass().run(chunk, job_context_);
    if (state_->decoding.met_nan()) fail_on_nan_output();
    std::ranges::move(labels_of(session_, chunk->emissions, from_ms, language_), std::back_inserter(labels));
  }

  Session& session_;
  const Config& config_;
  const JobContext job_context_;
  const std::shared_ptr<StreamState> state_;
  std::string language_;
  std::vector<float> samples_;
  int64_t first_sample_ = 0;
  bool owes_space_ = true;
};

}  // namespace

std::unique_ptr<StreamRecogniser> make_stream_recogniser(Session& session, const TranscribeOptions& options,
                                                         int64_t chunk_ms, Listener& listener,
                                                         const JobContext& job_context) {
  return std::make_unique<CachedStream>(session, DecodingTask(session, options),
                                        choose_chunk(session.config(), chunk_ms, listener), job_context);
}

}  // namespace pinna::parakeet
