// Turns the app's pinna_op structs into a program's ops.
#pragma once

#include "engine/tensors/jobs.h"
#include "pinna/ops.h"

namespace pinna {

inline constexpr pinna_op default_op{.scale = 1, .epsilon = 1e-5F, .stride = 1, .heads = 1};

// Copies the app's ops into a request. Their operands are checked later, when the job calls the request's `record`.
ProgramRequest read_program(pinna_context context, pinna_precision precision, const pinna_op* ops, size_t count);

}  // namespace pinna
