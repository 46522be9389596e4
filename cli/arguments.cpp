#include "cli/arguments.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <sstream>

#include "cli/common/files.h"
#include "cli/common/names.h"
#include "cli/common/text.h"
#include "cli/console.h"
#include "cli/flags.h"

namespace pinna::demo {
namespace {

using Apply = decltype(Flag::apply);

constexpr std::array switch_names{"auto", "on", "off"};
constexpr std::array command_names{"transcribe", "listen", "encode",  "inspect", "pull",    "devices",
                                   "pack",       "doctor", "convert", "align",   "diarize", "embed"};
constexpr const char* overview = R"(Usage:
  pinna [transcribe] [FLAGS] FILE...   Transcribe audio or video files; - is standard input
  pinna listen [FLAGS]                 Caption the microphone
  pinna align [FLAGS] FILE --text TEXT Time the words of a script that is spoken in the file
  pinna diarize [FLAGS] FILE...        Find who spoke when, without a transcript, as RTTM
  pinna embed [FLAGS] FILE...          Print the embedding of the voice in each file
  pinna convert [FLAGS] FILE...        Rewrite JSON, SRT or WebVTT in another format, or with new cues
  pinna encode [FLAGS] FILE...         Write the encoder's frames as .npy
  pinna inspect [FLAGS] [MODEL]        Describe a model without loading it
  pinna pack [FLAGS] MODEL -o FILE     Write a model as one file, for an app to ship
  pinna pull NAME...                   Download models
  pinna devices                        List the devices, and why a back end cannot run
  pinna doctor                         Test and time every device, for a bug report
  pinna @FILE                          Read the arguments from a file, one on each line
)";

// These flags interact with others, so they are applied only after the whole command line has been read.
struct Modifiers {
  bool no_gpu = false;
  bool no_fallback = false;
  bool reference = false;
  bool word_timestamps = false;
  bool speakers = false;
  std::string default_file;
};

template <class Target, class Value>
Apply set(Target& target, const Value& value) {
  return [&target, value](const std::string&) { target = value; };
}

Apply text(std::string& target) {
  return [&target](const std::string& value) { target = value; };
}

Apply append(std::vector<std::string>& target) {
  return [&target](const std::string& value) { target.push_back(value); };
}

template <class Number>
Apply number(Number& target, std::type_identity_t<Number> least,
             std::type_identity_t<Number> most = std::numeric_limits<Number>::max()) {
  return [&target, least, most](const std::string& value) {
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), target);
    if (error == std::errc() && end == value.data() + value.size() && target >= least && target <= most) return;
    const char* kind = std::is_integral_v<Number> ? "a whole number" : "a number";
    if (most == std::numeric_limits<Number>::max()) fail("{} of at least {}", kind, least);
    fail("{} from {} to {}", kind, least, most);
  };
}

// The names stand for consecutive values, starting at `first_value`.
Apply choice(int32_t& target, std::span<const char* const> names, int32_t first_value = 0) {
  return [&target, names, first_value](const std::string& value) {
    const auto found = std::find(names.begin(), names.end(), value);
    target = first_value + static_cast<int32_t>(found - names.begin());
    if (found != names.end()) return;
    std::string list;
    for (const char* name : names) list += fmt::format("{}{}", list.empty() ? "" : ", ", name);
    fail("one of {}", list);
  };
}

// whisper-cli accepts 0 and -1 for a count of one.
Apply count(int32_t& target) {
  return [&target](const std::string& value) {
    number(target, -1)(value);
    target = std::max(target, 1);
  };
}

FlagGroup general_flags(Arguments& to, bool& help) {
  return {"General",
          {{"h", "help", "", "Show this help", set(help, true)},
           {"", "version", "", "Show the version", set(to.help, fmt::format("pinna {}\n", pinna_version()))},
           {"np", "no-prints", "", "Print only results, warnings and errors", set(to.quiet, true)},
           {"v", "verbose", "", "Print the library's log too (also --log)", set(to.verbose, true)},
           {"", "log", "", "", set(to.verbose, true)}}};
}

bool has_speaker_encoder(Command command) { return command == Command::diarize || command == Command::embed; }

