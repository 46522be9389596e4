// The passes that batch clips and streams, the features, and the forward algorithm.
#include "decoding/transducer_scorer.h"
#include "models/parakeet/session.h"
#include "models/parakeet/tiny_models.h"

namespace pinna::test {
namespace {

using namespace parakeet;

std::vector<float> features_of(const Config& config, const std::string& clip) {
  const std::vector<float> samples = card_samples(clip);
  std::vector<float> features(samples.size() / frame_samples * config.mels);
  Features(config.mels, static_cast<float>(config.preemphasis)).compute(samples, 0, 0, features);
  if (!config.is_cache_aware()) normalise_bands(features, config.mels);
  return features;
}

std::unique_ptr<Device> open_device() {
  const auto& [backend, device] = device_under_test();
  return backend.open(device, {.kernel_set = device.kernel_sets.front()});
}

struct Loaded {
  explicit Loaded(const std::string& name)
      : weights(load_weights(open_hugging_face_folder(tiny_parakeet(name)), Precision::exact, queue, {})) {}

  std::shared_ptr<Clip> clip(const std::string& name) const {
    return std::make_shared<Clip>(Clip{.features = features_of(weights.config, name),
                                       .prompt = weights.config.default_prompt,
                                       .decodes = weights.config.is_transducer(),
                                       .keeps_head_output = true});
  }

  DeviceQueue queue{open_device(), 0};
  const ModelWeights weights;
};

std::vector<float> numbers_of(std::span<const Emission> emissions) {
  std::vector<float> numbers;
  for (const Emission& emission : emissions) {
    numbers.insert(numbers.end(), {static_cast<float>(emission.token), static_cast<float>(emission.frame),
                                   static_cast<float>(emission.duration), emission.logprob});
  }
  return numbers;
}

TEST_CASE("the features are those of transformers") {
  for (const std::string name : {"tdt", "nemotron"}) {
    const Config config = open_hugging_face_folder(tiny_parakeet(name)).config;
    CHECK(relative_l2(features_of(config, "004"), Expected(name)["004"].at("features")) < 1e-5);
  }
}

TEST_CASE("a clip gives the same bits alone and in a batch") {
  for (const std::string name : {"tdt", "ctc", "nemotron"}) {
    Loaded model(name);
    ClipPass pass(model.queue, model.weights, std::ssize(card_clips), max_window_frames, {});
    ClipPass::Batch batch;
    for (const char* clip : card_clips) batch.push_back(model.clip(clip));
    pass.run_batch(batch, {});
    for (size_t index = 0; index < batch.size(); ++index) {
      INFO(name, " ", card_clips[index]);
      const auto alone = model.clip(card_clips[index]);
      pass.run(alone, {});
      CHECK(alone->head_output == batch[index]->head_output);
      CHECK(numbers_of(alone->emissions) == numbers_of(batch[index]->emissions));
    }
  }
}

TEST_CASE("a pass for long clips, which projects the positions itself, gives the same frames") {
  Loaded model("tdt");
  const auto usual = model.clip("005");
  const auto in_long_pass = model.clip("005");
  ClipPass(model.queue, model.weights, 1, max_window_frames, {}).run(usual, {});
  ClipPass(model.queue, model.weights, 1, max_window_frames + 50, {}).run(in_long_pass, {});
  CHECK(usual->head_output == in_long_pass->head_output);
}

TEST_CASE("streams of different ages give the same bits alone and in one pass") {
  Loaded model("nemotron");
  const Config& config = model.weights.config;
  StreamPass pass(model.queue, model.weights);
  const std::vector<float> features = features_of(config, "005");
  constexpr int64_t chunk = 2;
  constexpr int chunks = 20;
  const auto next_chunk = [&](const std::shared_ptr<StreamState>& stream) {
    const int64_t from = std::max<int64_t>(stream->position - subsampling_overlap, 0) * config.subsampling;
    const int64_t to = config.feature_frames(stream->position + chunk);
    return std::make_shared<StreamChunk>(
        StreamChunk{stream, {features.begin() + from * config.mels, features.begin() + to * config.mels}});
  };
  std::vector<std::vector<float>> alone;
  for (const auto stream = pass.new_stream(chunk, {}); std::ssize(alone) < chunks;) {
    const auto next = next_chunk(stream);
    pass.run(next, {});
    alone.push_back(numbers_of(next->emissions));
  }
  REQUIRE(std::ranges::count(alone, std::vector<float>()) < chunks - 2);

  std::vector<std::shared_ptr<StreamState>> streams;
  for (int round = 0; round < chunks; ++round) {
    if (round % 5 == 0) streams.insert(streams.begin(), pass.new_stream(chunk, {}));
    StreamPass::Batch batch;
    std::ranges::transform(streams, std::back_inserter(batch), next_chunk);
    pass.run_batch(batch, {});
    for (const auto& done : batch) CHECK(numbers_of(done->emissions) == alone[done->stream->position / chunk - 1]);
  }
}

TEST_CASE("the forward algorithm sums over all alignments, and over several spellings") {
  for (const std::string name : {"tdt", "nemotron"}) {
    Loaded model(name);
    const Expected expected(name);
    ClipPass pass(model.queue, model.weights, 1, max_window_frames, {});
    TransducerScorer scorer(model.queue, model.weights.transducer, max_window_frames);
    for (const std::string clip_name : card_clips) {
      INFO(name, " ", clip_name);
      const auto clip = model.clip(clip_name);
      pass.run(clip, {});
      scorer.set_frames(clip->head_output, {});
      TokenIds tokens;
      for (const Emission& emission : clip->emissions) tokens.push_back(emission.token);
      const float logprob = scorer.score({tokens}, -INFINITY, {});
      CHECK(std::abs(logprob - expected[clip_name].at("logprob").number()) < 1e-3);

      // These branch more ways than one pass has room for.
      std::vector<TokenIds> spellings;
      double total = 0;
      for (tokens = {tokens.front(), 0}; tokens.back() < 20; ++tokens.back()) {
        spellings.push_back(tokens);
        total += std::exp(double{scorer.score({tokens}, -INFINITY, {})});
      }
      CHECK(std::abs(scorer.score(spellings, -INFINITY, {}) - std::log(total)) < 1e-3);
    }
  }
}

}  // namespace
}  // namespace pinna::test
