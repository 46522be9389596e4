// Implements the functions of ops.h.
#include <array>

#include "api/arguments.h"
#include "api/boundary.h"
#include "api/op_reader.h"

using namespace pinna;

namespace {

constexpr pinna_context_options default_context_options{.device = -1};
constexpr pinna_weights_options default_weights_options{.groups = 1, .precision = PINNA_PRECISION_BALANCED};

// No device can hold this many values, and a size in bytes that is computed from it cannot overflow 64 bits.
constexpr int64_t max_values = int64_t{1} << 40;

int64_t count_values(int64_t rows, int64_t cols) {
  check_range("the number of values", static_cast<double>(rows) * static_cast<double>(cols), 0, max_values);
  return rows * cols;
}

void check_size(const char* name, int64_t size, int64_t least) {
  check_range(name, static_cast<double>(size), least, max_values);
}

std::span<const float> read_values(const float* values, int64_t count) {
  if (values == nullptr && count > 0) fail(ErrorCode::invalid_argument, "the values are null");
  return {values, static_cast<size_t>(count)};
}

DType read_type(pinna_type type) {
  check_choice("pinna_type", type, PINNA_I32);
  return static_cast<DType>(type);
}

std::string read_text(const char* what, const char* text) {
  if (text == nullptr) fail(ErrorCode::invalid_argument, what, " is null");
  return text;
}

WeightsLayout read_layout(const pinna_weights_options* options) {
  check_initialised(options, "pinna_weights_options");
  const pinna_weights_options given = with_defaults(options, default_weights_options);
  check_size("the weights' groups", given.groups, 1);
  return {read_precision(given.precision), given.groups, given.frequency_first != 0};
}

WeightsRequest read_weights(std::span<const int64_t> shape, const float* values, const WeightsLayout& layout) {
  int64_t count = 1;
  for (size_t index = 0; index < shape.size(); ++index) {
    constexpr std::array names{"the weights' outputs", "the weights' inputs", "the weights' kernel",
                               "the weights' kernel"};
    check_size(names.at(index), shape[index], 1);
    count = count_values(count, shape[index]);
  }
  return {HostMatrix::from_floats(read_values(values, count), shape[0], count / shape[0]),
          {shape.begin(), shape.end()},
          layout};
}

// Like `submit`, for a job that creates an object. The object's new handle is stored in `*made` and given to `start`.
template <class Start>
pinna_job submit_creating(pinna_engine* engine, uint64_t* made, Start start) {
  if (made != nullptr) *made = 0;
  return submit(engine, [&] {
    if (made == nullptr) fail(ErrorCode::invalid_argument, "there is nowhere to put the new handle");
    return start(*made = engine->engine.jobs().new_handle());
  });
}

}  // namespace

void pinna_context_options_init(pinna_context_options* options, size_t size) {
  init_struct(options, size, default_context_options);
}

pinna_job pinna_context_open(pinna_engine* engine, const pinna_context_options* options, pinna_context* context) {
  return submit_creating(engine, context, [&](Handle made) {
    check_initialised(options, "pinna_context_options");
    const pinna_context_options given = with_defaults(options, default_context_options);
    return engine->tensors.open_context(made, read_device_choice(given.backend, given.device, given.kernel_set));
  });
}

void pinna_release(pinna_engine* engine, uint64_t handle) {
  status_of(engine, [&] { engine->tensors.release(handle); });
}

pinna_job pinna_tensor_create(pinna_engine* engine, pinna_context context, pinna_type type, int64_t rows, int64_t cols,
                              const float* values, pinna_tensor* tensor) {
  return submit_creating(engine, tensor, [&](Handle made) {
    const DType stored = read_type(type);
    check_size("a tensor's rows", rows, 0);
    check_size("a tensor's columns", cols, 1);
    const int64_t count = count_values(rows, cols);
    return engine->tensors.create_tensor(made, context, {.type = stored, .rows = rows, .cols = cols},
                                         {values, values != nullptr ? values + count : values});
  });
}

