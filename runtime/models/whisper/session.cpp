#include "models/whisper/session.h"

namespace pinna::whisper {

Workspace::Workspace(DeviceLock& device_lock, DeviceQueue& its_queue, const ModelWeights& its_weights, int its_windows)
    : queue(its_queue),
      weights(its_weights),
      windows(its_windows),
      caches{device_lock.device().allocate_cache(
                 text_cache_shape(weights.dimensions, weights.precision, text_slots_for(windows))),
             device_lock.device().allocate_cache(audio_cache_shape(weights.dimensions, weights.precision, windows))},
      audio_slots(windows),
      text_slots(text_slots_for(windows)) {}

Session::Passes::Passes(Session& session, DeviceLock& device_lock)
    : encoder(session.workspace_, lane, device_lock),
      prompt(session.workspace_, lane, session.special_, session.alignment_heads_, device_lock) {}

Session::LiveReservation::LiveReservation(Session& session, const JobContext& job_context)
    : workspace_(session.workspace_) {
  DeviceLock device_lock(workspace_.queue, job_context);
  if (!session.live_passes_) session.live_passes_ = std::make_unique<Passes>(session, device_lock);
  ++workspace_.live_streams;
}

Session::Session(DeviceQueue& queue, const ModelWeights& weights, const Checkpoint& checkpoint,
                 const Tokenizer& tokenizer, int windows, const JobContext& job_context)
    : Session(DeviceLock(queue, job_context), queue, weights, checkpoint, tokenizer, windows) {}

Session::Session(DeviceLock&& device_lock, DeviceQueue& queue, const ModelWeights& weights,
                 const Checkpoint& checkpoint, const Tokenizer& tokenizer, int windows)
    : special_(tokenizer.special()),
      alignment_heads_(checkpoint.alignment_heads),
      workspace_(device_lock, queue, weights, windows),
      steps_(workspace_, upload_rules(device_lock.device(), checkpoint, tokenizer, windows), device_lock),
      file_passes_(*this, device_lock) {}

std::shared_ptr<const Window> Session::encode(std::vector<float> mel, const JobContext& job_context) {
  const int positions = static_cast<int>(mel.size()) / workspace_.weights.dimensions.mels / 2;
  auto window = std::make_shared<const Window>(workspace_, positions, job_context);
  passes_for(job_context).encoder.encode(window, std::move(mel), job_context);
  return window;
}

void Session::encode_frames(std::span<const float> mel, const FrameConsumer& consume, const JobContext& job_context) {
  passes_for(job_context).encoder.encode_frames(mel, consume, job_context);
}

Opening Session::probe(const Window& window, const JobContext& job_context, std::span<const int32_t> prompt) {
  if (prompt.empty()) prompt = {&special_.start_of_transcript, 1};
  const SlotPool::Lease text(workspace_.text_slots, workspace_.slot_request(job_context, 1, default_beams));
  return passes_for(job_context).prompt.prefill(window, text.slots().front(), prompt, job_context);
}

SearchResult Session::search(const std::shared_ptr<const Window>& window, const SearchOptions& options,
                             const JobContext& job_context) {
  const auto search = std::make_shared<Search>(workspace_, window, options, steps_.rules(), job_context);
  // The first step runs the prompt's last token. If that is start_of_transcript, it is needed here too.
  const bool ends_at_start = options.prompt.back() == special_.start_of_transcript;
  const auto known = std::span(options.prompt).first(options.prompt.size() - (ends_at_start ? 0 : 1));
  const Opening opening = passes_for(job_context).prompt.prefill(*window, search->prompt_slot(), known, job_context);
  steps_.run(search, job_context);

  SearchResult result{search->hypotheses(), opening.no_speech_probability};
  if (result.hypotheses.empty()) fail_on_nonsense();
  return result;
}

Alignment Session::align(const Window& window, std::span<const int32_t> tokens, const JobContext& job_context) {
  const SlotPool::Lease text(workspace_.text_slots, workspace_.slot_request(job_context, 1, default_beams));
  return passes_for(job_context).prompt.align(window, text.slots().front(), tokens, job_context);
}

}  // namespace pinna::whisper