FlagGroup model_flags(Arguments& to, Modifiers& modifiers) {
  return {
      "Model and device",
      {{"m", "model", "NAME|PATH",
        has_speaker_encoder(to.command) ? "A name, or a model's folder or file (campplus)"
                                        : "A name, or a model's folder or file (base)",
        text(to.model)},
       {"", "backend", "NAME", "auto, cpu, cuda or vulkan (auto)", choice(to.loading.backend, backend_names)},
       {"dev", "device", "N", "Which of the back end's devices (its best)", number(to.loading.device, 0)},
       {"ng", "no-gpu", "", "The same as --backend cpu", set(modifiers.no_gpu, true)},
       {"", "kernels", "SET", "One of the device's kernel sets (its first)", text(to.kernel_set)},
       {"", "precision", "NAME", "exact, balanced or fast (balanced)", choice(to.loading.precision, precision_names)},
       {"t", "threads", "N", "CPU threads (one for each core)", number(to.engine.threads, 0)}}};
}

FlagGroup decoding_flags(Arguments& to, Modifiers& modifiers) {
  TranscribeOptions& options = to.decoding;
  static constexpr std::array task_names{"transcribe", "translate"};
  constexpr float lowest = -1000;
  return {
      "Decoding",
      {{"l", "language", "LANG", "A code or name, several with commas, or auto (the model's, else auto)",
        text(to.language)},
       {"", "task", "NAME", "transcribe or translate (the model's, else transcribe)",
        choice(options.task, task_names, PINNA_TASK_TRANSCRIBE)},
       {"tr", "translate", "", "Translate into English, as --task translate", set(options.translate, 1)},
       {"", "prompt", "TEXT", "Text that the audio is taken to follow", text(to.prompt)},
       {"", "carry-initial-prompt", "", "Give the prompt to every window", set(options.carry_prompt, 1)},
       {"", "boost", "PHRASE", "Favour a name or term; may be repeated", append(to.boost)},
       {"", "commands", "FILE", "Recognise only these phrases, one a line", text(to.commands_file)},
       {"", "command-templates", "FILE", "Recognise only these phrases with slots, such as: go {steps: 1..99} steps",
        text(to.templates_file)},
       {"bs", "beam-size", "N", "Beams; 1 is greedy (5; live, 1)", count(options.beam_size)},
       {"bo", "best-of", "N", "Samples drawn above temperature 0 (5)", count(options.best_of)},
       {"tp", "temperature", "X", "The temperature of the first attempt (0)", number(options.temperature, 0, 1)},
       {"tpi", "temperature-inc", "X", "Added for each further attempt (0.2)", number(options.temperature_step, 0, 1)},
       {"nf", "no-fallback", "", "Never try again at a higher temperature", set(modifiers.no_fallback, true)},
       {"lpt", "logprob-thold", "X", "Try again below this mean log-probability (-1)",
        number(options.logprob_threshold, lowest)},
       {"nth", "no-speech-thold", "X", "Skip a failed window above this no-speech probability (0.6)",
        number(options.no_speech_threshold, 0)},
       {"mc", "max-context", "N", "Tokens of earlier text to keep (-1: all that fit)", number(options.max_history, -1)},
       {"", "no-timestamp-tokens", "", "Decode without timestamp tokens, for fine-tunes",
        set(to.decoding.timestamp_tokens, PINNA_OFF)},
       {"", "seed", "N", "For sampling (0)", number(options.seed, 0)},
       {"", "vad", "", "Fail if this build has no VAD", set(options.speech_detector, PINNA_ON)},
       {"", "no-vad", "", "Turn the VAD off, and decode all of the audio", set(options.speech_detector, PINNA_OFF)}}};
}

FlagGroup input_flags(InputOptions& to) {
  return {"Input",
          {{"", "track", "N", "The audio track, counted from 1 (the default track)", number(to.track, 1)},
           {"", "channel", "N", "The one channel to listen to, counted from 0 (all, mixed)", number(to.channel, 0)},
           {"", "raw", "FORMAT", "Headerless samples: s16le, s24le, s32le, f32le, u8, mulaw or alaw",
            choice(to.sample_format, sample_format_names, PINNA_SAMPLES_S16LE)},
           {"", "rate", "HZ", "The sample rate of --raw", number(to.sample_rate, 1)},
           {"", "channels", "N", "The interleaved channels of --raw (1)", number(to.channels, 1)}}};
}

