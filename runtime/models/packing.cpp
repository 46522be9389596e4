#include "models/packing.h"

#include <algorithm>

#include "core/half.h"

namespace pinna {
namespace {

HostMatrix in_f32(const HostMatrix& matrix) {
  return HostMatrix::from_floats(matrix.to_floats(), matrix.rows, matrix.cols);
}

HostMatrix in_f16(const HostMatrix& matrix) {
  const std::vector<float> floats = matrix.to_floats();
  std::vector<uint16_t> halves(floats.size());
  std::ranges::transform(floats, halves.begin(), float_to_f16);
  const auto bytes = std::as_bytes(std::span(halves));
  return {
      .format = WeightFormat::f16, .rows = matrix.rows, .cols = matrix.cols, .values = {bytes.begin(), bytes.end()}};
}

// A weight is never widened, except that the format has no blocks with minimums. `exact` keeps those in f32.
HostMatrix narrowed(HostMatrix matrix, Precision precision, bool is_matrix, const std::stop_token& stop) {
  const bool has_minimums = !matrix.minimums.empty();
  const bool can_quantise = is_matrix && matrix.cols % quantised_block == 0;
  if (matrix.format == WeightFormat::int8) {
    if (can_quantise && !has_minimums) return matrix;
    return precision == Precision::exact || !can_quantise ? in_f32(matrix) : quantised(in_f32(matrix), stop);
  }
  if (precision == Precision::fast && can_quantise) return quantised(std::move(matrix), stop);
  return precision != Precision::exact && matrix.format == WeightFormat::f32 ? in_f16(matrix) : matrix;
}

}  // namespace

void pack_model(const ModelFiles& files, Precision precision, const std::string& path, Listener& listener,
                const std::stop_token& stop) {
  const ModelContents contents = files.contents();
  size_t done = 0;
  std::vector<WeightToPack> weights;
  for (const ModelContents::Weight& weight : contents.weights) {
    const auto read = [&] {
      listener.on_progress(static_cast<float>(done++) / static_cast<float>(contents.weights.size()), 0);
      return narrowed(contents.read(weight.name, stop), std::min(precision, weight.narrowest), weight.shape.size() == 2,
                      stop);
    };
    weights.push_back({weight.name, weight.shape, read});
  }
  write_packed_model(path, contents.header, weights);
}

}  // namespace pinna
