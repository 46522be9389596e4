// Compares whole models with `exact` on the CPU: the encoder's frames, teacher-forced logits, and transcripts.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "audio/audio_converter.h"
#include "audio/audio_source.h"
#include "audio/log_mel.h"
#include "backends/ops/model_probe.h"
#include "backends/ops/suite.h"
#include "backends/ops/tolerances.h"
#include "core/error.h"
#include "models/whisper/packed_checkpoint.h"
#include "support/test_data.h"

namespace pinna::test {
namespace {

constexpr int64_t window_frames = 2 * whisper::audio_positions;

// One 30 s window of input, and the baseline's results for it.
struct Clip {
  std::vector<float> mel;
  TokenIds prompt;  // The prompt is empty if the clip is noise, which has no transcript to compare.
  TokenIds forced;  // The input for teacher forcing: the prompt and the baseline's greedy transcript.
  TokenIds beam_transcript;
  std::vector<float> frames;
  std::vector<float> logits;
};

// A weighted mean over all clips.
class Mean {
 public:
  void add(double sum, double weight = 1) {
    sum_ += sum;
    weight_ += weight;
  }
  double value() const { return sum_ / weight_; }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

// Each error is paired with its column of the tolerance table. Several errors may share a column.
using Errors = std::vector<std::pair<std::string, double>>;

double relative_l2(const std::vector<float>& got, const std::vector<float>& want) {
  double error = 0;
  double size = 0;
  for (size_t index = 0; index < want.size(); ++index) {
    error += std::pow(got[index] - want[index], 2);
    size += std::pow(want[index], 2);
  }
  return std::sqrt(error / size);
}

// Returns the Kullback-Leibler divergence of softmax(got) from softmax(want).
double divergence(std::span<const float> got, std::span<const float> want) {
  const double got_max = std::ranges::max(got);
  const double want_max = std::ranges::max(want);
  double got_total = 0;
  double want_total = 0;
  double weighted_difference = 0;
  for (size_t id = 0; id < want.size(); ++id) {
    const double weight = std::exp(want[id] - want_max);
    got_total += std::exp(got[id] - got_max);
    want_total += weight;
    weighted_difference += weight * ((want[id] - want_max) - (got[id] - got_max));
  }
  return weighted_difference / want_total + std::log(got_total / want_total);
}

void add_divergences(Mean& mean, const std::vector<float>& got, const Clip& clip) {
  const size_t vocabulary = clip.logits.size() / clip.forced.size();
  for (size_t first = 0; first < got.size(); first += vocabulary) {
    mean.add(divergence(std::span(got).subspan(first, vocabulary), std::span(clip.logits).subspan(first, vocabulary)));
  }
}

// Returns the number of tokens that must be inserted, deleted or replaced to turn `got` into `want`.
double edit_distance(const TokenIds& got, const TokenIds& want) {
  std::vector<size_t> distances(want.size() + 1);
  std::iota(distances.begin(), distances.end(), 0);
  for (const int32_t token : got) {
    size_t diagonal = distances[0]++;
    for (size_t end = 1; end < distances.size(); ++end) {
      const size_t replaced = diagonal + (token == want[end - 1] ? 0 : 1);
      diagonal = distances[end];
      distances[end] = std::min({replaced, distances[end] + 1, distances[end - 1] + 1});
    }
  }
  return static_cast<double>(distances.back());
}

// Adds the token error rate. Outside `exact` a near tie may move a timestamp by a step, so only text tokens count.
void add_token_errors(Mean& rate, TokenIds got, TokenIds want, Precision precision,
                      const whisper::SpecialTokens& special) {
  const auto is_ignored = [&](int32_t id) { return precision != Precision::exact && !special.is_text(id); };
  std::erase_if(got, is_ignored);
  std::erase_if(want, is_ignored);
  rate.add(edit_distance(got, want), static_cast<double>(std::max<size_t>(want.size(), 1)));
}

double largest_difference(const std::vector<float>& got, const std::vector<float>& want) {
  double largest = 0;
  for (size_t index = 0; index < want.size(); ++index) {
    largest = std::max<double>(largest, std::abs(got[index] - want[index]));
  }
  return largest;
}

class Comparison {
 public:
  explicit Comparison(whisper::Checkpoint checkpoint)
      : checkpoint_(std::move(checkpoint)), tokenizer_(checkpoint_.tokens, checkpoint_.dimensions.vocabulary) {}

