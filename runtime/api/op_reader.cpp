#include "api/op_reader.h"

#include "api/arguments.h"
#include "api/boundary.h"
#include "compute/checks.h"
#include "compute/grouped_conv.h"
#include "compute/joining.h"
#include "compute/operands.h"

namespace pinna {
namespace {

constexpr int64_t max_ops = 100000;
// No release's pinna_op will grow past this, so a larger `size` means that the app did not initialise the struct.
constexpr size_t max_op_bytes = 4096;

// Adds the ops that one pinna_op stands for to a program.
class OpReader : private OpFields {
 public:
  OpReader(const GivenOp& op, const OperandObjects& objects, Handle context, Program& program)
      : OpFields(op, objects, context, program.precision()), program_(program) {}

  void read() {
    switch (const pinna_op_kind kind = take(&P::kind)) {
      case PINNA_OP_ADD: return add(Add{tensor(&P::x), tensor(&P::y), activation(), tensor(&P::out)});
      case PINNA_OP_MULTIPLY: return add(Multiply{tensor(&P::x), tensor(&P::y), take(&P::scale), tensor(&P::out)});
      case PINNA_OP_GELU: return add(gelu());
      case PINNA_OP_ACTIVATE:
        return add(Activate{tensor(&P::x), tensor(&P::norm_weight), tensor(&P::bias), activation(), tensor(&P::out)});
      case PINNA_OP_GEGLU:
      case PINNA_OP_GLU: return add_glu();
      case PINNA_OP_GEGLU_BACKWARD:
      case PINNA_OP_GLU_BACKWARD:
        return add(GluBackward{tensor(&P::x), tensor(&P::d_out), activation(), tensor(&P::out)});
      case PINNA_OP_LAYER_NORM:
        return add(LayerNorm{tensor(&P::x), tensor(&P::residual), norm(), tensor(&P::sum), tensor(&P::out),
                             tensor(&P::mean), tensor(&P::inverse_deviation)});
      case PINNA_OP_GROUP_NORM:
        return add(GroupNorm{tensor(&P::x), take(&P::groups), take(&P::batches), tensor(&P::lengths), norm(),
                             activation(), tensor(&P::out)});
      case PINNA_OP_MOMENTS:
        return add(Moments{tensor(&P::x), take(&P::batches), tensor(&P::lengths), take(&P::unbiased) != 0 ? 1 : 0,
                           take(&P::epsilon), tensor(&P::out), tensor(&P::deviation)});
      case PINNA_OP_SOFTMAX:
      case PINNA_OP_LOG_SOFTMAX:
        return add(Softmax{tensor(&P::x), take(&P::scale), kind == PINNA_OP_LOG_SOFTMAX, tensor(&P::out)});
      case PINNA_OP_ROW_MAX: return add(RowMax{tensor(&P::x), tensor(&P::out)});
      case PINNA_OP_LOG_SUM_EXP: return add(LogSumExp{tensor(&P::x), tensor(&P::max), tensor(&P::out)});
      case PINNA_OP_TOP_K: return add(TopK{tensor(&P::x), tensor(&P::out), tensor(&P::top_indices)});
      case PINNA_OP_GATHER: return add(Gather{tensor(&P::x), tensor(&P::indices), axis(), tensor(&P::out)});
      case PINNA_OP_TRANSPOSE: return add(Transpose{tensor(&P::x), take(&P::batches), tensor(&P::out)});
      case PINNA_OP_CONCATENATE:
        return add_copies("Concatenate",
                          Concatenate{tensor(&P::x), tensor(&P::y), axis(), take(&P::batches), tensor(&P::out)});
      case PINNA_OP_SLICE:
        return add_copies("Slice", Slice{tensor(&P::x), axis(), take(&P::first), take(&P::batches), tensor(&P::out)});
      case PINNA_OP_LINEAR: return add(linear());
      case PINNA_OP_CONV1D:
      case PINNA_OP_CONV2D: return add_convolution(kind == PINNA_OP_CONV2D);
      case PINNA_OP_ATTENTION: return add(attention());
      default: fail(ErrorCode::invalid_argument, kind, " is no value of pinna_op_kind");
    }
  }

 private:
  using P = pinna_op;

  void add(const Op& op) {
    finish(name_of(op));
    program_.add(op);
  }

  template <class Joining>
  void add_copies(const char* name, const Joining& op) {
    finish(name);
    try {
      pinna::add_copies(program_, op);
    } catch (const Error& error) {
      fail(error.code(), name, ": ", error.what());
    }
  }

  Norm norm() { return {tensor(&P::norm_weight), tensor(&P::norm_bias), take(&P::epsilon)}; }

  Activate gelu() {
    Activate op{.x = tensor(&P::x), .bias = tensor(&P::bias), .form = activation(), .out = tensor(&P::out)};
    if (op.form == Activation::none) note_fault("the form of GELU is missing");
    return op;
  }

