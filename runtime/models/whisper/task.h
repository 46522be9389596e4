// What one job asks of Whisper: the languages that it may decode in, and the tokens that each search starts with.
#pragma once

#include "models/whisper/recogniser.h"

namespace pinna::whisper {

class DecodingTask {
 public:
  // Fails if the options name a language that the model does not know.
  DecodingTask(const ModelParts& model, const TranscribeOptions& options);

  const TextCodec& codec() const { return codec_; }
  const std::vector<std::string>& language_codes() const { return codes_; }
  int language_index(std::string_view code) const;

  // Returns a guess for each of the job's languages, the likeliest first.
  std::vector<LanguageGuess> detect_language(const CrossKvLease& encoded, const JobContext& job_context) const;

  // Returns the context without its oldest history, if that is needed for it to fit in half the decoder's positions.
  static TextContext fitted(TextContext context);

  // Returns [start-of-previous, prompt, history], start-of-transcript, [language, task], [no-timestamps]. The context
  // must be fitted.
  TokenIds start_sequence(std::string_view language, const TextContext& context, bool timestamp_tokens) const;

 private:
  const ModelParts& model_;
  const TextCodec codec_;
  const bool translate_;
  std::vector<std::string> codes_;
};

}  // namespace pinna::whisper
