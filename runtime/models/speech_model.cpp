#include "models/speech_model.h"

#include "core/error.h"

namespace pinna {
namespace {

[[noreturn]] void fail_for_lack_of(const ModelInfo& info, std::string_view capability) {
  fail(ErrorCode::unavailable, "a model of the ", info.family, " family cannot ", capability);
}

}  // namespace

std::unique_ptr<ChunkRecogniser> SpeechModel::chunk_recogniser(const TranscribeOptions&, Listener&, const JobContext&) {
  fail_for_lack_of(info(), "transcribe");
}

std::unique_ptr<CommandMatcher> SpeechModel::command_matcher(const Commands&, const TranscribeOptions&, Listener&) {
  fail_for_lack_of(info(), "match commands");
}

FrameEncoder& SpeechModel::frame_encoder() { fail_for_lack_of(info(), "give encoder frames"); }

SpeakerEncoder& SpeechModel::speaker_encoder() { fail_for_lack_of(info(), "tell speakers apart"); }

void warn_of_text_decoder_options(const ModelInfo& info, const TranscribeOptions& options, Listener& listener) {
  const auto warn = [&](const char* what) {
    listener.on_warning(concat("a model of the ", info.family, " family ignores ", what));
  };
  if (!options.prompt.empty()) warn("the prompt");
  if (!options.boost.empty()) warn("boosted phrases");
  if (options.translate.value_or(false)) warn("the request to translate");
}

}  // namespace pinna