FlagGroup file_flags(Arguments& to) {
  return {"Files",
          {{"f", "file", "FILE", "An input, like a plain FILE", append(to.operands)},
           {"of", "output-file", "NAME", "An input's outputs, less the extension; - is standard output",
            append(to.output_names)},
           {"", "output-dir", "DIR", "Put outputs here, named after their inputs", text(to.output_folder)},
           {"pp", "print-progress", "", "Print progress as lines", set(to.print_progress, true)}}};
}

FlagGroup format_flags(Arguments& to) {
  const auto format = [&to](Format added) -> Apply {
    return [&to, added](const std::string&) {
      if (std::ranges::count(to.formats, added) == 0) to.formats.push_back(added);
    };
  };
  return {"Formats",
          {{"otxt", "output-txt", "", "Write a segment a line", format(Format::txt)},
           {"osrt", "output-srt", "", "Write SubRip subtitles", format(Format::srt)},
           {"ovtt", "output-vtt", "", "Write WebVTT subtitles", format(Format::vtt)},
           {"ocsv", "output-csv", "", "Write a table", format(Format::csv)},
           {"olrc", "output-lrc", "", "Write lyrics", format(Format::lrc)},
           {"oj", "output-json", "", "Write JSON", format(Format::json)},
           {"ojf", "output-json-full", "", "Write JSON with tokens and words", format(Format::full_json)},
           {"orttm", "output-rttm", "", "Write the speakers' turns", format(Format::rttm)}}};
}

FlagGroup cue_flags(Arguments& to) {
  // Any setting turns the cues on.
  const auto setting = [&to](const Apply& apply) -> Apply {
    return [&to, apply](const std::string& value) {
      apply(value);
      to.builds_cues = true;
    };
  };
  constexpr int longest_line = 100;
  constexpr int64_t longest_cue_ms = 3'600'000;
  CueOptions& cues = to.cues;
  return {"Subtitle cues",
          {{"", "cues", "", "Regroup the text as cues that can be read", set(to.builds_cues, true)},
           {"", "cue-lines", "N", "The most lines in a cue (2)", setting(number(cues.max_lines, 1, 3))},
           {"", "cue-length", "N", "The most characters in a line (42)",
            setting(number(cues.line_length, 1, longest_line))},
           {"", "cue-cjk-length", "N", "The same in Chinese and Japanese (16)",
            setting(number(cues.cjk_line_length, 1, longest_line))},
           {"", "cue-min-ms", "MS", "The shortest time of a cue (830)",
            setting(number(cues.min_duration_ms, 0, longest_cue_ms))},
           {"", "cue-max-ms", "MS", "The longest (7000)", setting(number(cues.max_duration_ms, 1, longest_cue_ms))},
           {"", "cue-speed", "X", "The characters a second that a viewer reads (20)",
            setting(number(cues.characters_per_second, 1, 1000))}}};
}

FlagGroup convert_flags(Arguments& to) {
  return {"Reading",
          {{"", "encoding", "NAME", "That of files without a byte-order mark, such as windows-1252 (UTF-8)",
            text(to.encoding)}}};
}

FlagGroup transcribe_flags(Arguments& to, Modifiers& modifiers) {
  return {
      "Transcripts",
      {{"nt", "no-timestamps", "", "Print the text alone", set(to.timestamps, false)},
       {"ml", "max-len", "N", "Cut segments to N characters, between words", number(to.max_characters, 0)},
       // -ml always splits between words.
       {"sow", "split-on-word", "", "", [](const std::string&) {}},
       // scripts/run passes the sample recording this way, to be used if no other input is given.
       {"", "default-file", "FILE", "", text(modifiers.default_file)},
       {"", "word-timestamps", "", "Time each word (-ojf and -ml do too)", set(modifiers.word_timestamps, true)},
       {"", "align-model", "NAME|PATH", "Time the words with a CTC model, such as wav2vec2-base", text(to.align_model)},
       {"ot", "offset-t", "MS", "Skip this much of the audio", number(to.decoding.offset_ms, 0)},
       {"d", "duration", "MS", "Stop after this much", number(to.decoding.duration_ms, 0)},
       {"dl", "detect-language", "", "Print the language and stop", set(to.decoding.detect_language_only, 1)},
       {"", "batch", "N", "Work on N chunks of a file at once, without history", number(to.decoding.batch, 1)},
       {"", "reference", "", "Follow the model's reference procedure exactly", set(modifiers.reference, true)}}};
}

