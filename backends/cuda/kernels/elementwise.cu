// Add, Gelu, Geglu and GegluBackward. A team takes a segment of a row, and each thread two packs of it, which it reads
// before it writes, so the output may be an input. Bound by memory.
#include "backends/cuda/kernels/gelu.cuh"
#include "backends/cuda/kernels/row_team.cuh"

namespace pinna::cuda {
namespace {

template <class Source, class Kind, class Visit>
PINNA_INLINE void visit_segment(const RowShape& shape, const Source& source, const Row<Kind>& out, Visit visit) {
  auto share = share_row<ElementwiseArguments::packs>(source, out, shape.cols);
  share.load(shape.segments == 1 ? 0 : blockIdx.x % shape.segments);
  share.each(visit);
}

template <class Kind>
PINNA_INLINE auto gate_and_up(const View& view, int64_t row, int cols) {
  return both(LooseRow<Kind>(view, row), LooseRow<Kind>(view, row, cols));
}

// The addend may be a bias, whose one row has no stride.
template <class Kind>
PINNA_INLINE void add_gelu(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  visit_segment(op.shape, RowSum<Row<Kind>, LooseRow<Kind>>{{{op.x, row}, {op.y, row}}}, out, [&](int col, auto& sum) {
    activate(op.form, sum.values);
    out.store(col, sum);
  });
}

template <class Kind>
PINNA_INLINE void plain_gelu(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  visit_segment(op.shape, Row<Kind>(op.x, row), out, [&](int col, auto& x) {
    activate(op.form, x.values);
    out.store(col, x);
  });
}

template <class Kind>
PINNA_INLINE void geglu(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  visit_segment(op.shape, gate_and_up<Kind>(op.x, row, op.shape.cols), out,
                [&]<int N>(int col, Both<Pack<N>, Pack<N>>& x) {
                  activate(op.form, x.first.values);
#pragma unroll
                  for (int i = 0; i < N; ++i) x.first[i] *= x.second[i];
                  out.store(col, x.first);
                });
}

// Turns gate and up into their gradients.
template <Form form, int N>
PINNA_INLINE void differentiate(Both<Pack<N>, Pack<N>>& x, const Pack<N>& d_out) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const float gate = x.first[i];
    x.first[i] = d_out[i] * x.second[i] * gelu_slope<form>(gate);
    x.second[i] = d_out[i] * gelu<form>(gate);
  }
}

template <class Kind>
PINNA_INLINE void geglu_backward(const ElementwiseArguments& op, int64_t row) {
  const Row<Kind> d_gate(op.out, row);
  const LooseRow<Kind> d_up(op.out, row, op.shape.cols);
  const auto source = both(gate_and_up<Kind>(op.x, row, op.shape.cols), LooseRow<Kind>(op.y, row));
  visit_segment(op.shape, source, d_gate, [&](int col, auto& values) {
    auto& [x, d_out] = values;
    switch (op.form) {
      // The slopes of these two would multiply a rough gate's error.
      case Form::tanh:
      case Form::rough_tanh: differentiate<Form::tanh>(x, d_out); break;
      case Form::quick:
      case Form::rough_quick: differentiate<Form::quick>(x, d_out); break;
      case Form::rough_erf: differentiate<Form::rough_erf>(x, d_out); break;
      default: differentiate<Form::erf>(x, d_out);
    }
    d_gate.store(col, x.first);
    d_up.store(col, x.second);
  });
}

}  // namespace

PINNA_ROW_KERNELS(add_gelu, ElementwiseArguments)
PINNA_ROW_KERNELS(plain_gelu, ElementwiseArguments)
PINNA_ROW_KERNELS(geglu, ElementwiseArguments)
PINNA_ROW_KERNELS(geglu_backward, ElementwiseArguments)

}  // namespace pinna::cuda
