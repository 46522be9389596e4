// The Add, Multiply, Activate, Glu and GluBackward ops. A team of threads (see row_team.cuh) takes one segment of a
// row. Each thread reads its two packs before it writes them, so the output may alias an input. Memory bandwidth bounds
// them.
#include "backends/cuda/kernels/activation.cuh"
#include "backends/cuda/kernels/row_team.cuh"

namespace pinna::cuda {
namespace {

template <class Source, class Kind, class Visit>
PINNA_INLINE void visit_segment(const RowShape& shape, const Source& source, const Row<Kind>& out, Visit visit) {
  auto slice = slice_row<ElementwiseArguments::packs>(source, out, shape.cols);
  slice.load(shape.segments == 1 ? 0 : blockIdx.x % shape.segments);
  slice.each(visit);
}

template <class Kind>
PINNA_INLINE auto gate_and_up(const View& view, int64_t row, int cols) {
  return both(LooseRow<Kind>(view, row), LooseRow<Kind>(view, row, cols));
}

// Stores activation(combine(the source's values)).
template <class Kind, class Source, class Combine>
PINNA_INLINE void map_row(const ElementwiseArguments& op, int64_t row, const Source& source, Combine combine) {
  const Row<Kind> out(op.out, row);
  visit_segment(op.shape, source, out, [&](int col, const auto& values) {
    auto result = combine(values);
    activate(op.activation, result.values);
    out.store(col, result);
  });
}

template <class Kind>
PINNA_INLINE auto x_and_y(const ElementwiseArguments& op, int64_t row) {
  return both(Row<Kind>(op.x, row),
              LooseRow<Kind>(op.y, op.y_repeats.value == 1 ? row : divide(row, op.y_repeats).whole));
}

template <class Kind>
PINNA_INLINE void add(const ElementwiseArguments& op, int64_t row) {
  map_row<Kind>(op, row, x_and_y<Kind>(op, row), [](const auto& pair) { return pair.first + pair.second; });
}

template <class Kind>
PINNA_INLINE void multiply(const ElementwiseArguments& op, int64_t row) {
  map_row<Kind>(op, row, x_and_y<Kind>(op, row), [&](const auto& pair) { return pair.first * pair.second * op.scale; });
}

template <class Kind>
PINNA_INLINE void multiply_add(const ElementwiseArguments& op, int64_t row) {
  map_row<Kind>(op, row, both(x_and_y<Kind>(op, row), LooseRow<Kind>(op.bias, 0)),
                [](const auto& all) { return all.first.first * all.first.second + all.second; });
}

template <class Kind>
PINNA_INLINE void scale(const ElementwiseArguments& op, int64_t row) {
  map_row<Kind>(op, row, Row<Kind>(op.x, row), [&](const auto& x) { return x * op.scale; });
}

template <class Kind>
PINNA_INLINE void glu(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  visit_segment(op.shape, gate_and_up<Kind>(op.x, row, op.shape.cols), out, [&](int col, auto& x) {
    activate(op.activation, x.first.values);
    out.store(col, x.first * x.second);
  });
}

// Replaces a GLU's gate (x.first) and up (x.second) inputs with their gradients.
template <KernelActivation kind, int N>
PINNA_INLINE void differentiate(Both<Pack<N>, Pack<N>>& x, const Pack<N>& d_out) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const float gate = x.first[i];
    x.first[i] = d_out[i] * x.second[i] * derivative<kind>(gate);
    x.second[i] = d_out[i] * activated<kind>(gate);
  }
}

template <class Kind>
PINNA_INLINE void glu_backward(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> d_gate(op.out, row);
  const LooseRow<Kind> d_up(op.out, row, op.shape.cols);
  const auto source = both(gate_and_up<Kind>(op.x, row, op.shape.cols), LooseRow<Kind>(op.y, row));
  visit_segment(op.shape, source, d_gate, [&](int col, auto& values) {
    using enum KernelActivation;
    auto& [x, d_out] = values;
    switch (op.activation) {
      // The derivatives of these three would amplify the approximate sigmoid's error, so they always use the exact one.
      case gelu_tanh:
      case approximate_gelu_tanh: differentiate<gelu_tanh>(x, d_out); break;
      case gelu_quick:
      case approximate_gelu_quick: differentiate<gelu_quick>(x, d_out); break;
      case silu:
      case approximate_silu: differentiate<silu>(x, d_out); break;
      case relu: differentiate<relu>(x, d_out); break;
      case sigmoid: differentiate<sigmoid>(x, d_out); break;
      case tanh: differentiate<tanh>(x, d_out); break;
      case approximate_gelu_erf: differentiate<approximate_gelu_erf>(x, d_out); break;
      default: differentiate<gelu_erf>(x, d_out);
    }
    d_gate.store(col, x.first);
    d_up.store(col, x.second);
  });
}

}  // namespace

PINNA_ROW_KERNELS(add, ElementwiseArguments)
PINNA_ROW_KERNELS(multiply, ElementwiseArguments)
PINNA_ROW_KERNELS(multiply_add, ElementwiseArguments)
PINNA_ROW_KERNELS(scale, ElementwiseArguments)
PINNA_ROW_KERNELS(glu, ElementwiseArguments)
PINNA_ROW_KERNELS(glu_backward, ElementwiseArguments)

}  // namespace pinna::cuda