FlagGroup align_flags(Arguments& to) {
  return {"Alignment",
          {{"", "text", "FILE", "The script, as plain text, SRT, WebVTT or JSON; one for each input",
            append(to.script_files)},
           {"l", "language", "LANG", "A code or name, several with commas, or auto (the model's, else auto)",
            text(to.language)},
           {"nt", "no-timestamps", "", "Print the text alone", set(to.timestamps, false)},
           {"ml", "max-len", "N", "Cut lines to N characters, between words", number(to.max_characters, 0)},
           {"ot", "offset-t", "MS", "Skip this much of the audio", number(to.decoding.offset_ms, 0)},
           {"d", "duration", "MS", "Stop after this much", number(to.decoding.duration_ms, 0)},
           {"", "no-vad", "", "Turn the VAD off, as for singing", set(to.decoding.speech_detector, PINNA_OFF)}}};
}

FlagGroup speaker_flags(Arguments& to, Modifiers& modifiers) {
  const auto speakers = [&](const std::string& value) {
    constexpr int most_speakers = 100;
    modifiers.speakers = true;
    to.decoding.speaker_count = 0;
    try {
      if (value != "auto") number(to.decoding.speaker_count, 1, most_speakers)(value);
    } catch (const Failure& wanted) {
      fail("auto or {}", wanted.what());
    }
  };
  const auto voice = [&to](const std::string& value) {
    const size_t equals = value.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == value.size())
      fail("NAME=CLIP, such as Ada=ada.wav");
    to.voices.push_back({value.substr(0, equals), value.substr(equals + 1)});
  };
  FlagGroup group{"Speakers",
                  {{"", "speakers", "auto|N", "Tell speakers apart by voice; live, N is the most", speakers},
                   {"", "speaker", "NAME=CLIP", "Give this name to the voice in the clip; may be repeated", voice},
                   {"", "speaker-model", "NAME|PATH", "The speaker encoder (campplus)",
                    text(to.command == Command::diarize ? to.model : to.speaker_model)}}};
  if (to.command == Command::transcribe) {
    group.flags.push_back({"di", "diarize", "", "Transcribe each channel by itself, as one speaker",
                           set(to.decoding.separate_channels, 1)});
  }
  return group;
}

FlagGroup diarize_flags(Arguments& to) {
  return {"Diarization",
          {{"orttm", "output-rttm", "", "Write a file for each input, in place of standard output",
            set(to.formats, std::vector{Format::rttm})},
           {"ot", "offset-t", "MS", "Skip this much of the audio", number(to.decoding.offset_ms, 0)},
           {"d", "duration", "MS", "Stop after this much", number(to.decoding.duration_ms, 0)},
           {"", "no-vad", "", "Turn the VAD off, and take all of the audio for speech",
            set(to.decoding.speech_detector, PINNA_OFF)}}};
}

