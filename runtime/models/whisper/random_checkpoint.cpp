// A model of any dimensions with no file behind it. Each weight is made when it is read.
#include <bit>
#include <cmath>
#include <map>
#include <random>
#include <utility>

#include "core/half.h"
#include "models/whisper/stored_checkpoint.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {
namespace {

struct RandomWeight {
  WeightShape weight;
  uint64_t seed;
};

// Draws uniformly from (-1, 1), and never gives 0. The standard library's distributions are avoided because their
// results differ between implementations.
float draw(std::mt19937_64& random) { return (static_cast<float>(random() >> 52) + 0.5F) / 2048 - 1; }

HostMatrix random_vector(int64_t size, float centre, std::mt19937_64& random) {
  constexpr float spread = 0.1F;
  std::vector<float> values(size);
  for (float& value : values) value = centre + spread * draw(random);
  return HostMatrix::from_floats(values, 1, size);
}

// Drawing each of large-v3's values would take many seconds, so each row is copied from a different offset in
// one short array of random values.
HostMatrix random_matrix(int64_t rows, int64_t cols, std::mt19937_64& random) {
  const float bound = std::sqrt(3.0F / static_cast<float>(cols));  // This makes a row's L2 norm about 1.
  const uint64_t starts = std::bit_ceil<uint64_t>(rows);
  std::vector<uint16_t> run(starts + cols);
  for (uint16_t& value : run) value = float_to_f16(bound * draw(random));

  HostMatrix matrix{.format = WeightFormat::f16, .rows = rows, .cols = cols};
  matrix.values.reserve(rows * cols * sizeof(uint16_t));
  const uint64_t step = random() | 1;  // An odd step modulo a power of two repeats no offset.
  for (int64_t row = 0; row < rows; ++row) {
    const auto bytes = std::as_bytes(std::span(run).subspan(row * step % starts, cols));
    matrix.values.insert(matrix.values.end(), bytes.begin(), bytes.end());
  }
  return matrix;
}

HostMatrix make_weight(const RandomWeight& recipe) {
  const auto& [name, shape] = recipe.weight;
  std::mt19937_64 random(recipe.seed);
  if (shape.size() == 1) return random_vector(shape[0], name.ends_with(".bias") ? 0 : 1, random);
  return random_matrix(shape[0], shape.size() == 2 ? shape[1] : shape[1] * shape[2], random);
}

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
            return make_weight(weight_named(recipes, name));
          }};
}

}  // namespace pinna::whisper
