// Add, Gelu, Geglu and GegluBackward. A team takes a segment of a row, and each thread two packs of it, which it reads
// before it writes, so the output may be an input. Bound by memory.
#include "backends/cuda/kernels/gelu.cuh"
#include "backends/cuda/kernels/row_team.cuh"

namespace pinna::cuda {
namespace {

template <int N, class Source, class Visit>
PINNA_INLINE void visit_segment(const RowShape& shape, const Source& source, const Row& out, Visit visit) {
  RowShare<N, ElementwiseArguments::packs, Source>(source, out, shape.cols)
      .visit_batch(blockIdx.x % shape.segments, visit);
}

PINNA_INLINE RowPair gate_and_up(const View& view, int64_t row, int cols) { return {{view, row}, {view, row, cols}}; }

template <int N>
PINNA_INLINE void add(const ElementwiseArguments& op, int64_t row) {
  const Row out(op.out, row);
  visit_segment<N>(op.shape, RowSum{{{op.x, row}, {op.y, row}}}, out,
                   [&](int col, const auto& sum) { out.store(col, sum); });
}

// A bias is no operand like the others: it is in the cache, and may be f32 beside packs of 8.
template <int N>
PINNA_INLINE void bias_gelu(const ElementwiseArguments& op, int64_t row) {
  const Row out(op.out, row);
  visit_segment<N>(op.shape, Row(op.x, row), out, [&]<int M>(int col, Pack<M> x) {
    if (op.y.data != nullptr) {
      const Pack<M> bias = Row(op.y, 0).load<M>(col);
#pragma unroll
      for (int i = 0; i < M; ++i) x[i] += bias[i];
    }
    activate(op.form, x.values);
    out.store(col, x);
  });
}

template <int N>
PINNA_INLINE void geglu(const ElementwiseArguments& op, int64_t row) {
  const Row out(op.out, row);
  visit_segment<N>(op.shape, gate_and_up(op.x, row, op.shape.cols), out, [&]<int M>(int col, Both<Pack<M>> x) {
    activate(op.form, x.first.values);
#pragma unroll
    for (int i = 0; i < M; ++i) x.first[i] *= x.second[i];
    out.store(col, x.first);
  });
}

struct GradientSource {
  template <class T>
  struct Parts {
    Both<T> x;
    T d_out;
  };

  RowPair x;
  Row d_out;

  template <int N>
  PINNA_INLINE Parts<Fetched<N>> fetch(int col) const {
    return {x.fetch<N>(col), d_out.fetch<N>(col)};
  }

  template <int N>
  PINNA_INLINE Parts<Pack<N>> unpack(const Parts<Fetched<N>>& fetched) const {
    return {x.unpack(fetched.x), d_out.unpack(fetched.d_out)};
  }
};

// Turns gate and up into their gradients.
template <Form form, int N>
PINNA_INLINE void differentiate(Both<Pack<N>>& x, const Pack<N>& d_out) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const float gate = x.first[i];
    x.first[i] = d_out[i] * x.second[i] * gelu_slope<form>(gate);
    x.second[i] = d_out[i] * gelu<form>(gate);
  }
}

template <int N>
PINNA_INLINE void geglu_backward(const ElementwiseArguments& op, int64_t row) {
  const RowPair d_x = gate_and_up(op.out, row, op.shape.cols);
  const GradientSource source{gate_and_up(op.x, row, op.shape.cols), {op.y, row}};
  visit_segment<N>(op.shape, source, d_x.first, [&](int col, auto parts) {
    switch (op.form) {
      case Form::tanh: differentiate<Form::tanh>(parts.x, parts.d_out); break;
      case Form::quick: differentiate<Form::quick>(parts.x, parts.d_out); break;
      default: differentiate<Form::erf>(parts.x, parts.d_out);
    }
    d_x.first.store(col, parts.x.first);
    d_x.second.store(col, parts.x.second);
  });
}

}  // namespace

PINNA_ROW_KERNELS(add, ElementwiseArguments)
PINNA_ROW_KERNELS(bias_gelu, ElementwiseArguments)
PINNA_ROW_KERNELS(geglu, ElementwiseArguments)
PINNA_ROW_KERNELS(geglu_backward, ElementwiseArguments)

}  // namespace pinna::cuda
