// Turns the app's pinna_op structs into a program's ops.
#pragma once

#include "api/op_fields.h"

namespace pinna {

// Copies the app's ops into a request. Their operands are checked later, when the job calls the request's `record`.
ProgramRequest read_program(pinna_context context, pinna_precision precision, const pinna_op* ops, size_t count);

}  // namespace pinna
