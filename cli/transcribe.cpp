// The `transcribe` and `align` subcommands.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <optional>

#include "cli/commands.h"
#include "cli/common/atomic_file.h"
#include "cli/common/audio_input.h"
#include "cli/common/cues.h"
#include "cli/common/failure.h"
#include "cli/common/platform/system.h"
#include "cli/common/readers.h"
#include "cli/common/text.h"
#include "cli/console.h"
#include "cli/file_queue.h"
#include "cli/output_plan.h"

namespace pinna::demo {
namespace {

class Transcription : public FileTask {
 public:
  Transcription(Session& session, const Arguments& arguments, const std::string& input, const std::string& stem)
      : session_(session), arguments_(arguments), name_(input_name(input)) {
    info_.set_model(arguments.model, session.model_info());
    info_.ggml_ftype = session.ggml_ftype();
    if (!arguments.language.empty()) info_.requested_language = arguments.language;
    info_.translate = arguments.decoding.translate != 0;
    info_.has_speakers = !arguments.speaker_model.empty() || arguments.decoding.separate_channels != 0;
    info_.recording = recording_name(input);
    for (const Format format : arguments.formats) {
      Output& output = outputs_.emplace_back(format);
      if (stem != "-") output.file.emplace(stem + extension(format));
    }
    // A closed standard output is an error only if the transcript has nowhere else to go.
    if (outputs_.empty() || (stem != "-" && is_open_for(STDOUT_FILENO, O_WRONLY)))
      outputs_.emplace_back(arguments.timestamps ? Format::timed_lines : Format::running_text);
    for (Output& output : outputs_) write(output, output.writer.head(info_));
  }

  pinna_job submit(const pinna_audio& audio) override {
    return session_.engine().transcribe(session_.model(), audio, session_.decoding());
  }

  void handle(const pinna_event& event) override {
    info_.update(event);
    if (event.type == PINNA_EVENT_LANGUAGE && (event.probability < 1 || info_.requested_language == "auto")) {
      // This code comes from a model that names no language, and so has detected nothing.
      if (std::string_view(event.text) == "und") return;
      // Programs that call whisper-cli search its log for this exact wording.
      session_.note(fmt::format("{}: auto-detected language: {} (p = {:.6f})", name_, event.text, event.probability));
    } else if (event.type == PINNA_EVENT_COMMAND && event.command < 0) {
      session_.note(fmt::format("{}: no command matches the speech at {}: \"{}\"", name_, timestamp(event.from_ms),
                                single_line(event.heard)));
    } else if (event.type == PINNA_EVENT_SEGMENT && arguments_.builds_cues) {
      passage_.push_back(to_segment(event));
    } else if (event.type == PINNA_EVENT_SEGMENT && arguments_.max_characters > 0) {
      for (const Segment& piece : split_segment(to_segment(event), arguments_.max_characters)) add(piece);
    } else if (event.type == PINNA_EVENT_SEGMENT || event.type == PINNA_EVENT_COMMAND) {
      add(to_segment(event));
    }
  }

  void finish() override {
    if (info_.no_speech) {
      session_.note(name_ + (info_.untranscribed.empty() ? ": no speech" : ": the speech gave no text"));
    } else if (arguments_.decoding.detect_language_only != 0) {
      unprinted += info_.language + "\n";
    }
    // With -dl the language is the file's line, and there is no transcript to end.
    if (arguments_.decoding.detect_language_only != 0) return;
    if (arguments_.builds_cues) {
      const bool shows_labels = std::ranges::count(arguments_.formats, Format::srt) > 0;
      for (const Segment& cue : to_cues(passage_, arguments_.cues, shows_labels)) add(cue);
    }
    for (Output& output : outputs_) write(output, output.writer.tail(info_));
    for (Output& output : outputs_) {
      if (output.file) output.file->commit(throw_if_interrupted);
    }
  }

 private:
  struct Output {
    explicit Output(Format format) : writer(format) {}

    TranscriptWriter writer;
    std::optional<AtomicFile> file;  // Without a file, the text goes to standard output.
  };

  void add(const Segment& segment) {
    for (Output& output : outputs_) write(output, output.writer.add(segment));
  }

  void write(Output& output, const std::string& text) {
    if (output.file) return output.file->write(text);
    unprinted += text;
  }

  Session& session_;
  const Arguments& arguments_;
  std::string name_;
  TranscriptInfo info_;
  std::vector<Segment> passage_;  // Cues are built at the end, from the whole transcript.
  std::list<Output> outputs_;
};

// An alignment has the outputs of a transcription, and also warns where the script and the speech differ.
class Alignment final : public Transcription {
 public:
  Alignment(Session& session, const Arguments& arguments, size_t index, const std::string& stem, std::string script)
      : Transcription(session, arguments, arguments.operands[index], stem),
        session_(session),
        script_name_(input_name(arguments.script_files[index])),
        script_(std::move(script)) {}

  pinna_job submit(const pinna_audio& audio) override {
    const TranscribeOptions& given = session_.decoding();
    AlignOptions options;
    options.language = given.language;
    options.speech_detector = given.speech_detector;
    options.offset_ms = given.offset_ms;
    options.duration_ms = given.duration_ms;
    return session_.engine().align(session_.model(), audio, script_.c_str(), options);
  }

  void handle(const pinna_event& event) override {
    Transcription::handle(event);
    if (event.type == PINNA_EVENT_UNSPOKEN) {
      report("warning",
             fmt::format("{}: line {} is not spoken: \"{}\"", script_name_, event.line, trimmed(event.text)));
    } else if (event.type == PINNA_EVENT_UNTRANSCRIBED) {
      report("warning", fmt::format("{}: the script lacks the speech from {} to {}", script_name_,
                                    timestamp(event.from_ms), timestamp(event.to_ms)));
    }
  }

 private:
  Session& session_;
  std::string script_name_;
  std::string script_;
};

// Runs a job on empty audio, so that a wrong option is reported once, before any file is touched. Each file's
// own job repeats the warnings.
void check_options(Session& session) {
  Audio nothing;
  nothing.read = [](void*, float*, int64_t) -> int64_t { return PINNA_READ_END; };
  nothing.sample_rate = 16000;
  nothing.channels = 1;
  TranscribeOptions options = session.decoding();
  options.offset_ms = 0;
  options.separate_channels = 0;
  session.finish(session.engine().transcribe(session.model(), nothing, options), "", /*warns=*/false);
}

}  // namespace

bool run_transcribe(const Arguments& arguments) {
  require_an_input(arguments);
  const std::vector<PlannedOutput> plan = plan_outputs(arguments, extensions(arguments.formats));

  Session session(arguments);
  session.load_model();
  check_options(session);
  return run_files(session, arguments, [&](size_t index) {
    return std::make_unique<Transcription>(session, arguments, arguments.operands[index], plan[index].usable_stem());
  });
}

bool run_align(const Arguments& arguments) {
  require_an_input(arguments);
  std::vector<std::string> scripts;
  scripts.reserve(arguments.script_files.size());
  for (const std::string& path : arguments.script_files) {
    scripts.push_back(read_script(path == "-" ? "/dev/stdin" : path, arguments.encoding));
  }
  const std::vector<PlannedOutput> plan = plan_outputs(arguments, extensions(arguments.formats));

  Session session(arguments);
  session.load_model();
  return run_files(session, arguments, [&](size_t index) {
    return std::make_unique<Alignment>(session, arguments, index, plan[index].usable_stem(), std::move(scripts[index]));
  });
}

}  // namespace pinna::demo
