// An app's commands, and how to judge whether an utterance is one of them. A model always finds some command likeliest,
// so that is weighed against the free text: what the model writes when nothing constrains it.
#pragma once

#include <limits>
#include <map>

#include "text/template_index.h"

namespace pinna {

// The commands that an app listens for. They are numbered in this order: the phrases, and then the templates.
struct Commands {
  bool empty() const { return phrases.empty() && templates.empty(); }

  std::vector<std::string> phrases;
  std::string templates;  // There is one on each line.
};

struct CommandMatch {
  CommandPhrase phrase;  // Its `command` is -1 if nothing matched.
  std::string heard;     // This is the free text.
  // This is 1 for a command that is as likely as the free text, and 0.5 at the edge of a match. Without a match, it is
  // the score of the best command, or 0 if the free text rules that out.
  float score = 0;
  bool doubtful = false;  // A pass over the model's full window might decide otherwise.
};

struct CommandEvidence {
  static constexpr float infinity = std::numeric_limits<float>::infinity();
  // The following are in nats, and were chosen on the `game` set of bench/commands.
  // The baseline is never taken as lower than this. Garbled speech makes the free text so unlikely that any command
  // would come close to it.
  static constexpr float lowest_baseline = -8;
  // A command matches if its shortfall is at most this.
  static constexpr float match_shortfall = 10;
  // For a shortfall between these two, a pass over the full window often changes the verdict.
  static constexpr float sure_shortfall = 4;
  static constexpr float hopeless_shortfall = 23;

  bool matches() const { return consistent && shortfall <= match_shortfall; }
  CommandMatch verdict() const;

  CommandPhrase best;  // This is the best command, however bad it is.
  std::string heard;
  // The shortfall is how much less likely a command is than the free text, plus a penalty for sounding unlike it.
  float shortfall = infinity;
  float runner_up_shortfall = infinity;
  float baseline = -infinity;  // This is the free text's log-probability.
  float no_speech_probability = 0;
  // The free text ended in time, has no words beyond the best command's, and does not contradict it.
  bool consistent = false;
  bool repeats = false;  // The free text says something twice, which is the usual fault of a fitted window.
};

class CommandSet {
 public:
  using PhrasesByKey = std::map<std::string, CommandPhrase>;  // The keys are TextNormaliser's.
  // Returns the log-probability that the utterance is this text.
  using Scorer = std::function<float(std::string_view text)>;

  // Fails if a phrase has nothing to pronounce or a template is wrong. It calls `warn` for each phrase that is spoken
  // like an earlier one.
  CommandSet(const Commands& commands, const std::function<void(std::string)>& warn);
  CommandSet(const CommandSet&) = delete;
  CommandSet& operator=(const CommandSet&) = delete;

  const TextNormaliser& normaliser() const { return normaliser_; }
  const std::vector<CommandTemplate>& templates() const { return templates_; }
  // Returns null if the command is a listed phrase, or none.
  const CommandTemplate* template_of(int command) const;

  // Judges the free text `heard`, for a model that can score any text. One that has to search uses the steps below.
  CommandEvidence weigh(const std::string& heard, const Scorer& logprob_of) const;

  // Returns the few phrases that are most like the free text. A template's phrases are found in no other way.
  PhrasesByKey shortlist(const std::string& heard) const;
  std::optional<CommandPhrase> find(const std::string& key, const PhrasesByKey& shortlisted) const;
  // If the free text spells a command, this makes that the best one and returns true.
  bool take_exact_match(CommandEvidence& evidence, const PhrasesByKey& shortlisted) const;
  // Makes a phrase other than the free text the best command or the runner-up, if it is good enough.
  void consider(CommandEvidence& evidence, const CommandPhrase& phrase, float logprob) const;

 private:
  struct Listed {
    std::string text;
    std::string phonetic_key;
  };

  std::string sound_of(std::string_view text) const;

  const TextNormaliser normaliser_;
  const std::vector<CommandTemplate> templates_;
  const TemplateIndex templates_by_letters_;
  const TemplateIndex templates_by_sound_;
  std::vector<Listed> listed_;
  std::map<std::string, int> index_by_key_;
};

}  // namespace pinna
