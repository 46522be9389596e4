// Implements the functions of pinna.h for live streams.
#include "api/arguments.h"
#include "api/boundary.h"

using namespace pinna;

namespace {

constexpr int default_stream_beams = 1;
constexpr float least_budget = 0.01F;
constexpr StreamOptions usual;
constexpr pinna_stream_options default_stream_options{.sample_rate = usual.sample_rate,
                                                      .channels = usual.channels,
                                                      .pause_ms = usual.pause_ms,
                                                      .backlog_ms = usual.backlog_ms,
                                                      .tentative = usual.tentative,
                                                      .budget = usual.budget};

StreamOptions read_stream_options(const pinna_stream_options* given) {
  check_initialised(given, "pinna_stream_options");
  const pinna_stream_options options = with_defaults(given, default_stream_options);
  check_range("the pause in ms", options.pause_ms, 0, INT32_MAX);
  check_range("the chunk in ms", options.chunk_ms, 0, INT32_MAX);
  if (!(options.budget >= least_budget && options.budget <= 1)) {
    fail(ErrorCode::invalid_argument, "the budget must be from 0.01 to 1");
  }
  if (options.fitted_window < PINNA_DEFAULT || options.fitted_window > PINNA_OFF) {
    fail(ErrorCode::invalid_argument, "fitted_window is ", options.fitted_window, ", which is no pinna_switch");
  }
  return {.sample_rate = options.sample_rate,
          .channels = options.channels,
          .pause_ms = options.pause_ms,
          .backlog_ms = options.backlog_ms,
          .tentative = options.tentative != 0,
          .budget = options.budget,
          .fitted_window = options.fitted_window != PINNA_OFF,
          .chunk_ms = options.chunk_ms};
}

pinna_status request(pinna_engine* engine, pinna_job stream, StreamRequest::Kind kind,
                     const char* const* commands = nullptr, size_t count = 0, const char* templates = nullptr) {
  return status_of(engine, [&] {
    StreamRequest wanted{kind, read_commands(commands, count, templates)};
    const StreamTable::Visit visit(engine->engine.streams(), stream);
    if (visit.input() == nullptr || !visit.input()->request(std::move(wanted))) {
      fail(ErrorCode::invalid_argument, "the stream is not open");
    }
  });
}

}  // namespace

void pinna_stream_options_init(pinna_stream_options* options, size_t size) {
  init_struct(options, size, default_stream_options);
}

pinna_job pinna_stream_open(pinna_engine* engine, pinna_model model, const pinna_stream_options* options,
                            const pinna_transcribe_options* transcribe_options) {
  return submit(engine, [&] {
    TranscribeRequest decoding = read_transcribe_options(transcribe_options, default_stream_beams);
    return engine->engine.open_stream(model, read_stream_options(options), std::move(decoding.options), decoding.vad);
  });
}

// This function reports failures without exceptions, since throwing one allocates. It only copies samples, so it can
// stay in the caller's floating-point environment.
pinna_status pinna_stream_push(pinna_engine* engine, pinna_job stream, const float* samples, int64_t frames) {
  if (engine == nullptr || frames < 0 || (samples == nullptr && frames > 0)) return PINNA_ERROR_INVALID_ARGUMENT;
  if (engine->fork_guard.forked()) return PINNA_ERROR_FORKED;
  const StreamTable::Visit visit(engine->engine.streams(), stream);
  return visit.input() != nullptr && visit.input()->push(samples, frames) ? PINNA_OK : PINNA_ERROR_INVALID_ARGUMENT;
}

pinna_status pinna_stream_end_utterance(pinna_engine* engine, pinna_job stream) {
  return request(engine, stream, StreamRequest::Kind::end_utterance);
}

pinna_status pinna_stream_set_commands(pinna_engine* engine, pinna_job stream, const char* const* commands,
                                       size_t count) {
  return request(engine, stream, StreamRequest::Kind::set_commands, commands, count);
}

pinna_status pinna_stream_set_command_templates(pinna_engine* engine, pinna_job stream, const char* const* commands,
                                                size_t count, const char* templates) {
  return request(engine, stream, StreamRequest::Kind::set_commands, commands, count, templates);
}

pinna_status pinna_stream_finish(pinna_engine* engine, pinna_job stream) {
  return request(engine, stream, StreamRequest::Kind::finish);
}
