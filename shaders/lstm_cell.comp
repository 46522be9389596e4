// One step of an LSTM layer after its GEMV, with a thread for each element. The work is so small that the dispatch
// overhead bounds it.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "activation.glsl"

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(4);
  uint rows;
  uint width;
} op;

INPUT(0, gates)
TABLE(1, is_active, readonly)
OUTPUT(2, cell)
OUTPUT(3, hidden)

// The gates are in PyTorch's order.
const uint INPUT_GATE = 0, FORGET_GATE = 1, CELL_GATE = 2, OUTPUT_GATE = 3;

float gate_at(uint row, uint column, uint gate) {
  return activate(gate == CELL_GATE ? TANH : SIGMOID, gates_load(row, gate * op.width + column));
}

void main() {
  const uint index = group_index() * THREADS + thread_index();
  const uint row = index / op.width, column = index % op.width;
  if (row >= op.rows || is_active_int(row, 0) == 0) return;
  const float cell = gate_at(row, column, FORGET_GATE) * intBitsToFloat(cell_int(row, column)) +
                     gate_at(row, column, INPUT_GATE) * gate_at(row, column, CELL_GATE);
  cell_store(row, column, cell);
  hidden_store(row, column, gate_at(row, column, OUTPUT_GATE) * hyperbolic_tangent(cell));
}
