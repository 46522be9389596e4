// The host's side of row_reduction.glsl, which layer norm and softmax share.
#pragma once

#include <algorithm>

#include "backends/vulkan/recorder.h"

namespace pinna::vulkan {

// Chooses how many threads share a row of the kernel's x, and dispatches it. Outside `exact`, the kernel shifts its
// quads so that its accesses to the tensor `align_to` are aligned.
template <class Kernel>
void dispatch_row_reduction(Recorder& recorder, const Shader<Kernel>& shader, std::type_identity_t<Kernel> kernel,
                            const Tensor& align_to) {
  const RowReductionTuning& tuning = recorder.target.tuning.row_reduction;
  const Tensor& x = kernel.bindings.x;
  // The shift differs from row to row and changes the order of the sums, which `exact` does not allow.
  const QuadPhase phase = recorder.precision == Precision::exact ? QuadPhase{} : phase_of(align_to);
  const int64_t quads = quads_per_row(x.cols, phase);
  const int64_t max_quads = size_of(x.type) == size_of(DType::f16) ? tuning.max_quads_16_bit : tuning.max_quads_32_bit;
  const int64_t lanes = recorder.target.lanes_for(ceil_div(quads, max_quads));
  const int64_t quads_per_thread = std::min(ceil_div(quads, lanes), max_quads);
  const int64_t threads = std::max(lanes, tuning.min_threads);
  kernel.constants.lanes = lanes;
  kernel.constants.quads = quads_per_thread;
  kernel.constants.one_round = quads <= lanes * quads_per_thread;
  kernel.constants.shifted = phase.shifted();
  kernel.constants.full = !phase.shifted() && x.cols % (quad_size * lanes * quads_per_thread) == 0;
  kernel.parameters.rows = x.rows;
  kernel.parameters.columns = x.cols;
  recorder.dispatch(shader, kernel, {ceil_div(x.rows, threads / lanes), threads, phase});
}

}  // namespace pinna::vulkan
