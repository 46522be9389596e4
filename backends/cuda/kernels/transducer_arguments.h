// The arguments of the kernels in transducer.cu.
#pragma once

#include "backends/cuda/kernels/arguments.h"
#include "compute/transducer_state.h"

namespace pinna::cuda {

struct LstmCellArguments {
  static constexpr int max_block_threads = 128;

  View gates;
  Table<int32_t> active;
  View cell;
  View hidden;
  int32_t rows;
  int32_t width;
  Divisor row_blocks;
};

struct TransducerStepArguments {
  View logits;
  int32_t tokens;
  const int32_t* durations;
  int32_t duration_count;
  RuleTables automaton;
  int32_t blank;
  int32_t max_symbols;
  Table<TransducerRow> rows;
  Table<Emission> emissions;
};

}  // namespace pinna::cuda