FlagGroup listen_flags(Arguments& to) {
  constexpr int longest_block_ms = 10000;
  constexpr int highest_speed = 1000;
  return {
      "Listening",
      {{"", "microphone", "NAME", "Which one (the system's default)", text(to.microphone)},
       {"", "list-microphones", "", "Print their names and stop", set(to.list_microphones, true)},
       {"", "from", "FILE", "Play this file or pipe in real time instead", text(to.played_file)},
       {"", "block-ms", "MS", "How much of that file is pushed at a time (20)",
        number(to.block_ms, 1, longest_block_ms)},
       {"", "speed", "N", "Play that file N times as fast (1)", number(to.speed, 1, highest_speed)},
       {"", "json", "", "Print an event a line", set(to.json_events, true)},
       {"nt", "no-timestamps", "", "Print the text alone", set(to.timestamps, false)},
       {"", "pause-ms", "MS", "The silence that ends an utterance (500)", number(to.stream.pause_ms, 1)},
       {"", "backlog-ms", "MS", "When this much audio waits, drop the older half (30000)",
        number(to.stream.backlog_ms, 100)},
       {"", "budget", "X", "The share of the time that the device may be busy (1)", number(to.stream.budget, 0.01F, 1)},
       {"", "chunk-ms", "MS", "The audio that Nemotron encodes at a time (560)", number(to.stream.chunk_ms, 1)},
       {"", "no-tentative", "", "Give final text only", set(to.stream.tentative, 0)},
       {"", "fitted-window", "WHEN", "Encode only as much as the phrase: auto, on or off",
        choice(to.stream.fitted_window, switch_names)}}};
}

FlagGroup encode_flags(Arguments& to) {
  return {"Encoding",
          {{"", "layer", "N", "Give the frames after N layers (all)", number(to.encoder.layer, 0)},
           {"", "fitted-window", "WHEN", "Encode only as much as the audio: auto, on or off (auto is off)",
            choice(to.encoder.fitted_window, switch_names)}}};
}

FlagGroup pack_flags(Arguments& to) {
  return {"Packing",
          {{"o", "output", "FILE", "The file to write", text(to.packed_file)},
           {"", "precision", "NAME", "Store weights as they are (exact), in 16 bits (balanced) or in 8 (fast)",
            choice(to.loading.precision, precision_names)}}};
}

// These flags of whisper-cli have no meaning in Pinna. They are accepted so that scripts which pass them keep working.
FlagGroup ignored_flags() {
  constexpr auto names = std::to_array<std::array<const char*, 3>>({
      {"ac", "audio-ctx", "N"},
      {"et", "entropy-thold", "X"},
      {"sns", "suppress-nst", ""},
      {"vm", "vad-model", "FILE"},
      {"fa", "flash-attn", ""},
      {"nfa", "no-flash-attn", ""},
      {"", "dtw", "NAME"},
      {"p", "processors", "N"},
      {"on", "offset-n", "N"},
      {"wt", "word-thold", "X"},
      {"ps", "print-special", ""},
      {"pc", "print-colors", ""},
      {"ls", "log-score", ""},
      {"debug", "debug-mode", ""},
      {"tdrz", "tinydiarize", ""},
      {"", "print-confidence", ""},
      {"", "suppress-regex", "REGEX"},
      {"", "grammar", "GRAMMAR"},
      {"", "grammar-rule", "RULE"},
      {"", "grammar-penalty", "X"},
      {"owts", "output-words", ""},
      {"fp", "font-path", "FILE"},
      {"oved", "ov-e-device", "NAME"},
      {"vt", "vad-threshold", "X"},
      {"vp", "vad-speech-pad-ms", "MS"},
      {"vo", "vad-samples-overlap", "X"},
      {"vspd", "vad-min-speech-duration-ms", "MS"},
      {"vsd", "vad-min-silence-duration-ms", "MS"},
      {"vmsd", "vad-max-speech-duration-s", "X"},
  });
  FlagGroup group{""};
  for (const auto& [short_name, long_name, value_name] : names) {
    const std::string spelling =
        *short_name != '\0' ? fmt::format("-{} (--{})", short_name, long_name) : fmt::format("--{}", long_name);
    group.flags.push_back({short_name, long_name, value_name, "", [spelling](const std::string&) {
                             report("note", spelling + " has no meaning in Pinna, and is ignored");
                           }});
  }
  return group;
}

