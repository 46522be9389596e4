// A chunk recogniser that reads from a script, and has the faults of a real decoder on request.
#pragma once

#include "core/error.h"
#include "models/capabilities.h"
#include "support/word_codec.h"

namespace pinna::test {

// One utterance of a script. Its words are evenly spaced over its frames.
struct Spoken {
  FrameRange frames;
  std::string text;
  std::string language = "en";
  bool confident = true;  // This is the VAD's verdict.
  bool skipped = false;   // The decoder leaves it out unless it is all that the chunk holds, and has no context.
  float no_speech_probability = 0;
  float mean_logprob = 0;
};

class ScriptedModel final : public ChunkRecogniser {
 public:
  enum class Timestamps {
    exact,
    one_segment,  // All the text is one segment, which spans the chunk.
    unfinished,   // The last utterance of several is left for the next chunk.
  };

  struct Call {
    FrameRange frames;
    DecodeRequest request;
  };

  explicit ScriptedModel(std::vector<Spoken> script, std::vector<std::string> codes = {"en"})
      : script_(std::move(script)), codes_(std::move(codes)) {}

  // Returns the audio of the whole script, as a VAD that is never wrong would mark it.
  AudioChunk audio(int64_t frames) const {
    AudioChunk chunk{{0, frames}};
    for (const Spoken& spoken : script_) chunk.add_speech({spoken.frames, spoken.confident});
    chunk.ends_in_pause = true;
    return chunk;
  }

  const std::vector<std::string>& languages() const override { return codes_; }
  TokenIds tokenise(std::string_view text) const override { return codec.encode(text); }
  std::unique_ptr<EncodedChunk> encode(const AudioChunk& chunk, WindowSize, const JobContext&) const override {
    if (open_chunks_ > 0) fail(ErrorCode::internal, "with one KV cache slot, this would wait for ever");
    ++encodes;
    return std::make_unique<Encoded>(*this, chunk);
  }

  Timestamps timestamps = Timestamps::exact;
  size_t written_utterances = SIZE_MAX;    // The decoder ends its text after this many.
  size_t countable_utterances = SIZE_MAX;  // The decoder says that a chunk with more is too long.
  TextCodec codec = word_codec();
  mutable std::vector<Call> calls;
  mutable int encodes = 0;
  mutable int alignments = 0;

 private:
  class Encoded final : public EncodedChunk {
   public:
    Encoded(const ScriptedModel& model, FrameRange frames) : model_(model), frames_(frames) {
      ++model.open_chunks_;
      const auto is_heard = [&](const Spoken& spoken) { return spoken.frames.intersection(frames).length() > 0; };
      std::ranges::copy_if(model.script_, std::back_inserter(heard_), is_heard);
    }
    ~Encoded() override { --model_.open_chunks_; }

    // Each language is as likely as its share of the speech.
    std::vector<LanguageGuess> detect_language() override {
      std::vector<LanguageGuess> guesses;
      float total = 0;
      for (const Spoken& spoken : heard_) total += spoken.frames.length();
      for (const std::string& code : model_.codes_) {
        guesses.push_back({code, 0});
        for (const Spoken& spoken : heard_)
          guesses.back().probability += spoken.language == code ? spoken.frames.length() / total : 0;
      }
      std::ranges::stable_sort(guesses, std::greater(), &LanguageGuess::probability);
      return guesses;
    }

    ChunkResult decode(const DecodeRequest& request) override {
      model_.calls.push_back({frames_, request});
      ChunkResult result{.timed = request.timestamp_tokens, .too_long = heard_.size() > model_.countable_utterances};
      const bool one_segment = !request.timestamp_tokens || model_.timestamps == Timestamps::one_segment;
      for (const Spoken& spoken : std::span(heard_).first(std::min(heard_.size(), model_.written_utterances))) {
        result.no_speech_probability = spoken.no_speech_probability;
        result.mean_logprob = spoken.mean_logprob;
        if (spoken.skipped && (heard_.size() > 1 || !request.context.empty())) continue;
        if (result.segments.empty() || !one_segment) {
          const FrameRange frames = one_segment ? frames_ : spoken.frames;
          result.segments.push_back(
              {.from_ms = frames.from * frame_ms, .to_ms = frames.to * frame_ms, .language = request.language});
        }
        write(spoken, request.language, result.segments.back());
      }
      if (model_.timestamps == Timestamps::unfinished && result.segments.size() > 1) {
        result.segments.pop_back();
        result.resume_at = frames_of(result.segments.back()).to;
      }
      return result;
    }

    // As with real alignment, each word starts where the one before it ends, however long the pause between them.
    void align_words(const DecodeRequest&, std::span<Segment> segments) override {
      ++model_.alignments;
      int64_t from_ms = frames_.from * frame_ms;
      auto end_ms = word_ends_ms_.begin();
      for (Segment& segment : segments) {
        for (const Token& token : segment.tokens) {
          segment.words.push_back({token.text, from_ms, *end_ms});
          from_ms = *end_ms++;
        }
      }
    }

   private:
    // Speech in another language than the requested one comes out as a poor translation.
    void write(const Spoken& spoken, const std::string& language, Segment& segment) {
      const TokenIds ids = model_.codec.encode(spoken.text);
      const bool foreign = spoken.language != language;
      for (int64_t index = 0; index < std::ssize(ids); ++index) {
        const int64_t end = spoken.frames.from + spoken.frames.length() * (index + 1) / std::ssize(ids);
        if (end <= frames_.from || end > frames_.to) continue;
        const std::string text(foreign ? " translated" : model_.codec.bytes(ids[index]));
        segment.tokens.push_back({.id = ids[index], .probability = foreign ? 0.3F : 0.9F, .text = text});
        segment.text += text;
        word_ends_ms_.push_back(end * frame_ms);
      }
    }

    const ScriptedModel& model_;
    const FrameRange frames_;
    std::vector<Spoken> heard_;
    std::vector<int64_t> word_ends_ms_;
  };

  std::vector<Spoken> script_;
  std::vector<std::string> codes_;
  mutable int open_chunks_ = 0;
};

}  // namespace pinna::test
