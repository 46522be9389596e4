#include "models/whisper/commands.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace pinna::whisper {
namespace {

constexpr int patience = 3;  // short commands that fit badly end early, and must not end the search for a long one
constexpr int spare_tokens = 4;
constexpr float match_margin = 4.0F;

// From U+0E00 on are the scripts that put no space before a word.
bool is_unspaced(const std::string& text) { return static_cast<unsigned char>(text.front()) >= 0xe0; }

// The first `most` spellings of each command, bare and with each mark that may end it.
std::vector<TokenIds> tokenise(const Tokenizer& tokenizer, const std::vector<std::vector<std::string>>& spellings,
                               size_t most) {
  const std::vector<TokenIds> spaced_endings = {{}, tokenizer.encode("."), tokenizer.encode("?")};
  const std::vector<TokenIds> unspaced_endings = {{}, tokenizer.encode("。")};
  std::vector<TokenIds> phrases;
  for (const std::vector<std::string>& ways : spellings) {
    for (const std::string& spelling : std::span(ways).first(std::min(most, ways.size()))) {
      const TokenIds tokens = tokenizer.encode(is_unspaced(spelling) ? spelling : " " + spelling);
      for (const TokenIds& ending : is_unspaced(spelling) ? unspaced_endings : spaced_endings) {
        TokenIds& phrase = phrases.emplace_back(tokens);
        phrase.insert(phrase.end(), ending.begin(), ending.end());
      }
    }
  }
  return phrases;
}

}  // namespace

float CommandList::Evidence::score() const {
  return command < 0 ? 0 : std::exp2(std::min(command_logprob - free_logprob, 0.0F) / match_margin);
}

bool CommandList::Evidence::matches() const { return score() >= 0.5F; }

CommandList::CommandList(Session& session, const Tokenizer& tokenizer, const WindowDecoder& decoder,
                         std::span<const std::string> commands, const Caller& caller)
    : session_(session),
      tokenizer_(tokenizer),
      decoder_(decoder),
      caller_(caller),
      commands_(commands.begin(), commands.end()) {
  std::vector<std::vector<std::string>> spellings;
  for (const std::string& command : commands) {
    const std::string key = speller_.key(command);
    if (key.empty()) fail(ErrorCode::invalid_argument, "the command \"", command, "\" has no words");
    index_by_key_.try_emplace(key, static_cast<int>(spellings.size()));
    spellings.push_back(speller_.spellings(command));
  }
  // A list too large for all its spellings makes do with the likeliest.
  for (size_t most = 5; !automaton_; most /= 2) {
    const std::vector<TokenIds> phrases = tokenise(tokenizer, spellings, most);
    most_tokens_ = std::min<int>(std::ranges::max(phrases, {}, &TokenIds::size).size() + spare_tokens, max_new_tokens);
    try {
      automaton_ = std::make_shared<TokenAutomaton>(allow_only_phrases(phrases, tokenizer.special().end_of_text));
    } catch (const Error&) {
      if (most == 1) throw;
    }
  }
}

int CommandList::find(const Hypothesis& hypothesis) const {
  const auto found = index_by_key_.find(speller_.key(tokenizer_.decode(hypothesis.tokens)));
  return hypothesis.ended && found != index_by_key_.end() ? found->second : -1;
}

CommandList::Evidence CommandList::weigh(const std::shared_ptr<const Window>& window, int language,
                                         Evidence known) const {
  SearchOptions options{.prompt = decoder_.prompt(language, {}), .max_tokens = most_tokens_};
  options.prompt.push_back(tokenizer_.special().no_timestamps);

  options.phase = phase_first_plain;
  const Hypothesis free = session_.search(window, options, caller_).hypotheses.front();
  known.free_logprob = std::max(known.free_logprob, free.logprob);
  std::vector<Hypothesis> candidates = {free};
  if (find(free) < 0) {
    options.phase = phase_listed;
    options.width = default_beams;
    options.patience = patience;
    options.automaton = automaton_;
    candidates = session_.search(window, options, caller_).hypotheses;
  }
  for (const Hypothesis& candidate : candidates) {
    if (const int command = find(candidate); command >= 0 && candidate.logprob > known.command_logprob) {
      known.command = command;
      known.command_logprob = candidate.logprob;
    }
  }
  return known;
}

Heard CommandList::verdict(const Evidence& evidence) const {
  if (!evidence.matches()) return {.score = evidence.score()};
  return {.text = {.text = commands_[evidence.command]}, .command = evidence.command, .score = evidence.score()};
}

}  // namespace pinna::whisper