std::vector<FlagGroup> command_flags(Arguments& to, Modifiers& modifiers) {
  switch (to.command) {
    case Command::transcribe:
      return {model_flags(to, modifiers),
              file_flags(to),
              input_flags(to.input),
              format_flags(to),
              transcribe_flags(to, modifiers),
              cue_flags(to),
              speaker_flags(to, modifiers),
              decoding_flags(to, modifiers),
              ignored_flags()};
    case Command::align:
      return {model_flags(to, modifiers), align_flags(to),  convert_flags(to), file_flags(to),
              input_flags(to.input),      format_flags(to), cue_flags(to)};
    case Command::listen:
      return {model_flags(to, modifiers),
              listen_flags(to),
              cue_flags(to),
              input_flags(to.input),
              speaker_flags(to, modifiers),
              decoding_flags(to, modifiers)};
    case Command::encode: return {model_flags(to, modifiers), file_flags(to), input_flags(to.input), encode_flags(to)};
    case Command::diarize:
      return {model_flags(to, modifiers), speaker_flags(to, modifiers), diarize_flags(to), file_flags(to),
              input_flags(to.input)};
    case Command::embed: return {model_flags(to, modifiers), input_flags(to.input)};
    case Command::convert: return {file_flags(to), convert_flags(to), format_flags(to), cue_flags(to)};
    case Command::inspect: return {model_flags(to, modifiers)};
    case Command::pack: return {pack_flags(to)};
    default: return {};
  }
}

void apply(const Modifiers& modifiers, Arguments& to) {
  if (modifiers.no_gpu) {
    if (to.loading.backend > PINNA_BACKEND_CPU) throw UsageError("--no-gpu contradicts --backend");
    to.loading.backend = PINNA_BACKEND_CPU;
    to.loading.device = -1;
  }
  if (to.decoding.translate != 0 && to.decoding.task == PINNA_TASK_TRANSCRIBE)
    throw UsageError("--translate contradicts --task transcribe");
  if (to.decoding.task == PINNA_TASK_TRANSLATE) to.decoding.translate = 1;
  if (to.operands.empty() && !modifiers.default_file.empty()) to.operands = {modifiers.default_file};
  if (modifiers.no_fallback) to.decoding.temperature_step = 0;
  if (modifiers.reference)
    to.decoding.reference = modifiers.word_timestamps ? PINNA_REFERENCE : PINNA_REFERENCE_FIXED_SEEK;
  if (to.decoding.detect_language_only != 0 && !to.formats.empty()) {
    report("note", "-dl makes no transcript, so no file is written");
    to.formats.clear();
    to.output_names.clear();
    to.output_folder.clear();
  }
  const bool full_json = std::ranges::count(to.formats, Format::full_json) > 0;
  if (full_json) std::erase(to.formats, Format::json);  // Both formats would be written to NAME.json.
  to.decoding.word_times = full_json || modifiers.word_timestamps || to.max_characters > 0 || to.builds_cues;
}

// Any of the flags for voices turns diarization on, and so does -orttm unless the channels give the turns.
void settle_speakers(const Modifiers& modifiers, Arguments& to) {
  const bool writes_turns = std::ranges::count(to.formats, Format::rttm) > 0;
  if (to.command == Command::align && writes_turns) throw UsageError("an alignment has no speakers for -orttm");
  if (std::ranges::count(to.voices, "-", &VoiceClip::path) > 0)
    throw UsageError("the clip of --speaker must be a file");
  if (to.command != Command::transcribe && to.command != Command::listen) return;
  const bool by_voice = modifiers.speakers || !to.voices.empty() || !to.speaker_model.empty();
  if (to.decoding.separate_channels != 0) {
    if (by_voice) throw UsageError("-di tells speakers apart by channel, and --speakers by voice: choose one");
    if (to.input.channel >= 0) throw UsageError("--channel contradicts -di, which takes all the channels");
  } else if ((by_voice || writes_turns) && to.speaker_model.empty()) {
    to.speaker_model = default_speaker_model;
  }
}

void check_cues(const Arguments& arguments) {
  if (!arguments.builds_cues) return;
  if (arguments.max_characters > 0) throw UsageError("--max-len contradicts --cues: use --cue-length");
  if (!arguments.commands_file.empty() || !arguments.templates_file.empty())
    throw UsageError("commands cannot be made into cues");
  if (arguments.cues.min_duration_ms > arguments.cues.max_duration_ms)
    throw UsageError("--cue-min-ms is more than --cue-max-ms");
}

