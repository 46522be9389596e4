#include "models/whisper/session.h"

namespace pinna::whisper {

static_assert(text_positions <= max_decoder_positions);

Session::Passes::Passes(Session& session, const JobContext& job_context)
    : resources{session.queue_, session.weights_, session.caches_},
      encoder(resources, job_context),
      prompt(resources, session.special_, session.alignment_heads_, job_context) {}

Session::LiveReservation::LiveReservation(Session& session, const JobContext& job_context) : caches_(session.caches_) {
  const SlotPool::Lease lock(session.live_passes_lock_, job_context.request());
  if (!session.live_passes_) session.live_passes_ = std::make_unique<Passes>(session, job_context);
  ++caches_.live_streams;
}

Session::Session(DeviceQueue& queue, const ModelWeights& weights, const Checkpoint& checkpoint,
                 const Tokenizer& tokenizer, int windows, const JobContext& job_context)
    : queue_(queue),
      weights_(weights),
      special_(tokenizer.special()),
      alignment_heads_(checkpoint.alignment_heads),
      caches_(queue, weights, windows, job_context),
      steps_(queue, weights.precision, upload_rules(queue, checkpoint, tokenizer, windows, job_context),
             [this](Program& program, const DecoderRows& rows) {
               Network network(program, weights_, queue_.device());
               return network.logits(network.decode(rows, caches_));
             }),
      file_passes_(*this, job_context) {
  if (!queue.device().capabilities().compiles_ahead) return;
  // By default, a stream searches greedily, and a recording with five beams and then with five samples.
  constexpr int usual_width = 5;
  file_passes_.prompt.compile_ahead(job_context);
  steps_.compile_ahead(1, /*uses_beams=*/false, job_context);
  steps_.compile_ahead(usual_width, /*uses_beams=*/true, job_context);
  steps_.compile_ahead(usual_width, /*uses_beams=*/false, job_context);
}

std::shared_ptr<const CrossKvLease> Session::encode(std::vector<float> mel, const JobContext& job_context) {
  const int positions = static_cast<int>(mel.size()) / weights_.dimensions.mels / 2;
  auto lease = std::make_shared<const CrossKvLease>(caches_.cross_slots, caches_.cross_request(job_context), positions);
  passes_for(job_context).encoder.encode(lease, std::move(mel), job_context);
  return lease;
}

void Session::encode_frames(std::span<const float> mel, int layers, const FrameConsumer& consume,
                            const JobContext& job_context) {
  passes_for(job_context).encoder.encode_frames(mel, layers, consume, job_context);
}

StartProbabilities Session::probe(const CrossKvLease& encoded, const JobContext& job_context,
                                  std::span<const int32_t> prompt) {
  if (prompt.empty()) prompt = {&special_.start_of_transcript, 1};
  const SlotPool::Lease self(caches_.self_slots, caches_.self_request(job_context, 1));
  return passes_for(job_context).prompt.prefill(encoded, self.slots().front(), prompt, job_context);
}

SearchResult Session::search(const std::shared_ptr<const CrossKvLease>& encoded, const SearchOptions& options,
                             const JobContext& job_context) {
  const auto search = std::make_shared<Search>(
      encoded, caches_.self_slots, caches_.self_request(job_context, options.width), options, steps_.rules());
  // The first step runs the prompt's last token, so the prefill leaves it out. But if that token is
  // start-of-transcript, the prefill needs it too, for the no-speech probability.
  const bool ends_at_start = options.prompt.back() == special_.start_of_transcript;
  const auto known = std::span(options.prompt).first(options.prompt.size() - (ends_at_start ? 0 : 1));
  const StartProbabilities start =
      passes_for(job_context).prompt.prefill(*encoded, search->prompt_slot(), known, job_context);
  steps_.run(search, job_context);

  SearchResult result{search->hypotheses(), start.no_speech_probability};
  if (result.hypotheses.empty()) fail_on_nan_output();
  return result;
}

AlignmentOutput Session::align(const CrossKvLease& encoded, std::span<const int32_t> tokens,
                               const JobContext& job_context) {
  const SlotPool::Lease self(caches_.self_slots, caches_.self_request(job_context, 1));
  return passes_for(job_context).prompt.align(encoded, self.slots().front(), tokens, job_context);
}

}  // namespace pinna::whisper