pinna_job pinna_tensor_view(pinna_engine* engine, pinna_tensor tensor, int64_t first_row, int64_t rows, int64_t cols,
                            pinna_tensor* view) {
  return submit_creating(engine, view, [&](Handle made) {
    check_size("a view's first row", first_row, 0);
    return engine->tensors.view(made, tensor, first_row, rows, cols);
  });
}

int64_t pinna_tensor_rows(pinna_engine* engine, pinna_tensor tensor) {
  return guarded<int64_t>(engine, -1, [&] { return engine->tensors.rows_of(tensor).value_or(-1); });
}

pinna_job pinna_tensor_upload(pinna_engine* engine, pinna_tensor tensor, const float* values, int64_t count) {
  const auto copy_values = [&] {
    const std::span<const float> given = read_values(values, count_values(1, count));
    return std::vector<float>(given.begin(), given.end());
  };
  return submit(engine, [&] { return engine->tensors.upload(tensor, copy_values); });
}

pinna_job pinna_tensor_download(pinna_engine* engine, pinna_tensor tensor) {
  return submit(engine, [&] { return engine->tensors.download(tensor); });
}

pinna_job pinna_weights_create(pinna_engine* engine, pinna_context context, pinna_precision precision, int64_t outputs,
                               int64_t inputs, int64_t kernel, const float* values, pinna_weights* weights) {
  return submit_creating(engine, weights, [&](Handle made) {
    const WeightsLayout layout{.precision = read_precision(precision)};
    return engine->tensors.create_weights(made, context,
                                          read_weights(std::array{outputs, inputs, kernel}, values, layout));
  });
}

void pinna_weights_options_init(pinna_weights_options* options, size_t size) {
  init_struct(options, size, default_weights_options);
}

pinna_job pinna_weights_create_shaped(pinna_engine* engine, pinna_context context, const int64_t* shape, size_t rank,
                                      const float* values, const pinna_weights_options* options,
                                      pinna_weights* weights) {
  return submit_creating(engine, weights, [&](Handle made) {
    if (shape == nullptr) fail(ErrorCode::invalid_argument, "the shape is null");
    check_weights_rank(rank);
    return engine->tensors.create_weights(made, context, read_weights({shape, rank}, values, read_layout(options)));
  });
}

pinna_job pinna_checkpoint_open(pinna_engine* engine, pinna_context context, const char* path,
                                pinna_checkpoint* checkpoint) {
  return submit_creating(engine, checkpoint, [&](Handle made) {
    return engine->tensors.open_checkpoint(made, context, read_text("the path", path));
  });
}

pinna_job pinna_tensor_load(pinna_engine* engine, pinna_checkpoint checkpoint, const char* name, pinna_type type,
                            pinna_tensor* tensor) {
  return submit_creating(engine, tensor, [&](Handle made) {
    return engine->tensors.load_tensor(made, checkpoint, read_text("the name", name), read_type(type));
  });
}

pinna_job pinna_weights_load(pinna_engine* engine, pinna_checkpoint checkpoint, const char* name,
                             const pinna_weights_options* options, pinna_weights* weights) {
  return submit_creating(engine, weights, [&](Handle made) {
    return engine->tensors.load_weights(made, checkpoint, read_text("the name", name), read_layout(options));
  });
}

void pinna_op_init(pinna_op* op, size_t size) { init_struct(op, size, default_op); }

pinna_job pinna_program_record(pinna_engine* engine, pinna_context context, pinna_precision precision,
                               const pinna_op* ops, size_t count, pinna_program* program) {
  return submit_creating(engine, program, [&](Handle made) {
    return engine->tensors.record(made, context, read_program(context, precision, ops, count));
  });
}

pinna_job pinna_program_run(pinna_engine* engine, pinna_program program) {
  return submit(engine, [&] { return engine->tensors.run(program); });
}