  // Without `speech`, the forced tokens are arbitrary and nothing is transcribed.
  void take_baseline(DeviceQueue& baseline, const std::vector<std::vector<float>>& mels, bool speech) {
    ModelProbe model(baseline, checkpoint_, tokenizer_, Precision::exact);
    for (const std::vector<float>& mel : mels) {
      Clip& clip = clips_.emplace_back(Clip{.mel = mel, .forced = TokenIds(16), .frames = model.encode(mel)});
      std::iota(clip.forced.begin(), clip.forced.end(), 1000);
      if (speech) {
        clip.forced = clip.prompt = prompt_for(model);
        std::ranges::copy(model.transcribe(clip.prompt, 1), std::back_inserter(clip.forced));
        clip.beam_transcript = model.transcribe(clip.prompt, default_beams);
      }
      clip.logits = model.logits(clip.forced, std::ssize(clip.forced));
    }
  }

  // Makes `run` test a packed copy of the model, against the original's baseline.
  void test_copy(whisper::Checkpoint copy) { checkpoint_ = std::move(copy); }

  // With `measured_input` unset, the table's rows for single kernel sets do not apply, and only its promises do.
  void run(Suite& suite, const ToleranceTable& table, bool measured_input) const {
    suite.on_each_target(table.title, [&](const Target& target, Precision precision) {
      const std::string kernel_set = measured_input ? target.kernel_set : other_kernel_sets;
      std::string failure;
      for (const auto& [column, error] : errors_on(*target.queue, precision)) {
        const double tolerance = table.tolerance(kernel_set, precision, column);
        suite.note_error(table, column, target, precision, std::isnan(error) ? INFINITY : error, tolerance);
        if (!(error <= tolerance)) failure += concat(failure.empty() ? "past the tolerance: " : ", ", column);
      }
      if (!failure.empty()) fail(ErrorCode::internal, failure);
    });
  }

 private:
  // Returns the prompt for transcription in the language that the model finds likeliest.
  TokenIds prompt_for(ModelProbe& model) const {
    const whisper::SpecialTokens& special = tokenizer_.special();
    if (!special.multilingual) return {special.start_of_transcript};
    const std::vector<float> logits = model.logits({special.start_of_transcript}, 1);
    const auto languages = logits.begin() + special.first_language;
    const auto language = std::max_element(languages, languages + special.languages) - logits.begin();
    return {special.start_of_transcript, static_cast<int32_t>(language), special.transcribe};
  }

  Errors errors_on(DeviceQueue& queue, Precision precision) const {
    Mean frames;
    Mean step_divergence;
    Mean prompt_divergence;
    Mean greedy_errors;
    Mean beam_errors;
    double largest_logit_error = 0;
    ModelProbe model(queue, checkpoint_, tokenizer_, precision);
    for (const Clip& clip : clips_) {
      frames.add(relative_l2(model.encode(clip.mel), clip.frames));
      const std::vector<float> logits = model.logits(clip.forced, 1);
      largest_logit_error = std::max(largest_logit_error, largest_difference(logits, clip.logits));
      add_divergences(step_divergence, logits, clip);
      add_divergences(prompt_divergence, model.logits(clip.forced, std::ssize(clip.forced)), clip);
      if (clip.prompt.empty()) continue;
      const TokenIds transcript(clip.forced.begin() + std::ssize(clip.prompt), clip.forced.end());
      add_token_errors(greedy_errors, model.transcribe(clip.prompt, 1), transcript, precision, tokenizer_.special());
      add_token_errors(beam_errors, model.transcribe(clip.prompt, default_beams), clip.beam_transcript, precision,
                       tokenizer_.special());
    }
    Errors errors{{"frames L2", frames.value()},
                  {"logits max", largest_logit_error},
                  {"KL", step_divergence.value()},
                  {"KL", prompt_divergence.value()}};
    if (!clips_.front().prompt.empty()) {
      errors.emplace_back("tokens", greedy_errors.value());
      errors.emplace_back("tokens", beam_errors.value());
    }
    return errors;
  }

