// The Add, Gelu, Geglu and GegluBackward ops. A team of threads (see row_team.cuh) takes one segment of a row. Each
// thread reads its two packs before it writes them, so the output may alias an input. Memory bandwidth bounds them.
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

// Computes activation(x + y). If y is a bias, its view has a stride of 0, so every row reads the same values.
template <class Kind>
PINNA_INLINE void add_gelu(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  visit_segment(op.shape, RowSum<Row<Kind>, LooseRow<Kind>>{{{op.x, row}, {op.y, row}}}, out, [&](int col, auto& sum) {
    activate(op.activation, sum.values);
    out.store(col, sum);
  });
}

template <class Kind>
PINNA_INLINE void gelu_only(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  visit_segment(op.shape, Row<Kind>(op.x, row), out, [&](int col, auto& x) {
    activate(op.activation, x.values);
    out.store(col, x);
  });
}

template <class Kind>
PINNA_INLINE void geglu(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  visit_segment(op.shape, gate_and_up<Kind>(op.x, row, op.shape.cols), out,
                [&]<int N>(int col, Both<Pack<N>, Pack<N>>& x) {
                  activate(op.activation, x.first.values);
#pragma unroll
                  for (int i = 0; i < N; ++i) x.first[i] *= x.second[i];
                  out.store(col, x.first);
                });
}

// Replaces GEGLU's gate (x.first) and up (x.second) inputs with their gradients.
template <KernelActivation kind, int N>
PINNA_INLINE void differentiate(Both<Pack<N>, Pack<N>>& x, const Pack<N>& d_out) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const float gate = x.first[i];
    x.first[i] = d_out[i] * x.second[i] * gelu_derivative<kind>(gate);
    x.second[i] = d_out[i] * gelu<kind>(gate);
  }
}

template <class Kind>
PINNA_INLINE void geglu_backward(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> d_gate(op.out, row);
  const LooseRow<Kind> d_up(op.out, row, op.shape.cols);
  const auto source = both(gate_and_up<Kind>(op.x, row, op.shape.cols), LooseRow<Kind>(op.y, row));
  visit_segment(op.shape, source, d_gate, [&](int col, auto& values) {
    auto& [x, d_out] = values;
    switch (op.activation) {
      // The derivatives of the tanh and quick variants would amplify the approximate sigmoid's error, so they always
      // use the exact one.
      case KernelActivation::tanh:
      case KernelActivation::approximate_tanh: differentiate<KernelActivation::tanh>(x, d_out); break;
      case KernelActivation::quick:
      case KernelActivation::approximate_quick: differentiate<KernelActivation::quick>(x, d_out); break;
      case KernelActivation::approximate_erf: differentiate<KernelActivation::approximate_erf>(x, d_out); break;
      default: differentiate<KernelActivation::erf>(x, d_out);
    }
    d_gate.store(col, x.first);
    d_up.store(col, x.second);
  });
}

}  // namespace

PINNA_ROW_KERNELS(add_gelu, ElementwiseArguments)
PINNA_ROW_KERNELS(gelu_only, ElementwiseArguments)
PINNA_ROW_KERNELS(geglu, ElementwiseArguments)
PINNA_ROW_KERNELS(geglu_backward, ElementwiseArguments)

}  // namespace pinna::cuda
