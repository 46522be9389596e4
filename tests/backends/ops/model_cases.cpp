// Whole models: the encoder's frames, teacher-forced logits and transcripts, against `exact` on the CPU.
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
#include "support/test_data.h"

namespace pinna::test {
namespace {

constexpr int64_t window_frames = 2 * whisper::audio_positions;

// A window of input, and what the baseline made of it.
struct Clip {
  std::vector<float> mel;
  TokenIds prompt;  // empty if there is no transcript to compare
  TokenIds forced;  // the prompt and the greedy transcript
  TokenIds beam_transcript;
  std::vector<float> frames;
  std::vector<float> logits;
};

// A mean over all clips, and what each precision promises of it.
struct Measure {
  const char* name;
  Tolerances tolerances;
  double sum = 0;
  double count = 0;

  void add(double value, double weight = 1) {
    sum += value;
    count += weight;
  }
};

double relative_l2(const std::vector<float>& got, const std::vector<float>& want) {
  double error = 0;
  double size = 0;
  for (size_t index = 0; index < want.size(); ++index) {
    error += std::pow(got[index] - want[index], 2);
    size += std::pow(want[index], 2);
  }
  return std::sqrt(error / size);
}

// The Kullback-Leibler divergence of softmax(got) from softmax(want).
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

void add_divergences(Measure& measure, const std::vector<float>& got, const Clip& clip) {
  const size_t vocabulary = clip.logits.size() / clip.forced.size();
  for (size_t first = 0; first < got.size(); first += vocabulary) {
    measure.add(
        divergence(std::span(got).subspan(first, vocabulary), std::span(clip.logits).subspan(first, vocabulary)));
  }
}

// In `exact` a token must be the same in the same place. Elsewhere a near tie may move a timestamp or a comma, so
// only the text tokens that one side lacks count.
void add_unlike_tokens(Measure& measure, TokenIds got, TokenIds want, Precision precision,
                       const whisper::SpecialTokens& special) {
  const auto count = static_cast<double>(std::max({got.size(), want.size(), size_t{1}}));
  if (precision == Precision::exact) return measure.add(got == want ? 0 : count, count);
  for (TokenIds* tokens : {&got, &want}) {
    std::erase_if(*tokens, [&](int32_t id) { return !special.is_text(id); });
    std::ranges::sort(*tokens);
  }
  TokenIds unlike;
  std::ranges::set_symmetric_difference(got, want, std::back_inserter(unlike));
  measure.add(static_cast<double>(unlike.size()) / 2, count);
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

  void run(Suite& suite, const std::string& name) const {
    suite.on_each_target(name, [&](const Target& target, Precision precision) {
      std::string failure;
      for (const Measure& measure : measure_on(*target.queue, precision)) {
        if (measure.count == 0) continue;
        const double error = measure.sum / measure.count;
        const double tolerance = measure.tolerances.at(static_cast<size_t>(precision));
        suite.note_error(concat(name, " ", measure.name), target, precision, std::isnan(error) ? INFINITY : error,
                         tolerance);
        if (!(error <= tolerance)) failure += concat(failure.empty() ? "past the tolerance: " : ", ", measure.name);
      }
      if (!failure.empty()) fail(ErrorCode::internal, failure);
    });
  }

 private:
  // With the language that the model finds likeliest.
  TokenIds prompt_for(ModelProbe& model) const {
    const whisper::SpecialTokens& special = tokenizer_.special();
    if (!special.multilingual) return {special.start_of_transcript};
    const std::vector<float> logits = model.logits({special.start_of_transcript}, 1);
    const auto languages = logits.begin() + special.first_language;
    const auto language = std::max_element(languages, languages + special.languages) - logits.begin();
    return {special.start_of_transcript, static_cast<int32_t>(language), special.transcribe};
  }

  std::vector<Measure> measure_on(DeviceQueue& queue, Precision precision) const {
    constexpr Tolerances promised_divergence{1e-8, 2e-4, 5e-3};
    constexpr Tolerances unlike_tokens{0, 0.05, 0.1};
    Measure frames{"frames L2", {1e-4, 3e-2, 2e-1}};
    Measure largest_logit_error{"logits max", {1e-3}};
    Measure steps{"step KL", promised_divergence};
    Measure prompt{"prompt KL", promised_divergence};
    Measure greedy{"greedy", unlike_tokens};
    Measure beams{"beams", unlike_tokens};
    ModelProbe model(queue, checkpoint_, tokenizer_, precision);
    for (const Clip& clip : clips_) {
      frames.add(relative_l2(model.encode(clip.mel), clip.frames));
      const std::vector<float> logits = model.logits(clip.forced, 1);
      add_divergences(steps, logits, clip);
      add_divergences(prompt, model.logits(clip.forced, std::ssize(clip.forced)), clip);
      for (size_t index = 0; precision == Precision::exact && index < logits.size(); ++index) {
        largest_logit_error.sum =
            std::max<double>(largest_logit_error.sum, std::abs(logits[index] - clip.logits[index]));
        largest_logit_error.count = 1;
      }
      if (clip.prompt.empty()) continue;
      const TokenIds transcript(clip.forced.begin() + std::ssize(clip.prompt), clip.forced.end());
      add_unlike_tokens(greedy, model.transcribe(clip.prompt, 1), transcript, precision, tokenizer_.special());
      add_unlike_tokens(beams, model.transcribe(clip.prompt, default_beams), clip.beam_transcript, precision,
                        tokenizer_.special());
    }
    return {frames, largest_logit_error, steps, prompt, greedy, beams};
  }

  whisper::Checkpoint checkpoint_;
  whisper::Tokenizer tokenizer_;
  std::vector<Clip> clips_;
};

// The files are played one after another into one window.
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

}  // namespace

void run_speech_cases(Suite& suite, DeviceQueue& baseline, const std::string& model, const std::string& clips) {
  if (!suite.selects("speech")) return;
  whisper::Checkpoint checkpoint = whisper::open_checkpoint(model);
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
  Comparison comparison(std::move(checkpoint));
  comparison.take_baseline(baseline, mels, true);
  comparison.run(suite, "speech");
}

void run_random_model_case(Suite& suite, DeviceQueue& baseline) {
  if (!suite.selects("wide model")) return;
  whisper::Dimensions dimensions = whisper::published_dimensions("large-v3");
  dimensions.encoder_layers = dimensions.decoder_layers = 2;
  std::vector<float> mel(window_frames * dimensions.mels);
  for (int32_t index = 0; index < std::ssize(mel); ++index) mel[index] = 2 * uniform_draw(1, 0, index) - 1;
  Comparison comparison(whisper::random_checkpoint(dimensions, 1));
  comparison.take_baseline(baseline, {mel}, false);
  comparison.run(suite, "wide");
}

}  // namespace pinna::test
