#include "api/op_reader.h"

#include <array>
#include <utility>

#include "api/arguments.h"
#include "api/boundary.h"
#include "compute/operands.h"

namespace pinna {
namespace {

constexpr int64_t max_ops = 100000;
// No release's pinna_op will grow past this, so a larger `size` means that the app did not initialise the struct.
constexpr size_t max_op_bytes = 4096;

struct HandleField {
  const char* name;
  uint64_t pinna_op::* field;
  bool written = false;
};

constexpr std::array<HandleField, 16> handle_fields{{{"x", &pinna_op::x},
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
                                                     {"out", &pinna_op::out, true},
                                                     {"sum", &pinna_op::sum, true},
                                                     {"mean", &pinna_op::mean, true},
                                                     {"inverse_deviation", &pinna_op::inverse_deviation, true}}};

struct GivenOp {
  pinna_op fields;
  bool sets_unknown_field = false;  // The app has set a field that only a later release of Pinna knows.
};

// Converts one pinna_op. Reading a field resets it to its default in the reader's copy, so a field that still differs
// from its default at the end is one that this kind of op does not take.
class OpReader {
 public:
  OpReader(const GivenOp& op, const OperandObjects& objects, Handle context, Precision precision)
      : op_(op.fields),
        sets_unknown_field_(op.sets_unknown_field),
        objects_(objects),
        context_(context),
        precision_(precision) {}

  Op read() {
    Op op = read_kind();
    if (!fault_.empty()) fail(ErrorCode::invalid_argument, name_of(op), ": ", fault_);
    if (!foreign_.empty()) fail(ErrorCode::invalid_argument, name_of(op), ": ", foreign_, native_);
    if (const char* field = field_left()) fail(ErrorCode::invalid_argument, name_of(op), " does not take ", field);
    return op;
  }

 private:
  Op read_kind() {
    using P = pinna_op;
    switch (op_.kind) {
      case PINNA_OP_ADD: return Add{tensor(&P::x), tensor(&P::y), Activation::none, tensor(&P::out)};
      case PINNA_OP_GELU: return Activate{tensor(&P::x), {}, tensor(&P::bias), gelu(), tensor(&P::out)};
      case PINNA_OP_GEGLU: return Glu{tensor(&P::x), gelu(), tensor(&P::out)};
      case PINNA_OP_GEGLU_BACKWARD: return GluBackward{tensor(&P::x), tensor(&P::d_out), gelu(), tensor(&P::out)};
      case PINNA_OP_LAYER_NORM:
        return LayerNorm{.x = tensor(&P::x),
                         .residual = tensor(&P::residual),
                         .norm = {tensor(&P::norm_weight), tensor(&P::norm_bias), take(&P::epsilon)},
                         .sum = tensor(&P::sum),
                         .out = tensor(&P::out),
                         .mean = tensor(&P::mean),
                         .inverse_deviation = tensor(&P::inverse_deviation)};
      case PINNA_OP_SOFTMAX: return Softmax{tensor(&P::x), take(&P::scale), false, tensor(&P::out)};
      case PINNA_OP_ROW_MAX: return RowMax{tensor(&P::x), tensor(&P::out)};
      case PINNA_OP_LOG_SUM_EXP: return LogSumExp{tensor(&P::x), tensor(&P::max), tensor(&P::out)};
      case PINNA_OP_LINEAR: return linear();
      case PINNA_OP_CONV1D: return convolution();
      case PINNA_OP_ATTENTION:
        return Attention{.q = tensor(&P::q),
                         .k = tensor(&P::k),
                         .v = tensor(&P::v),
                         .heads = take(&P::heads),
                         .scale = take(&P::scale),
                         .causal = take(&P::causal) != 0,
                         .out = tensor(&P::out)};
      default: fail(ErrorCode::invalid_argument, op_.kind, " is no value of pinna_op_kind");
    }
  }

  // Reads the fields that Linear and Conv share, and returns the kernel length that the weights were created with.
  template <class WeightedOp>
  int64_t read_weighted_op(WeightedOp& op) {
    op.x = tensor(&pinna_op::x);
    op.bias = tensor(&pinna_op::bias);
    op.activation = gelu();
    op.out = tensor(&pinna_op::out);
    const TensorObject* packed = object(&pinna_op::weights, ObjectKind::weights);
    if (packed == nullptr) return 1;
    op.weights = packed->weights;
    if (const Precision precision = op.weights->shape.precision; precision != precision_) {
      fault_ = concat("the weights are packed for ", name_of(precision), ", but the program is ", name_of(precision_));
    }
    return packed->kernel;
  }