  void add_glu() {
    const Glu op{tensor(&P::x), activation(), tensor(&P::out)};
    if (take(&P::gate_last) == 0) return add(op);
    if (overlap(op.x, op.out)) note_fault("with gate_last, out cannot overlap x");
    finish("Glu");
    check(op, {});
    const int64_t half = op.out.cols;
    program_.add(Activate{.x = op.x.column_range(half, half), .form = op.form, .out = op.out});
    program_.add(Multiply{.x = op.out, .y = op.x.column_range(0, half), .out = op.out});
  }

  Linear linear() {
    const LayerWeights layer = weights();
    if (const int64_t taps = layer.kernel * layer.frequency_kernel; taps != 1)
      note_fault(concat("the weights have a kernel of ", taps));
    if (layer.groups.size() != 1) note_fault("the weights have groups");
    return {.x = tensor(&P::x),
            .weights = layer.groups.empty() ? nullptr : layer.groups.front(),
            .bias = tensor(&P::bias),
            .activation = activation(),
            .residual = tensor(&P::residual),
            .out = tensor(&P::out)};
  }

  static ConvAxis conv_axis(int64_t kernel, int32_t stride, int32_t dilation, int32_t padding, int32_t padding_after) {
    return {kernel, stride, dilation, padding, padding_after == default_op.padding_after ? padding : padding_after};
  }

  ConvShape conv_shape(const LayerWeights& layer, bool two_dimensions) {
    ConvShape shape{.time = conv_axis(layer.kernel, take(&P::stride), take(&P::dilation), take(&P::padding),
                                      take(&P::padding_after)),
                    .batches = take(&P::batches),
                    .lengths = tensor(&P::lengths)};
    if (two_dimensions) {
      shape.width = take(&P::width);
      shape.frequency = conv_axis(layer.frequency_kernel, take(&P::frequency_stride), take(&P::frequency_dilation),
                                  take(&P::frequency_padding), take(&P::frequency_padding_after));
    } else if (layer.frequency_kernel != 1) {
      note_fault("the weights have a kernel of two dimensions");
    }
    return shape;
  }

  void add_convolution(bool two_dimensions) {
    const LayerWeights layer = weights();
    Conv op{.x = tensor(&P::x),
            .shape = conv_shape(layer, two_dimensions),
            .bias = tensor(&P::bias),
            .activation = activation(),
            .residual = tensor(&P::residual),
            .out = tensor(&P::out)};
    if (op.residual && op.out && op.residual.rows != op.out.rows) {
      note_fault(concat("residual is ", describe(op.residual), ", but out is ", describe(op.out)));
    }
    if (layer.depthwise) {
      if (overlap(op.residual, op.out)) note_fault("out cannot overlap the residual");
      add(DepthwiseConv{op.x, layer.depthwise, op.shape, op.bias, op.activation, op.out});
      if (op.residual) program_.add(Add{.x = op.out, .y = op.residual, .out = op.out});
    } else if (layer.groups.size() == 1) {
      op.weights = layer.groups.front();
      add(op);
    } else {
      finish("Conv");
      add_grouped_conv(program_, op, layer.groups);
    }
  }

  std::optional<AttentionWindow> window() {
    const AttentionWindow given{take(&P::window_before), take(&P::window_after), take(&P::window_chunk)};
    constexpr int64_t all = default_op.window_before;
    if (given.before == all && given.after == all && given.chunk == 1) return std::nullopt;
    return AttentionWindow{given.before == all ? INT32_MAX : given.before, given.after == all ? INT32_MAX : given.after,
                           given.chunk};
  }

  Attention attention() {
    return {.q = tensor(&P::q),
            .k = tensor(&P::k),
            .v = tensor(&P::v),
            .heads = take(&P::heads),
            .batches = take(&P::batches),
            .scale = take(&P::scale),
            .causal = take(&P::causal) != 0,
            .lengths = tensor(&P::lengths),
            .first_keys = tensor(&P::first_keys),
            .bias = tensor(&P::bias),
            .positions = tensor(&P::positions),
            .position_bias = tensor(&P::position_bias),
            .window = window(),
            .out = tensor(&P::out)};
  }

  Program& program_;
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
  for (const GivenOp& op : copies) list_operands(op.fields, request.operands);
  request.record = [context, precision, given = std::move(copies)](const OperandObjects& objects) {
    Program program(read_precision(precision));
    for (size_t index = 0; index < given.size(); ++index) {
      try {
        OpReader(given[index], objects, context, program).read();
      } catch (const Error& error) {
        fail(error.code(), "ops[", index, "]: ", error.what());
      }
    }
    return program;
  };
  return request;
}

}  // namespace pinna
