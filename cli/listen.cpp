// The `listen` subcommand, which captions a microphone, a pipe or a file played in real time.
#include <algorithm>
#include <optional>
#include <utility>

#include "cli/commands.h"
#include "cli/common/cues.h"
#include "cli/common/failure.h"
#include "cli/common/sound.h"
#include "cli/common/sound_file.h"
#include "cli/common/text.h"
#include "cli/console.h"
#include "cli/session.h"

namespace pinna::demo {
namespace {

constexpr int idle_wait_ms = 100;

// Pushes a file or a pipe to a stream as a microphone would: each block is pushed when its last sample is due.
class PlayedFile {
 public:
  // Waits for the first samples, so that an input which cannot be read fails before the model is loaded.
  explicit PlayedFile(const Arguments& arguments)
      : file_(arguments.played_file, arguments.input),
        speed_(arguments.speed),
        block_(sound_rate * arguments.block_ms / 1000) {
    constexpr int opening_wait_ms = 5;
    while (filled_ == 0 && !ended_) {
      throw_if_interrupted();
      read_more(opening_wait_ms);
    }
    if (!error().empty() && filled_ == 0) throw Failure(error());
  }

  // Pushes the blocks that are due. Returns the milliseconds until the next one, or nothing at the end of the input.
  std::optional<int> push_due(Engine& engine, pinna_job stream, int64_t now_ms) {
    while (true) {
      // A block is read before it is due, so that the end of the input is known in time to push the last, shorter
      // block.
      while (!ended_ && filled_ < block_.size()) {
        if (!read_more(0)) return 1;
      }
      if (filled_ == 0) return std::nullopt;
      const auto due_ms = static_cast<int64_t>((pushed_ + filled_) * 1000 / sound_rate / speed_);
      if (due_ms > now_ms) return static_cast<int>(std::min<int64_t>(due_ms - now_ms, idle_wait_ms));
      engine.push(stream, block_.data(), static_cast<int64_t>(filled_));
      pushed_ += std::exchange(filled_, 0);
    }
  }

  const std::string& error() const { return file_.error(); }

 private:
  // Returns false if the input has nothing yet.
  bool read_more(int wait_ms) {
    const std::optional<size_t> count = file_.read(std::span(block_).subspan(filled_), wait_ms);
    if (const std::string note = file_.take_track_note(); !note.empty()) report("note", note);
    for (const std::string& warning : file_.take_warnings()) report("warning", warning);
    ended_ = !count;
    filled_ += count.value_or(0);
    return count != 0;
  }

  SoundFile file_;
  int32_t speed_;
  std::vector<float> block_;
  uint64_t pushed_ = 0;
  size_t filled_ = 0;
  bool ended_ = false;
};

const char* json_type(const pinna_event& event) {
  switch (event.type) {
    case PINNA_EVENT_SPEECH_STARTED: return "speech_started";
    case PINNA_EVENT_SPEECH_ENDED: return "speech_ended";
    case PINNA_EVENT_TENTATIVE: return "tentative";
    case PINNA_EVENT_SEGMENT: return "final";
    case PINNA_EVENT_COMMAND: return event.command >= 0 ? "command" : "no_match";
    case PINNA_EVENT_UTTERANCE_DONE: return "utterance_done";
    case PINNA_EVENT_LANGUAGE: return "language";
    case PINNA_EVENT_DROPPED: return "dropped";
    case PINNA_EVENT_UNTRANSCRIBED: return "untranscribed";
    case PINNA_EVENT_DONE: return "done";
    default: return nullptr;
  }
}

template <class Item>
std::string timed_text(const Item& item) {
  return fmt::format(R"("text": {}, "from_ms": {}, "to_ms": {})", json_string(item.text), item.from_ms, item.to_ms);
}

void print_json(const pinna_event& event, int64_t at_ms) {
  const char* type = json_type(event);
  if (type == nullptr) return;
  std::string line = fmt::format(R"({{"type": "{}", {}, "at_ms": {})", type, timed_text(event), at_ms);
  line += json_speaker(event.speaker);
  if (event.type == PINNA_EVENT_COMMAND) {
    line += fmt::format(R"(, "index": {}, "score": {}, "heard": {}, "slots": {})", event.command,
                        json_number(event.probability), json_string(event.heard),
                        json_slots(to_command_result(event).slots));
  } else if (event.type == PINNA_EVENT_UTTERANCE_DONE) {
    line += fmt::format(R"(, "no_speech": {})", event.no_speech != 0);
  } else if (event.type == PINNA_EVENT_SEGMENT) {
    std::string list;
    for (const pinna_word& word : words(event)) {
      list += fmt::format(R"({}{{{}, "p": {}}})", list.empty() ? "" : ", ", timed_text(word),
                          json_number(word.probability));
    }
    line += fmt::format(R"(, "language": {}, "words": [{}])", json_string(to_segment(event).language), list);
  }
  print(line + "}\n");
}

void print_segment(const Segment& segment, const Arguments& arguments) {
  print(TranscriptWriter(arguments.timestamps ? Format::timed_lines : Format::txt).add(segment));
}

void print_caption(const pinna_event& event, const Arguments& arguments) {
  if (event.type == PINNA_EVENT_TENTATIVE) {
    show_status(trimmed(event.text));
  } else if (event.type == PINNA_EVENT_COMMAND && event.command < 0) {
    if (!arguments.quiet) say(fmt::format("(no match) {}", single_line(event.heard)));
  } else if (event.type == PINNA_EVENT_UNTRANSCRIBED) {
    if (!arguments.quiet)
      say(fmt::format("(no text for the speech from {} to {})", timestamp(event.from_ms), timestamp(event.to_ms)));
  } else if (event.type == PINNA_EVENT_SEGMENT || event.type == PINNA_EVENT_COMMAND) {
    print_segment(to_segment(event), arguments);
  }
}

class Listener {
 public:
  explicit Listener(const Arguments& arguments) : arguments_(arguments), session_(arguments) {
    if (!arguments.played_file.empty()) {
      check_input(arguments.played_file);
      file_.emplace(arguments);
    }
    session_.load_model();
    StreamOptions options = arguments.stream;
    options.sample_rate = sound_rate;
    options.channels = 1;
    stream_ = session_.engine().open_stream(session_.model(), options, session_.decoding());
    if (!file_) {
      microphone_.emplace(SoundDevice::Kind::microphone, arguments.microphone, [this](std::span<float> samples) {
        session_.engine().push(stream_, samples.data(), std::ssize(samples));
      });
      session_.note("Listening. Ctrl-C stops.");
    }
    // A pipe may carry live sound that went on while the model loaded. Its clock keeps the earlier start, so that this
    // backlog is worked off at once instead of delaying every caption.
    if (!file_ || !is_pipe(arguments.played_file)) start_ = Clock::now();
  }

