// A model of any dimensions with no file behind it. Each weight is made when it is read.
#include <map>
#include <random>
#include <utility>

#include "models/random_weights.h"
#include "models/whisper/stored_checkpoint.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {
namespace {

struct RandomWeight {
  WeightShape weight;
  uint64_t seed;
};

// The first 256 tokens are the single bytes. The others are strings of letters, each with and without a leading space.
std::vector<std::string> made_up_tokens(int count) {
  constexpr int bytes = 256;
  constexpr int letters = 26;
  std::vector<std::string> tokens(count);
  for (int id = 0; id < bytes; ++id) tokens[id] = static_cast<char>(id);
  for (int id = bytes; id < count; ++id) {
    if (id % 2 == 0) tokens[id] += ' ';
    for (int rest = id / 2; rest > 0; rest /= letters) tokens[id] += static_cast<char>('a' + rest % letters);
  }
  return tokens;
}

}  // namespace

Checkpoint random_checkpoint(const Dimensions& dimensions, uint64_t seed) {
  std::mt19937_64 seeds(seed);
  std::map<std::string, RandomWeight, std::less<>> recipes;
  for (const WeightShape& weight : weight_shapes(dimensions)) recipes[weight.name] = {weight, seeds()};
  return {.dimensions = dimensions,
          .tokens = made_up_tokens(SpecialTokens(dimensions.vocabulary, dimensions.added_tokens).end_of_text),
          .alignment_heads = default_alignment_heads(dimensions),
          .format = WeightFormat::f16,
          .read = [recipes = std::move(recipes)](std::string_view name, const std::stop_token&) {
            const RandomWeight& recipe = weight_named(recipes, name);
            return random_weight(name, recipe.weight.shape, recipe.seed);
          }};
}

}  // namespace pinna::whisper
