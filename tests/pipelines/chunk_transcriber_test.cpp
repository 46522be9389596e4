// The rule that all speech is accounted for, with the guards and the seeking around it.
#include "pipelines/chunk_transcriber.h"

#include <doctest/doctest.h>

#include "decoding/ctc_search.h"
#include "models/one_pass_recogniser.h"
#include "pipelines/coverage.h"
#include "pipelines/event_log.h"
#include "pipelines/scripted_model.h"

namespace pinna::test {
namespace {

using Timestamps = ScriptedModel::Timestamps;

// Each of these is about as long as 3 s of speech.
const std::string first = " The first speaker opens the meeting with a joke.";
const std::string second = " A second voice answers from the back of the room.";
const std::string third = " Then somebody reads out the minutes of last week.";

std::vector<Spoken> three_sentences() { return {{{50, 350}, first}, {{410, 710}, second}, {{770, 1070}, third}}; }

ChunkText transcribe(const ScriptedModel& model, const AudioChunk& chunk, const TranscribeOptions& options = {}) {
  const JobContext job_context;
  const DecodeRequest request{.context = {prompt_tokens(model, options)}, .timestamp_tokens = options.timestamp_tokens};
  return ChunkTranscriber(model, options, job_context).transcribe(chunk, request, {model.languages(), options});
}

std::string text_of(const ChunkText& text) {
  std::string joined;
  for (const Segment& segment : text.segments) joined += segment.text;
  return joined;
}

std::vector<FrameRange> times_of(const ChunkText& text) {
  std::vector<FrameRange> times(text.segments.size());
  std::ranges::transform(text.segments, times.begin(), frames_of<Segment>);
  return times;
}

TEST_CASE("text that covers its speech takes one pass, and no alignment") {
  const ScriptedModel model(three_sentences());
  const ChunkText text = transcribe(model, model.audio(1200));
  CHECK(text_of(text) == concat(first, second, third));
  CHECK(text.end == 1200);
  CHECK(text.untranscribed.empty());
  CHECK(model.encodes == 1);
  CHECK(model.alignments == 0);
}

TEST_CASE("skipped speech is decoded again by itself, wherever it is and however the timestamps hide it") {
  for (const Timestamps timestamps : {Timestamps::exact, Timestamps::one_segment}) {
    for (size_t skipped = 0; skipped < 3; ++skipped) {
      CAPTURE(skipped);
      std::vector<Spoken> script = three_sentences();
      script[skipped].skipped = true;
      ScriptedModel model(script);
      model.timestamps = timestamps;
      const ChunkText text = transcribe(model, model.audio(1200), {.prompt = "Glossary"});
      CHECK(text_of(text) == concat(first, second, third));
      CHECK(text.untranscribed.empty());
      REQUIRE(model.calls.size() == 3);
      CHECK(model.calls[1].request.context.prompt == model.calls[0].request.context.prompt);
      std::string before;
      for (const Spoken& spoken : std::span(script).first(skipped)) before += spoken.text;
      CHECK(model.calls[1].request.context.history == model.tokenise(before));
      CHECK(model.calls[2].request.context.empty());
      CHECK(model.calls[2].frames.intersection(script[skipped].frames) == script[skipped].frames);
    }
  }
}

TEST_CASE("an unlikely word is kept for a moment of confident speech, but not for seconds of it") {
  const auto text_for = [](int64_t frames) {
    const ScriptedModel model(
        {{.frames = {50, 50 + frames}, .text = " Music", .no_speech_probability = 0.5F, .mean_logprob = -1.5F}});
    return transcribe(model, model.audio(400));
  };
  CHECK(text_of(text_for(50)) == " Music");
  const ChunkText music = text_for(180);
  CHECK(music.segments.empty());
  CHECK(music.untranscribed == std::vector<FrameRange>{{50, 230}});
}

TEST_CASE("a model that writes one repeat in each pass is asked until it has written them all") {
  std::vector<Spoken> script;
  std::string all;
  for (int64_t start = 50; start < 2800; start += 360) {
    script.push_back({{start, start + 300}, first});
    all += first;
  }
  ScriptedModel model(script);
  model.written_utterances = 1;
  CHECK(text_of(transcribe(model, model.audio(3000))) == all);
}

TEST_CASE("a brief answer is found inside a segment that has enough words without it") {
  ScriptedModel model({{{50, 350}, first}, {{410, 440}, " No.", "en", true, true}, {{500, 800}, third}});
  model.timestamps = Timestamps::one_segment;
  CHECK(text_of(transcribe(model, model.audio(900))) == first + " No." + third);
}

TEST_CASE("a sentence that is really repeated is kept each time") {
  ScriptedModel model({{{50, 350}, first}, {{410, 710}, first, "en", true, true}, {{770, 1070}, first}});
  CHECK(text_of(transcribe(model, model.audio(1200))) == first + first + first);
}

TEST_CASE("recovered words are dropped if a neighbour has them and the audio has time for only one copy") {
  const AudioChunk chunk = ScriptedModel({{{0, 40}, ""}, {{100, 300}, ""}}).audio(400);
  const auto recovered_after_check = [&](int64_t neighbour_end_ms) {
    const Segment neighbour{.words = {{" However,", 1000, neighbour_end_ms}, {" he", neighbour_end_ms, 3000}}};
    std::vector<Segment> recovered = {{.words = {{" however.", 0, 400}}}};
    drop_doubled_words(recovered, {&neighbour, 1}, {0, 40}, chunk);
    return recovered.size();
  };
  CHECK(recovered_after_check(1040) == 0);
  CHECK(recovered_after_check(1500) == 1);
}

TEST_CASE("speech that gives no text even by itself is returned with its times") {
  std::vector<Spoken> script = three_sentences();
  script[1].text = "";
  const ScriptedModel model(script);
  const ChunkText text = transcribe(model, model.audio(1200));
  CHECK(text_of(text) == first + third);
  CHECK(text.untranscribed == std::vector{script[1].frames});
  CHECK(model.calls.size() == 2);
}

TEST_CASE("a lone word stands against the no-speech probability only if the VAD is confident") {
  const auto heard = [](bool confident, float threshold) {
    const ScriptedModel model({{{50, 90}, " Five.", "en", confident, false, 0.8F}});
    return transcribe(model, model.audio(200), {.fallback = {.no_speech_threshold = threshold}});
  };
  CHECK(text_of(heard(true, 0.6F)) == " Five.");
  CHECK(text_of(heard(false, 0.6F)).empty());
  CHECK(heard(false, 0.6F).untranscribed == std::vector<FrameRange>{{50, 90}});
  CHECK(text_of(heard(false, 0.9F)) == " Five.");
}

TEST_CASE("a segment starts with its speech, and not with the music before it") {
  ScriptedModel model({{{40, 70}, "", "en", false}, {{400, 500}, "", "en", false}, {{900, 1200}, first}});
  model.timestamps = Timestamps::one_segment;
  const ChunkText text = transcribe(model, model.audio(1300));
  REQUIRE(text.segments.size() == 1);
  CHECK(std::abs(text.segments[0].from_ms - 9000) <= 100);
  CHECK(text.untranscribed == std::vector<FrameRange>{{40, 70}, {400, 500}});
}

TEST_CASE("word times change no segment") {
  for (const bool skips : {false, true}) {
    std::vector<Spoken> script = three_sentences();
    script[1].skipped = skips;
    const ScriptedModel model(script);
    const ChunkText plain = transcribe(model, model.audio(1200));
    const ChunkText timed = transcribe(model, model.audio(1200), {.word_times = true});
    CHECK(text_of(plain) == text_of(timed));
    CHECK(times_of(plain) == times_of(timed));
    CHECK(plain.segments.at(1).words.empty());
    CHECK(timed.segments.at(1).words.size() == 10);
  }
}

TEST_CASE("the next chunk starts in the pause before an unfinished segment") {
  ScriptedModel model(three_sentences());
  model.timestamps = Timestamps::unfinished;
  const ChunkText text = transcribe(model, model.audio(1200));
  CHECK(text_of(text) == concat(first, second));
  CHECK(text.end == 720);
  CHECK(text.untranscribed.empty());
}

TEST_CASE("a chunk that is too long for the decoder is halved at a pause") {
  ScriptedModel model(three_sentences());
  model.countable_utterances = 2;
  const ChunkText text = transcribe(model, model.audio(1200));
  CHECK(text_of(text) == concat(first, second));
  CHECK(text.end == 740);
}

TEST_CASE("without timestamp tokens, segments are sentences with the times of their speech") {
  const ScriptedModel model(three_sentences());
  const ChunkText text = transcribe(model, model.audio(1200), {.timestamp_tokens = false});
  CHECK(text_of(text) == concat(first, second, third));
  CHECK(times_of(text) == std::vector<FrameRange>{{40, 360}, {400, 720}, {760, 1080}});
}

TEST_CASE("without timestamp tokens, the words before a cut in mid-speech are left to the next chunk") {
  const ScriptedModel model({{{0, 1000}, repeated(" words", 25)}});
  const TranscribeOptions options{.timestamp_tokens = false};
  const AudioChunk audio = model.audio(1000);
  const ChunkText head = transcribe(model, audio.part({0, 630}), options);
  CHECK(head.end == 480);
  CHECK(text_of(head) + text_of(transcribe(model, audio.part({head.end, 1000}), options)) == repeated(" words", 25));
}

TEST_CASE("a chunk ends where its language changes, whether the languages are listed or not") {
  std::vector<Spoken> script = three_sentences();
  script[2].language = "fr";
  const ScriptedModel model(script, {"en", "fr"});
  for (const TranscribeOptions& options : {TranscribeOptions{.languages = model.languages()}, TranscribeOptions{}}) {
    const ChunkText english = transcribe(model, model.audio(1200), options);
    CHECK(text_of(english) == concat(first, second));
    const ChunkText french = transcribe(model, model.audio(1200).part({english.end, 1200}), options);
    CHECK(text_of(french) == third);
    CHECK(french.segments.at(0).language == "fr");
  }
}

TEST_CASE("a long utterance gets its own listed language even if the VAD is unsure of it, as on a telephone") {
  std::vector<Spoken> script = three_sentences();
  script[2].language = "fr";
  script[2].confident = false;
  const ScriptedModel model(script, {"en", "fr"});
  CHECK(text_of(transcribe(model, model.audio(1200), {.languages = model.languages()})) == concat(first, second));
}

TEST_CASE("a chunk in one clear language is encoded once") {
  const ScriptedModel model(three_sentences(), {"fr", "en"});
  CHECK(transcribe(model, model.audio(1200)).language.code == "en");
  CHECK(model.encodes == 1);
}

TEST_CASE("among all languages only strong evidence changes the language, and among listed ones the likeliest wins") {
  const std::vector<std::string> codes = {"en", "cy"};
  const auto chosen = [&](bool listed, float welsh, int64_t speech_frames) {
    LanguageTracker languages(codes, {.languages = listed ? codes : std::vector<std::string>()});
    languages.set_current({"en"});
    return languages.choose(std::vector<LanguageGuess>{{"cy", welsh}, {"en", 1 - welsh}}, speech_frames).code;
  };
  CHECK(chosen(false, 0.9F, 2000) == "en");
  CHECK(chosen(false, 0.99F, 100) == "en");
  CHECK(chosen(false, 0.99F, 300) == "cy");
  CHECK(chosen(true, 0.6F, 300) == "cy");
  CHECK(chosen(true, 0.6F, 50) == "en");
}

TEST_CASE("a model of one pass loses only the unlikely words that lie far before or after the speech") {
  const auto one_pass = [](const AudioChunk&, const JobContext&) {
    return segment_of_tokens({{0, 0.3F, 0, 100, " uh"},
                              {0, 0.3F, 1000, 1300, " no"},
                              {0, 0.9F, 2500, 2700, " faint"},
                              {0, 0.3F, 3500, 3600, " um"}});
  };
  const TranscribeOptions options;
  EventLog log;
  AudioChunk chunk{{0, 400}};
  chunk.add_speech({{100, 140}});
  const auto recogniser = make_one_pass_recogniser(one_pass, "en", {}, options, log);
  CHECK(recogniser->encode(chunk, WindowSize::full, {})->decode({}).segments.at(0).text == " no faint");
}

}  // namespace
}  // namespace pinna::test
