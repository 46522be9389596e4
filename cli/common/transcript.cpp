#include "cli/common/transcript.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <span>

#include "cli/common/names.h"
#include "cli/common/text.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {
namespace {

size_t visible_characters(const std::string& text) {
  const std::string_view visible = trimmed(text);
  return utf8::unchecked::distance(visible.begin(), visible.end());
}

// Each token goes to the piece in which its text starts. When a character spans several tokens, only the last of them
// has text, so they all go to the same piece.
void share_tokens(const std::vector<Token>& tokens, std::vector<Segment>& pieces) {
  size_t piece = 0;
  size_t offset = 0;
  for (const Token& token : tokens) {
    while (piece + 1 < pieces.size() && offset >= pieces[piece].text.size()) offset -= pieces[piece++].text.size();
    pieces[piece].tokens.push_back(token);
    offset += token.text.size();
  }
}

}  // namespace

CommandResult to_command_result(const pinna_event& event) {
  CommandResult result{{event.from_ms, event.to_ms}, event.probability, event.heard};
  for (const pinna_slot& slot : slot_values(event)) result.slots.push_back({slot.name, slot.text, slot.is_number != 0});
  return result;
}

bool is_unnamed(const std::string& speaker) { return speaker.find_first_not_of("0123456789?") == std::string::npos; }

Segment to_segment(const pinna_event& event) {
  Segment segment{.text = event.text,
                  .from_ms = event.from_ms,
                  .to_ms = event.to_ms,
                  .mean_logprob = event.mean_logprob,
                  .no_speech_probability = event.no_speech_probability,
                  .language = event.language,
                  .speaker = event.speaker,
                  .line = event.line};
  for (const pinna_token& token : tokens(event)) {
    segment.tokens.push_back(
        {{token.text, token.from_ms, token.to_ms, token.probability}, token.id, token.special != 0});
  }
  for (const pinna_word& word : words(event)) {
    segment.words.push_back({word.text, word.from_ms, word.to_ms, word.probability, {}, word.unspoken != 0});
    for (const pinna_letter& letter : letters(word)) {
      segment.words.back().letters.push_back({letter.text, letter.from_ms, letter.to_ms, letter.probability});
    }
  }
  if (event.type == PINNA_EVENT_COMMAND) {
    segment.text.insert(0, " ");
    segment.command = to_command_result(event);
  }
  return segment;
}

size_t next_break(const std::vector<Word>& words, size_t index) {
  const auto may_start_line = [](const Word& word) { return word.text[0] == ' ' || (word.text[0] & 0x80) != 0; };
  return std::find_if(words.begin() + index + 1, words.end(), may_start_line) - words.begin();
}

std::vector<Segment> split_segment(const Segment& segment, size_t max_characters) {
  if (segment.words.empty()) return {segment};
  std::vector<Segment> pieces;
  for (size_t index = 0, end = 0; index < segment.words.size(); index = end) {
    end = next_break(segment.words, index);
    const auto unbroken = std::span(segment.words).subspan(index, end - index);
    std::string text;
    for (const Word& word : unbroken) text += word.text;
    if (pieces.empty() || visible_characters(pieces.back().text + text) > max_characters) {
      pieces.push_back({.from_ms = unbroken.front().from_ms,
                        .mean_logprob = segment.mean_logprob,
                        .no_speech_probability = segment.no_speech_probability,
                        .language = segment.language,
                        .speaker = segment.speaker,
                        .line = segment.line});
    }
    pieces.back().text += text;
    pieces.back().to_ms = unbroken.back().to_ms;
    pieces.back().words.insert(pieces.back().words.end(), unbroken.begin(), unbroken.end());
  }
  share_tokens(segment.tokens, pieces);
  return pieces;
}

void TranscriptInfo::set_model(const std::string& name, const pinna_model_info& model) {
  system = fmt::format("Pinna {} | {} | {} | {}", pinna_version(), backend_names.at(model.device->backend),
                       model.device->name, precision_names.at(model.precision));
  model_name = name;
  model_shape = model.name;
  dimensions = {.mels = model.mels,
                .width = model.width,
                .heads = model.heads,
                .encoder_layers = model.encoder_layers,
                .decoder_layers = model.decoder_layers,
                .vocabulary = model.vocabulary,
                .window_frames = model.window_frames,
                .max_tokens = model.max_tokens};
  multilingual = split(model.languages, " ").size() > 1;
}

void TranscriptInfo::update(const pinna_event& event) {
  if (event.type == PINNA_EVENT_LANGUAGE) {
    language = event.text;
    language_probability = event.probability;
  } else if (event.type == PINNA_EVENT_UNTRANSCRIBED) {
    untranscribed.push_back({event.from_ms, event.to_ms});
  } else if (event.type == PINNA_EVENT_UNSPOKEN) {
    unspoken.push_back(to_segment(event));
  } else if (event.type == PINNA_EVENT_TURN) {
    turns.push_back({{event.from_ms, event.to_ms}, event.speaker});
  } else if (event.type == PINNA_EVENT_COMMAND && event.command < 0) {
    unmatched.push_back(to_command_result(event));
  } else if (event.type == PINNA_EVENT_DONE) {
    duration_ms = event.to_ms;
    no_speech = event.no_speech != 0;
  }
}

}  // namespace pinna::demo
