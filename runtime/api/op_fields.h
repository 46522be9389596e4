// Reads the fields of one pinna_op, and notices those that its kind does not take.
#pragma once

#include <utility>

#include "engine/tensors/jobs.h"
#include "pinna/ops.h"

namespace pinna {

inline constexpr pinna_op default_op{.scale = 1,
                                     .epsilon = 1e-5F,
                                     .stride = 1,
                                     .heads = 1,
                                     .batches = 1,
                                     .groups = 1,
                                     .dilation = 1,
                                     .padding_after = -1,
                                     .width = 1,
                                     .frequency_stride = 1,
                                     .frequency_dilation = 1,
                                     .frequency_padding_after = -1,
                                     .window_before = -1,
                                     .window_after = -1,
                                     .window_chunk = 1};

struct GivenOp {
  pinna_op fields;
  bool sets_unknown_field = false;  // The app has set a field that only a later release of Pinna knows.
};

// Appends the handles that the op names, with its inputs before its outputs.
void list_operands(const pinna_op& op, std::vector<ProgramRequest::Operand>& operands);

// Reading a field resets it to its default in this object's copy, so a field that still differs from its default at the
// end is one that this kind of op does not take. A fault is only noted, until `finish` reports it under the op's name.
class OpFields {
 public:
  OpFields(const GivenOp& op, const OperandObjects& objects, Handle context, Precision precision)
      : op_(op), objects_(objects), context_(context), precision_(precision) {}

  template <class Field>
  Field take(Field pinna_op::* field) {
    return std::exchange(op_.fields.*field, default_op.*field);
  }
  // Each returns an absent operand if its field is 0 or has a fault.
  Tensor tensor(uint64_t pinna_op::* field);
  LayerWeights weights();
  // Reads `activation` and `gelu`.
  Activation activation();
  Axis axis();

  void note_fault(std::string fault) { fault_ = std::move(fault); }
  // Fails if a fault has been noted, or if a field is left over.
  void finish(const char* op_name) const;

 private:
  const TensorObject* object(uint64_t pinna_op::* field, ObjectKind kind);
  const char* field_left() const;

  GivenOp op_;
  const OperandObjects& objects_;
  Handle context_;
  Precision precision_;
  std::string fault_;
  std::string foreign_;  // This describes an operand that belongs to another context.
  std::string native_;   // This describes the first operand that belongs to the program's own context.
};

}  // namespace pinna
