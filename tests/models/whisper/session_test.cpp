// Searches with a small random model.
#include <doctest/doctest.h>

#include "backends/backends.h"
#include "models/whisper/session.h"

namespace pinna::whisper {
namespace {

TEST_CASE("a search stops once all its hypotheses fail the early-abort test, and not before") {
  const Backend cpu = all_backends().back();
  DeviceQueue queue(cpu.open(cpu.list_devices().front(), {.threads = 1}), 0);
  Checkpoint checkpoint = random_checkpoint({80, 64, 1, 1, 1, 2000}, 1);
  const Tokenizer tokenizer(checkpoint.tokens, checkpoint.dimensions.vocabulary);
  checkpoint.suppressed = {{tokenizer.special().end_of_text}};
  const ModelWeights weights = load_weights(checkpoint, Precision::exact, queue, {});
  Session session(queue, weights, checkpoint, tokenizer, 1, {});
  const auto window = session.encode(std::vector<float>(2 * audio_positions * checkpoint.dimensions.mels), {});

  for (const int width : {1, 3}) {
    CAPTURE(width);
    const auto search = [&](EarlyAbortTest early_abort) {
      const SearchOptions options{.prompt = {tokenizer.special().start_of_transcript},
                                  .width = width,
                                  .phase = phase_plain,
                                  .max_tokens = 10,
                                  .early_abort = std::move(early_abort)};
      return session.search(window, options, {}).hypotheses.front().tokens;
    };
    const TokenIds whole = search({});
    CHECK(whole.size() == 10);
    CHECK(search([](const Hypothesis& hypothesis) { return hypothesis.tokens.size() >= 4; }).size() == 4);
    CHECK(search([&](const Hypothesis& hypothesis) {
            return !std::ranges::equal(hypothesis.tokens, std::span(whole).first(hypothesis.tokens.size()));
          }) == whole);
  }
}

}  // namespace
}  // namespace pinna::whisper
