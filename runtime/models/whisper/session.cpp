#include "models/whisper/session.h"

namespace pinna::whisper {

Workspace::Workspace(DeviceQueue::Turn& turn, DeviceQueue& its_queue, const ModelWeights& its_weights, int its_windows)
    : queue(its_queue),
      weights(its_weights),
      windows(its_windows),
      caches{turn.device().allocate_cache(
                 text_cache_shape(weights.dimensions, weights.precision, text_slots_for(windows))),
             turn.device().allocate_cache(audio_cache_shape(weights.dimensions, weights.precision, windows))},
      audio_slots(windows),
      text_slots(text_slots_for(windows)) {}

Session::Passes::Passes(Session& session, DeviceQueue::Turn& turn)
    : encoder(session.workspace_, lane, turn),
      prompt(session.workspace_, lane, session.special_, session.alignment_heads_, turn) {}

Session::LiveReservation::LiveReservation(Session& session, const Caller& caller) : workspace_(session.workspace_) {
  DeviceQueue::Turn turn(workspace_.queue, caller);
  if (!session.live_passes_) session.live_passes_ = std::make_unique<Passes>(session, turn);
  ++workspace_.live_streams;
}

Session::Session(DeviceQueue& queue, const ModelWeights& weights, const Checkpoint& checkpoint,
                 const Tokenizer& tokenizer, int windows, const Caller& caller)
    : Session(DeviceQueue::Turn(queue, caller), queue, weights, checkpoint, tokenizer, windows) {}

Session::Session(DeviceQueue::Turn&& turn, DeviceQueue& queue, const ModelWeights& weights,
                 const Checkpoint& checkpoint, const Tokenizer& tokenizer, int windows)
    : special_(tokenizer.special()),
      alignment_heads_(checkpoint.alignment_heads),
      workspace_(turn, queue, weights, windows),
      steps_(workspace_, upload_rules(turn.device(), checkpoint, tokenizer, windows), turn),
      file_passes_(*this, turn) {}

std::shared_ptr<const Window> Session::encode(std::vector<float> mel, const Caller& caller) {
  const int positions = static_cast<int>(mel.size()) / workspace_.weights.dimensions.mels / 2;
  auto window = std::make_shared<const Window>(workspace_, positions, caller);
  passes_for(caller).encoder.encode(window, std::move(mel), caller);
  return window;
}

void Session::encode_frames(std::span<const float> mel, const FrameConsumer& consume, const Caller& caller) {
  passes_for(caller).encoder.encode_frames(mel, consume, caller);
}

Opening Session::probe(const Window& window, const Caller& caller, std::span<const int32_t> prompt) {
  if (prompt.empty()) prompt = {&special_.start_of_transcript, 1};
  const SlotPool::Lease text(workspace_.text_slots, workspace_.slot_request(caller, 1, default_beams));
  return passes_for(caller).prompt.prefill(window, text.slots().front(), prompt, caller);
}

SearchResult Session::search(const std::shared_ptr<const Window>& window, const SearchOptions& options,
                             const Caller& caller) {
  const auto search = std::make_shared<Search>(workspace_, window, options, steps_.rules(), caller);
  // The first step runs the prompt's last token. If that is start_of_transcript, it is needed here too.
  const bool ends_at_start = options.prompt.back() == special_.start_of_transcript;
  const auto known = std::span(options.prompt).first(options.prompt.size() - (ends_at_start ? 0 : 1));
  const Opening opening = passes_for(caller).prompt.prefill(*window, search->prompt_slot(), known, caller);
  steps_.run(search, caller);

  SearchResult result{search->hypotheses(), opening.no_speech_probability};
  if (result.hypotheses.empty()) fail_on_nonsense();
  return result;
}

Alignment Session::align(const Window& window, std::span<const int32_t> tokens, const Caller& caller) {
  const SlotPool::Lease text(workspace_.text_slots, workspace_.slot_request(caller, 1, default_beams));
  return passes_for(caller).prompt.align(window, text.slots().front(), tokens, caller);
}

}  // namespace pinna::whisper
