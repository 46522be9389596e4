#include "decoding/command_set.h"

#include <algorithm>
#include <cmath>

#include "core/edit_distance.h"
#include "core/error.h"
#include "text/contradiction.h"
#include "text/phonetic_key.h"

namespace pinna {
namespace {

constexpr size_t shortlist_size = 4;

// The following are in nats, and were chosen on the `game` set of bench/commands.
// A command gets the first penalty for each sound in which it differs from the free text, and the second in proportion
// to the share of its sounds that differ. Without the first, one wrong word would hardly count in a long command.
constexpr float penalty_per_sound = 1.5F;
constexpr float penalty_for_all_sounds = 5;
// A verdict is sure only if the best command leads the runner-up by this much.
constexpr float sure_lead = 2;

// Returns the edit distance between two phonetic keys, scaled to lie from 0 to 1.
float sound_distance(const std::string& one, const std::string& other) {
  return EditDistance(one).append(other) / static_cast<float>(std::max<size_t>({one.size(), other.size(), 1}));
}

float sound_penalty(const std::string& one, const std::string& other) {
  return penalty_per_sound * EditDistance(one).append(other) + penalty_for_all_sounds * sound_distance(one, other);
}

}  // namespace

CommandMatch CommandEvidence::verdict() const {
  const bool sure = consistent && shortfall <= std::min(sure_shortfall, runner_up_shortfall - sure_lead);
  return {.phrase = matches() ? best : CommandPhrase{},
          .heard = heard,
          .score = consistent ? std::exp2(-std::max(shortfall, 0.0F) / match_shortfall) : 0,
          .doubtful = !sure && (repeats || shortfall < hopeless_shortfall)};
}

CommandSet::CommandSet(const Commands& commands, const std::function<void(std::string)>& warn)
    : templates_(parse_command_templates(commands.templates)),
      templates_by_letters_(templates_, normaliser_,
                            [this](std::string_view text) { return normaliser_.letters(text); }),
      templates_by_sound_(templates_, normaliser_, [this](std::string_view text) { return sound_of(text); }) {
  if (commands.phrases.empty() && templates_.empty()) {
    fail(ErrorCode::invalid_argument, "the command templates hold only comments: write a template on each line");
  }
  for (const std::string& phrase : commands.phrases) {
    const std::string key = normaliser_.key(phrase);
    if (key.empty()) fail(ErrorCode::invalid_argument, "the command \"", phrase, "\" has no words");
    const auto [entry, is_new] = index_by_key_.try_emplace(key, static_cast<int>(listed_.size()));
    if (!is_new) {
      warn(concat("the command \"", phrase, "\" will be reported as \"", listed_[entry->second].text,
                  "\", which is spoken the same"));
    }
    listed_.push_back({phrase, sound_of(phrase)});
  }
}

std::string CommandSet::sound_of(std::string_view text) const { return phonetic_key(normaliser_.letters(text)); }

const CommandTemplate* CommandSet::template_of(int command) const {
  return command >= std::ssize(listed_) ? &templates_[command - listed_.size()] : nullptr;
}

CommandSet::PhrasesByKey CommandSet::shortlist(const std::string& heard) const {
  const std::string sound = sound_of(heard);
  std::vector<std::pair<float, int>> ranking;
  ranking.reserve(index_by_key_.size());
  for (const auto& [key, index] : index_by_key_) {
    ranking.emplace_back(sound_distance(listed_[index].phonetic_key, sound), index);
  }
  std::ranges::sort(ranking);
  ranking.resize(std::min(ranking.size(), shortlist_size));

  PhrasesByKey phrases;
  const auto add = [&](const CommandPhrase& phrase) { phrases.try_emplace(normaliser_.key(phrase.text), phrase); };
  for (const auto& [distance, index] : ranking) add({index, listed_[index].text});
  for (const TemplateIndex* index : {&templates_by_letters_, &templates_by_sound_}) {
    for (CommandPhrase& phrase : index->nearest(heard, shortlist_size)) {
      phrase.command += static_cast<int>(listed_.size());
      add(phrase);
    }
  }
  return phrases;
}

std::optional<CommandPhrase> CommandSet::find(const std::string& key, const PhrasesByKey& shortlisted) const {
  if (const auto listed = index_by_key_.find(key); listed != index_by_key_.end()) {
    return CommandPhrase{listed->second, listed_[listed->second].text};
  }
  const auto found = shortlisted.find(key);
  return found != shortlisted.end() ? std::optional(found->second) : std::nullopt;
}

bool CommandSet::take_exact_match(CommandEvidence& evidence, const PhrasesByKey& shortlisted) const {
  const std::optional<CommandPhrase> exact = find(normaliser_.key(evidence.heard), shortlisted);
  if (!exact) return false;
  evidence.best = *exact;
  evidence.shortfall = 0;
  evidence.consistent = true;
  return true;
}

void CommandSet::consider(CommandEvidence& evidence, const CommandPhrase& phrase, float logprob) const {
  const std::string& heard = evidence.heard;
  const float shortfall = evidence.baseline - logprob + sound_penalty(sound_of(phrase.text), sound_of(heard));
  evidence.runner_up_shortfall = std::min(evidence.runner_up_shortfall, std::max(shortfall, evidence.shortfall));
  if (shortfall >= evidence.shortfall) return;
  evidence.best = phrase;
  evidence.shortfall = shortfall;
  evidence.consistent = !normaliser_.goes_beyond(heard, phrase.text) &&
                        !contradicts(normaliser_.words(heard), normaliser_.words(phrase.text));
}

CommandEvidence CommandSet::weigh(const std::string& heard, const Scorer& logprob_of) const {
  CommandEvidence evidence{.heard = heard, .baseline = std::max(logprob_of(heard), CommandEvidence::lowest_baseline)};
  const PhrasesByKey shortlisted = shortlist(heard);
  if (take_exact_match(evidence, shortlisted)) return evidence;
  for (const auto& [key, phrase] : shortlisted) consider(evidence, phrase, logprob_of(phrase.text));
  return evidence;
}

}  // namespace pinna