  whisper::Checkpoint checkpoint_;
  whisper::Tokenizer tokenizer_;
  std::vector<Clip> clips_;
};

// Returns the log-mel frames of one window that holds the audio of the files, one after another.
std::vector<float> mel_of(const std::vector<std::string>& paths, int64_t mels) {
  constexpr int64_t block = 16384;
  std::vector<float> samples;
  for (const std::string& path : paths) {
    const std::unique_ptr<AudioSource> audio = open_audio_file(path);
    AudioConverter converter(audio->sample_rate(), audio->channels());
    std::vector<float> read(block * audio->channels());
    for (int64_t frames = 0; (frames = audio->read(read.data(), block)) != AudioSource::end;) {
      converter.push(std::span(read).first(frames * audio->channels()), samples);
    }
    converter.flush(samples);
  }
  std::vector<float> mel(window_frames * mels);
  LogMel(mels).compute(samples, 0, 0, mel);
  scale_log_mel(mel, log_mel_maximum(mel), mel);
  return mel;
}

whisper::Checkpoint open_whisper(const std::string& path) {
  std::optional<PackedModel> packed =
      is_folder(path) ? std::nullopt : open_packed_model(std::make_shared<const File>(path));
  return packed ? whisper::open_packed(std::move(*packed)) : whisper::open_checkpoint(path);
}

}  // namespace

void run_speech_cases(Suite& suite, DeviceQueue& baseline, const SpeechInputs& inputs) {
  const auto& [model, packed, clips] = inputs;
  if (!suite.selects("speech")) return;
  whisper::Checkpoint checkpoint = open_whisper(model.empty() ? tiny_model() : model);
  const int64_t mel_count = checkpoint.dimensions.mels;
  std::vector<std::vector<float>> mels;
  if (clips.empty()) {
    std::vector<std::string> sentences;
    for (const char* number : {"0870", "0880", "0890", "0920", "0930"}) sentences.push_back(book_sentence(number));
    mels.push_back(mel_of(sentences, mel_count));
  } else {
    for (const auto& file : std::filesystem::directory_iterator(clips))
      mels.push_back(mel_of({file.path().string()}, mel_count));
  }
  if (mels.empty()) fail(ErrorCode::invalid_argument, "there are no clips in ", clips);
  Comparison comparison(std::move(checkpoint));
  comparison.take_baseline(baseline, mels, true);
  if (!packed.empty()) comparison.test_copy(open_whisper(packed));
  comparison.run(suite, speech_tolerances(), model.empty() && packed.empty() && clips.empty());
}

void run_random_model_case(Suite& suite, DeviceQueue& baseline) {
  if (!suite.selects("wide model")) return;
  whisper::Dimensions dimensions = whisper::published_dimensions("large-v3");
  dimensions.encoder_layers = dimensions.decoder_layers = 2;
  std::vector<float> mel(window_frames * dimensions.mels);
  for (int32_t index = 0; index < std::ssize(mel); ++index) mel[index] = 2 * uniform_draw(1, 0, index) - 1;
  Comparison comparison(whisper::random_checkpoint(dimensions, 1));
  comparison.take_baseline(baseline, {mel}, false);
  comparison.run(suite, wide_model_tolerances(), true);
}

}  // namespace pinna::test