  Linear linear() {
    Linear op{.residual = tensor(&pinna_op::residual)};
    if (const int64_t kernel = read_weighted_op(op); kernel != 1)
      fault_ = concat("the weights have a kernel of ", kernel);
    return op;
  }

  Conv convolution() {
    const int64_t padding = take(&pinna_op::padding);
    Conv op{
        .shape = {.time = {.stride = take(&pinna_op::stride), .padding_before = padding, .padding_after = padding}}};
    op.shape.time.kernel = read_weighted_op(op);
    return op;
  }

  template <class Field>
  Field take(Field pinna_op::* field) {
    return std::exchange(op_.*field, default_op.*field);
  }

  Activation gelu() {
    check_choice("pinna_gelu", op_.gelu, PINNA_GELU_GGML);
    return static_cast<Activation>(take(&pinna_op::gelu));
  }

  Tensor tensor(uint64_t pinna_op::* field) {
    const TensorObject* found = object(field, ObjectKind::tensor);
    return found != nullptr ? found->tensor : Tensor{};
  }

  // Returns the object that a field names. The result is null if the field is 0, or if a fault has been noted for it.
  const TensorObject* object(uint64_t pinna_op::* field, ObjectKind kind) {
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

  const char* field_left() const {
    for (const auto& [name, field, written] : handle_fields) {
      if (op_.*field != 0) return name;
    }
    if (op_.gelu != default_op.gelu) return "gelu";
    if (op_.scale != default_op.scale) return "scale";
    if (op_.epsilon != default_op.epsilon) return "epsilon";
    if (op_.stride != default_op.stride) return "stride";
    if (op_.padding != default_op.padding) return "padding";
    if (op_.heads != default_op.heads) return "heads";
    if (op_.causal != default_op.causal) return "causal";
    return sets_unknown_field_ ? "a field of a later release than this library's" : nullptr;
  }

  pinna_op op_;
  bool sets_unknown_field_;
  const OperandObjects& objects_;
  Handle context_;
  Precision precision_;
  // These parts of an error message are kept until the op has been built, because the message begins with its name.
  std::string fault_;
  std::string foreign_;  // This describes an operand that belongs to another context.
  std::string native_;   // This describes the first operand that belongs to the program's own context.
};

// The app may have been compiled against another release, so the array's stride is the `size` in its first struct.
std::vector<GivenOp> copy_ops(const pinna_op* ops, size_t count) {
  check_range("the number of ops", static_cast<double>(count), 0, max_ops);
  if (count > 0 && ops == nullptr) fail(ErrorCode::invalid_argument, "the list of ops is null");
  std::vector<GivenOp> copies;
  for (size_t index = 0; index < count; ++index) {
    const pinna_op* op = PINNA_AT(pinna_op, (pinna_array{ops, count, ops->size}), index);
    check_initialised(op, "pinna_op");
    if (op->size != ops->size || op->size > max_op_bytes) {
      fail(ErrorCode::invalid_argument, "ops[", index, "] has a size of ", op->size,
           ": fill it with pinna_op_init first");
    }
    const std::string_view bytes(reinterpret_cast<const char*>(op), op->size);
    copies.push_back(
        {with_defaults(op, default_op), bytes.find_first_not_of('\0', sizeof *op) != std::string_view::npos});
  }
  return copies;
}

}  // namespace

ProgramRequest read_program(pinna_context context, pinna_precision precision, const pinna_op* ops, size_t count) {
  ProgramRequest request;
  std::vector<GivenOp> copies = copy_ops(ops, count);
  for (const GivenOp& op : copies) {
    for (const auto& [name, field, written] : handle_fields) {
      if (op.fields.*field != 0) request.operands.push_back({op.fields.*field, written});
    }
  }
  request.record = [context, precision, given = std::move(copies)](const OperandObjects& objects) {
    Program program(read_precision(precision));
    for (size_t index = 0; index < given.size(); ++index) {
      try {
        program.add(OpReader(given[index], objects, context, program.precision()).read());
      } catch (const Error& error) {
        fail(error.code(), "ops[", index, "]: ", error.what());
      }
    }
    return program;
  };
  return request;
}

}  // namespace pinna
