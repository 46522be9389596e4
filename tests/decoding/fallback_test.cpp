// Temperature fallback and its guards, with a decoder that answers from a script.
#include "decoding/fallback.h"

#include <doctest/doctest.h>

#include "support/word_codec.h"

namespace pinna::test {
namespace {

const std::string sentence = " the quick brown fox jumps over the lazy dog and runs far away";
const std::string loop = " well" + repeated(" on and", 30);

struct Answer {
  std::string text;
  float mean_logprob = -0.2F;
  float no_speech_probability = 0;
  bool ended = true;
};

// Gives one answer to each attempt, and the last to all further ones.
struct ScriptedDecoder {
  std::vector<Answer> answers;
  TextCodec codec = word_codec();
  std::vector<Attempt> attempts;

  SearchFunction search() {
    return [this](const Attempt& attempt) {
      const Answer& answer = answers[std::min(attempts.size(), answers.size() - 1)];
      attempts.push_back(attempt);
      Hypothesis hypothesis{.tokens = codec.encode(answer.text), .ended = answer.ended};
      hypothesis.logprobs.assign(hypothesis.tokens.size(), answer.mean_logprob);
      hypothesis.logprob = answer.mean_logprob * static_cast<float>(hypothesis.tokens.size() + 1);
      return SearchResult{{hypothesis}, answer.no_speech_probability};
    };
  }
  FallbackResult guarded(const FallbackOptions& options = {}, const TextContext& context = {},
                         int64_t speech_ms = 5000) {
    attempts.clear();
    return decode_guarded(search(), context, speech_ms, codec, options);
  }
  FallbackResult reference(const FallbackOptions& options = {}) {
    attempts.clear();
    return decode_as_reference(search(), {}, codec, options);
  }
  std::string text(const FallbackResult& result) const { return codec.decode(result.hypothesis.tokens); }
};

TEST_CASE("unlikely text is decoded again at the next temperature, until it is likely") {
  ScriptedDecoder decoder{{{" first", -1.5F}, {" second", -1.2F}, {" third", -0.9F}}};
  for (const FallbackResult& result : {decoder.reference(), decoder.guarded()}) {
    CHECK(decoder.text(result) == " third");
    CHECK(result.temperature == doctest::Approx(0.4));
    CHECK(!result.failed);
  }
  CHECK(decoder.text(decoder.guarded({.logprob_threshold = -1.3F})) == " second");
  CHECK(decoder.text(decoder.guarded({.temperature_step = 0})) == " first");
  CHECK(decoder.attempts.size() == 1);
}

TEST_CASE("if every attempt fails, the reference keeps the last and the guards keep the likeliest") {
  ScriptedDecoder decoder{{{" first", -1.5F}, {" best", -1.1F}, {" last", -3}}};
  CHECK(decoder.text(decoder.reference()) == " last");
  const FallbackResult result = decoder.guarded();
  CHECK(decoder.text(result) == " best");
  CHECK(result.failed);
  REQUIRE(decoder.attempts.size() == 6);
  CHECK(decoder.attempts.back().temperature == doctest::Approx(1));
}

TEST_CASE("a window is silent only if its no-speech probability is high and its text is unlikely") {
  ScriptedDecoder doubtful{{{" you", -1.5F, 0.7F}}};
  CHECK(doubtful.guarded().silent);
  CHECK(doubtful.attempts.size() == 1);
  CHECK(doubtful.reference().silent);
  CHECK(!doubtful.guarded({.no_speech_threshold = 0.8F}).silent);
  CHECK(!ScriptedDecoder{{{" yes", -0.5F, 0.9F}}}.guarded().silent);
}

TEST_CASE("repeats that fit the speech are believed, though the reference decodes them again") {
  ScriptedDecoder decoder{{{loop}, {sentence}}};
  CHECK(decoder.text(decoder.guarded({}, {}, 25000)) == loop);
  CHECK(decoder.text(decoder.guarded({}, {}, 2000)) == sentence);
  CHECK(decoder.text(decoder.reference()) == sentence);
  CHECK(decoder.text(decoder.reference({.compression_limit = 100})) == loop);
}

TEST_CASE("a loop that no temperature mends is cut to its first round") {
  ScriptedDecoder decoder{{{.text = loop, .ended = false}}};
  const FallbackResult result = decoder.guarded({}, {}, 25000);
  CHECK(decoder.text(result) == " well on and");
  CHECK(result.failed);
}

TEST_CASE("text that repeats the history is decoded again without it, and then stands") {
  ScriptedDecoder decoder{{{sentence}}};
  const TextContext context{decoder.codec.encode(" glossary"), decoder.codec.encode(sentence)};
  const FallbackResult result = decoder.guarded({}, context);
  CHECK(decoder.text(result) == sentence);
  REQUIRE(decoder.attempts.size() == 2);
  CHECK(decoder.attempts[0].early_abort(result.hypothesis));
  CHECK(decoder.attempts[1].temperature == 0);
  CHECK(decoder.attempts[1].context.history.empty());
  CHECK(decoder.attempts[1].context.prompt == context.prompt);
}

TEST_CASE("a prompt may be quoted, and is dropped only if the text loops with it") {
  ScriptedDecoder quoting{{{sentence}}};
  quoting.guarded({}, {.prompt = quoting.codec.encode(sentence)});
  CHECK(quoting.attempts.size() == 1);

  ScriptedDecoder looping{{{loop}, {loop}, {sentence}}};
  const FallbackResult result =
      looping.guarded({}, {looping.codec.encode(" glossary"), looping.codec.encode(" before")});
  CHECK(looping.text(result) == sentence);
  CHECK(result.temperature == 0);
  CHECK(looping.attempts.at(2).context.empty());
}

}  // namespace
}  // namespace pinna::test
