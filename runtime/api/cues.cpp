// Implements the functions of pinna.h for subtitle cues.
#include "text/cues.h"

#include "api/arguments.h"
#include "api/boundary.h"

using namespace pinna;

namespace {

constexpr CueOptions usual_cues;
constexpr pinna_cue_options default_cue_options{.max_lines = usual_cues.max_lines,
                                                .line_length = usual_cues.line_length,
                                                .cjk_line_length = usual_cues.cjk_line_length,
                                                .characters_per_second = usual_cues.characters_per_second,
                                                .min_duration_ms = usual_cues.min_duration_ms,
                                                .max_duration_ms = usual_cues.max_duration_ms};
constexpr int64_t max_word_bytes = 1 << 20;

CueOptions read_cue_options(const pinna_cue_options* given) {
  constexpr int most_lines = 3;
  constexpr int longest_line = 100;
  constexpr int fastest_reading = 1000;
  check_initialised(given, "pinna_cue_options");
  const pinna_cue_options options = with_defaults(given, default_cue_options);
  check_range("max_lines", options.max_lines, 1, most_lines);
  check_range("line_length", options.line_length, 1, longest_line);
  check_range("cjk_line_length", options.cjk_line_length, 1, longest_line);
  check_range("characters_per_second", options.characters_per_second, 1, fastest_reading);
  check_range("max_duration_ms", static_cast<double>(options.max_duration_ms), 1, max_time_ms);
  check_range("min_duration_ms", static_cast<double>(options.min_duration_ms), 0, options.max_duration_ms);
  check_range("earliest_ms", static_cast<double>(options.earliest_ms), 0, max_time_ms);
  check_range("label_length", options.label_length, 0, longest_line);
  return {options.max_lines,       options.line_length,           options.cjk_line_length, options.min_duration_ms,
          options.max_duration_ms, options.characters_per_second, options.earliest_ms,     options.label_length};
}

std::vector<Word> read_words(const pinna_array* given) {
  if (given == nullptr || (given->count > 0 && (given->items == nullptr || given->stride < sizeof(pinna_word)))) {
    fail(ErrorCode::invalid_argument, "the words must be an array whose stride is at least the size of a pinna_word");
  }
  std::vector<Word> words;
  for (size_t index = 0; index < given->count; ++index) {
    pinna_word word;
    std::memcpy(&word, static_cast<const char*>(given->items) + index * given->stride, sizeof word);
    if (word.unspoken != 0) continue;
    check_range("a word's start", static_cast<double>(word.from_ms), 0, max_time_ms);
    check_range("a word's end", static_cast<double>(word.to_ms), 0, max_time_ms);
    words.push_back({read_text("a word", word.text, max_word_bytes), word.from_ms, word.to_ms, word.probability,
                     read_text("a speaker", word.speaker, max_word_bytes)});
  }
  return words;
}

}  // namespace

void pinna_cue_options_init(pinna_cue_options* options, size_t size) {
  init_struct(options, size, default_cue_options);
}

pinna_job pinna_build_cues(pinna_engine* engine, const pinna_array* words, const pinna_cue_options* options) {
  return submit(engine, [&] { return engine->engine.build_cues(read_words(words), read_cue_options(options)); });
}
