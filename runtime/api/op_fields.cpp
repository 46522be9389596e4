#include "api/op_fields.h"

#include <array>

#include "api/arguments.h"
#include "api/boundary.h"
#include "compute/operands.h"

namespace pinna {
namespace {

struct HandleField {
  const char* name;
  uint64_t pinna_op::* field;
  bool written = false;
};

constexpr auto handle_fields = std::to_array<HandleField>({
    {"x", &pinna_op::x},
    {"y", &pinna_op::y},
    {"bias", &pinna_op::bias},
    {"residual", &pinna_op::residual},
    {"d_out", &pinna_op::d_out},
    {"norm_weight", &pinna_op::norm_weight},
    {"norm_bias", &pinna_op::norm_bias},
    {"max", &pinna_op::max},
    {"q", &pinna_op::q},
    {"k", &pinna_op::k},
    {"v", &pinna_op::v},
    {"weights", &pinna_op::weights},
    {"lengths", &pinna_op::lengths},
    {"first_keys", &pinna_op::first_keys},
    {"positions", &pinna_op::positions},
    {"position_bias", &pinna_op::position_bias},
    {"indices", &pinna_op::indices},
    {"out", &pinna_op::out, true},
    {"sum", &pinna_op::sum, true},
    {"mean", &pinna_op::mean, true},
    {"inverse_deviation", &pinna_op::inverse_deviation, true},
    {"top_indices", &pinna_op::top_indices, true},
    {"deviation", &pinna_op::deviation, true},
});

struct IntegerField {
  const char* name;
  int32_t pinna_op::* field;
};

constexpr auto integer_fields = std::to_array<IntegerField>({
    {"gelu", &pinna_op::gelu},
    {"stride", &pinna_op::stride},
    {"padding", &pinna_op::padding},
    {"heads", &pinna_op::heads},
    {"causal", &pinna_op::causal},
    {"activation", &pinna_op::activation},
    {"gate_last", &pinna_op::gate_last},
    {"axis", &pinna_op::axis},
    {"batches", &pinna_op::batches},
    {"groups", &pinna_op::groups},
    {"unbiased", &pinna_op::unbiased},
    {"dilation", &pinna_op::dilation},
    {"padding_after", &pinna_op::padding_after},
    {"width", &pinna_op::width},
    {"frequency_stride", &pinna_op::frequency_stride},
    {"frequency_dilation", &pinna_op::frequency_dilation},
    {"frequency_padding", &pinna_op::frequency_padding},
    {"frequency_padding_after", &pinna_op::frequency_padding_after},
    {"window_before", &pinna_op::window_before},
    {"window_after", &pinna_op::window_after},
    {"window_chunk", &pinna_op::window_chunk},
});

static_assert(static_cast<int>(Activation::tanh) == PINNA_ACTIVATION_TANH &&
              static_cast<int>(Axis::columns) == PINNA_AXIS_COLUMNS);

}  // namespace

void list_operands(const pinna_op& op, std::vector<ProgramRequest::Operand>& operands) {
  for (const auto& [name, field, written] : handle_fields) {
    if (op.*field != 0) operands.push_back({op.*field, written});
  }
}

Tensor OpFields::tensor(uint64_t pinna_op::* field) {
  const TensorObject* found = object(field, ObjectKind::tensor);
  return found != nullptr ? found->tensor : Tensor{};
}

LayerWeights OpFields::weights() {
  const TensorObject* found = object(&pinna_op::weights, ObjectKind::weights);
  // The null matrix makes the op's own check report that the weights are missing.
  if (found == nullptr) return {.groups = {nullptr}};
  if (const Precision precision = found->weights.precision; precision != precision_) {
    fault_ = concat("the weights are packed for ", name_of(precision), ", but the program is ", name_of(precision_));
  }
  return found->weights;
}

Activation OpFields::activation() {
  const pinna_gelu gelu = take(&pinna_op::gelu);
  const pinna_activation any = take(&pinna_op::activation);
  check_choice("pinna_gelu", gelu, PINNA_GELU_GGML);
  check_choice("pinna_activation", any, PINNA_ACTIVATION_TANH);
  if (gelu != 0 && any != 0) fault_ = "both gelu and activation are set";
  return static_cast<Activation>(any != 0 ? any : gelu);
}

Axis OpFields::axis() {
  check_choice("pinna_axis", op_.fields.axis, PINNA_AXIS_COLUMNS);
  return static_cast<Axis>(take(&pinna_op::axis));
}

void OpFields::finish(const char* op_name) const {
  if (!fault_.empty()) fail(ErrorCode::invalid_argument, op_name, ": ", fault_);
  if (!foreign_.empty()) fail(ErrorCode::invalid_argument, op_name, ": ", foreign_, native_);
  if (const char* field = field_left()) fail(ErrorCode::invalid_argument, op_name, " does not take ", field);
}

const TensorObject* OpFields::object(uint64_t pinna_op::* field, ObjectKind kind) {
  const Handle handle = take(field);
  if (handle == 0) return nullptr;
  const char* name = std::ranges::find(handle_fields, field, &HandleField::field)->name;
  const auto found = objects_.find(handle);
  if (found == objects_.end() || found->second->kind != kind) {
    fault_ = concat(name, " is ", handle, ", which is no handle of a ", name_of(kind), " object, or was released");
  } else if (const Handle owner = found->second->context->handle; owner != context_) {
    foreign_ = concat(name, " is ", found->second->description(), " on the device of context ", owner,
                      ", but the program is on that of context ", context_);
  } else {
    if (native_.empty()) native_ = concat(", where ", name, " is ", found->second->description());
    return &found->second->checked();
  }
  return nullptr;
}

const char* OpFields::field_left() const {
  const pinna_op& op = op_.fields;
  for (const auto& [name, field, written] : handle_fields) {
    if (op.*field != 0) return name;
  }
  for (const auto& [name, field] : integer_fields) {
    if (op.*field != default_op.*field) return name;
  }
  if (op.scale != default_op.scale) return "scale";
  if (op.epsilon != default_op.epsilon) return "epsilon";
  if (op.first != default_op.first) return "first";
  return op_.sets_unknown_field ? "a field of a later release than this library's" : nullptr;
}

}  // namespace pinna
