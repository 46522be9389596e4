// The `diarize` and `embed` subcommands, which run a speaker encoder without a recogniser.
#include <fmt/core.h>

#include <optional>

#include "cli/commands.h"
#include "cli/common/atomic_file.h"
#include "cli/common/text.h"
#include "cli/console.h"
#include "cli/file_queue.h"
#include "cli/output_plan.h"

namespace pinna::demo {
namespace {

class Diarization : public FileTask {
 public:
  // With a stem of "-", the turns go to standard output.
  Diarization(Session& session, const std::string& input, const std::string& stem)
      : session_(session), name_(input_name(input)), info_{.recording = recording_name(input)} {
    if (stem != "-") file_.emplace(stem + extension(Format::rttm));
  }

  pinna_job submit(const pinna_audio& audio) override {
    return session_.engine().diarize(session_.model(), audio, session_.decoding());
  }

  void handle(const pinna_event& event) override { info_.update(event); }

  void finish() override {
    if (info_.no_speech) session_.note(name_ + ": no speech");
    const std::string text = format_transcript(Format::rttm, info_, {});
    if (file_) {
      file_->write(text);
      file_->commit(throw_if_interrupted);
    } else {
      unprinted += text;
    }
  }

 private:
  Session& session_;
  std::string name_;
  TranscriptInfo info_;
  std::optional<AtomicFile> file_;
};

// A voice print identifies a person, so it is only printed, and the user decides whether to keep it.
class Embedding : public FileTask {
 public:
  Embedding(Session& session, std::string input) : session_(session), input_(std::move(input)) {}

  pinna_job submit(const pinna_audio& audio) override { return session_.engine().embed(session_.model(), audio); }

  void handle(const pinna_event& event) override {
    if (event.type != PINNA_EVENT_DONE) return;
    for (const float value : std::span(frame(event, 0), event.frames.stride / sizeof(float))) {
      values_ += (values_.empty() ? "" : ", ") + json_number(value);
    }
  }

  void finish() override {
    unprinted += fmt::format(R"({{"file": {}, "embedding": [{}]}})", json_string(input_), values_) + "\n";
  }

 private:
  Session& session_;
  std::string input_;
  std::string values_;
};

}  // namespace

bool run_diarize(const Arguments& arguments) {
  require_an_input(arguments);
  const bool writes_files =
      !arguments.formats.empty() || !arguments.output_names.empty() || !arguments.output_folder.empty();
  std::vector<Format> formats;
  if (writes_files) formats.push_back(Format::rttm);
  const std::vector<PlannedOutput> plan = plan_outputs(arguments, extensions(formats));
  Session session(arguments);
  session.load_model();
  return run_files(session, arguments, [&](size_t index) {
    return std::make_unique<Diarization>(session, arguments.operands[index],
                                         writes_files ? plan[index].usable_stem() : "-");
  });
}

bool run_embed(const Arguments& arguments) {
  require_an_input(arguments);
  plan_outputs(arguments, {});
  Session session(arguments);
  session.load_model();
  return run_files(session, arguments,
                   [&](size_t index) { return std::make_unique<Embedding>(session, arguments.operands[index]); });
}

}  // namespace pinna::demo