  void run() {
    while (true) {
      const pinna_event* event = session_.engine().wait(feed());
      if (event == nullptr) continue;
      if (event->type == PINNA_EVENT_FAILED) throw Failure(event->text);
      if (event->type == PINNA_EVENT_WARNING) report("warning", event->text);
      if (event->type == PINNA_EVENT_DROPPED) {
        report("warning", fmt::format("too slow to keep up: {} to {} was not heard", timestamp(event->from_ms),
                                      timestamp(event->to_ms)));
      }
      if (arguments_.builds_cues) build_cues(*event);
      if (arguments_.json_events) {
        print_json(*event, now_ms());
      } else if (!arguments_.builds_cues || event->type != PINNA_EVENT_SEGMENT) {
        print_caption(*event, arguments_);
      }
      if (is_final(*event)) break;
    }
    if (!input_error_.empty()) throw Failure(input_error_);
  }

 private:
  int64_t now_ms() const { return static_cast<int64_t>(1000 * seconds_since(start_)); }

  // Each utterance is a passage of its own.
  void build_cues(const pinna_event& event) {
    if (event.type == PINNA_EVENT_SEGMENT) utterance_.push_back(to_segment(event));
    if (utterance_.empty() || (event.type != PINNA_EVENT_UTTERANCE_DONE && !is_final(event))) return;
    for (const Segment& cue : to_cues(std::exchange(utterance_, {}), cue_options_)) {
      cue_options_.earliest_ms = cue.to_ms;
      if (arguments_.json_events) {
        print(fmt::format("{{\"type\": \"cue\", {}, \"at_ms\": {}{}}}\n", timed_text(cue), now_ms(),
                          json_speaker(cue.speaker)));
      } else {
        print_segment(cue, arguments_);
      }
    }
  }

  // Feeds the stream, and returns how many milliseconds to wait for an event. The first Ctrl-C ends the input and lets
  // the last words come out; the second ends the program at once.
  int feed() {
    if (take_interrupt()) {
      if (!file_ && !microphone_) throw Interrupted();
      stop();
    } else if (file_) {
      if (const std::optional<int> wait_ms = file_->push_due(session_.engine(), stream_, now_ms())) return *wait_ms;
      input_error_ = file_->error();
      stop();
    } else if (microphone_ && !microphone_->connected()) {
      input_error_ = "the microphone was disconnected";
      stop();
    }
    return idle_wait_ms;
  }

  void stop() {
    file_.reset();
    microphone_.reset();
    session_.engine().finish_stream(stream_);
  }

  const Arguments& arguments_;
  Session session_;
  CueOptions cue_options_ = arguments_.cues;
  std::vector<Segment> utterance_;
  pinna_job stream_ = 0;
  std::optional<PlayedFile> file_;
  std::optional<SoundDevice> microphone_;
  Clock::time_point start_ = Clock::now();
  std::string input_error_;  // This is reported last, so that the speech before it is not lost.
};

}  // namespace

bool run_listen(const Arguments& arguments) {
  if (arguments.list_microphones) {
    for (const std::string& name : microphone_names()) print(name + "\n");
  } else {
    Listener(arguments).run();
  }
  return true;
}

}  // namespace pinna::demo