void settle_input(Arguments& arguments) {
  InputOptions& input = arguments.input;
  if (!input.is_raw() && (input.sample_rate > 0 || input.channels > 0))
    throw UsageError("--rate and --channels describe raw samples, so they need --raw, such as --raw s16le");
  if (input.is_raw()) {
    if (input.sample_rate == 0) throw UsageError("--raw needs the sample rate, such as --rate 16000");
    if (input.track > 0) throw UsageError("raw samples have no tracks, so --track contradicts --raw");
    input.channels = std::max(input.channels, 1);
  }
  if (arguments.command != Command::listen || !arguments.played_file.empty()) return;
  if (input.track > 0) throw UsageError("--track needs a file: name it with --from");
  if (input.channel >= 0 && !input.is_raw()) throw UsageError("--channel needs a file: name it with --from");
  if (input.is_raw()) arguments.played_file = "-";
}

// As in whisper-cli, a lone argument "@FILE" stands for the lines of that file. An input that is really named so wins.
std::vector<std::string> with_argument_file(std::vector<std::string> words) {
  const bool is_lone = words.size() == 2 || (words.size() == 3 && std::ranges::count(command_names, words[1]) > 0);
  if (!is_lone || !words.back().starts_with('@') || exists(words.back())) return words;
  const std::string text = replaced(replaced(read_text_file(words.back().substr(1)), "\r\n", "\n"), "\r", "\n");
  words.pop_back();
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    // An empty line is an argument only as the prompt, the one value that may be empty.
    if (!trimmed(line).empty() || words.back() == "--prompt") words.emplace_back(trimmed(line));
  }
  return words;
}

void check_operands(const Arguments& arguments) {
  if (arguments.command == Command::inspect) {
    if (arguments.operands.size() > 1) throw UsageError("inspect takes one model");
    return;
  }
  if (arguments.command == Command::pack) {
    if (arguments.operands.size() != 1) throw UsageError("pack takes one model");
    if (arguments.packed_file.empty()) throw UsageError("pack needs a file to write: name it with -o");
    return;
  }
  const bool takes_none = arguments.command == Command::listen || arguments.command == Command::devices ||
                          arguments.command == Command::doctor;
  if (takes_none && !arguments.operands.empty())
    throw UsageError(fmt::format("unexpected argument '{}'", arguments.operands[0]));
  if (!takes_none && arguments.operands.empty()) {
    if (arguments.command == Command::convert) throw UsageError("no transcript was given");
    throw UsageError(arguments.command == Command::pull ? "no model was named" : "no audio file was given");
  }
  if (arguments.command != Command::align) return;
  if (arguments.script_files.empty()) throw UsageError("align needs a script: name it with --text");
  if (arguments.script_files.size() != arguments.operands.size())
    throw UsageError("align needs one --text for each audio file");
  if (std::ranges::count(arguments.script_files, "-") + std::ranges::count(arguments.operands, "-") > 1)
    throw UsageError("standard input can be read only once");
}

}  // namespace

Arguments parse_arguments(std::span<char*> given_words) {
  std::vector<std::string> words = with_argument_file({given_words.begin(), given_words.end()});
  Arguments arguments;
  const auto* named = std::find(command_names.begin(), command_names.end(), words.size() > 1 ? words[1] : "");
  // 0.1.0 had none of the subcommands from `pack` on, and transcribed a file of such a name.
  const bool is_recording = named != command_names.end() &&
                            named - command_names.begin() >= static_cast<int>(Command::pack) && exists(*named) &&
                            !is_folder(*named);
  if (named != command_names.end() && !is_recording) {
    arguments.command = static_cast<Command>(named - command_names.begin());
    words.erase(words.begin());
  }

  if (has_speaker_encoder(arguments.command)) arguments.model = default_speaker_model;

  Modifiers modifiers;
  bool help = false;
  std::vector<FlagGroup> groups = command_flags(arguments, modifiers);
  groups.push_back(general_flags(arguments, help));
  parse_flags(words, groups, arguments.operands);
  if (help) arguments.help = overview + flags_help(groups);
  if (arguments.help.empty()) {
    apply(modifiers, arguments);
    settle_input(arguments);
    settle_speakers(modifiers, arguments);
    check_cues(arguments);
    check_operands(arguments);
  }
  return arguments;
}

}  // namespace pinna::demo
