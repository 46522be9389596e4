#include "engine/tensors/context.h"

#include "compute/operands.h"

namespace pinna {

const TensorObject& TensorObject::checked() const {
  if (!made) fail(ErrorCode::invalid_argument, name_of(kind), " ", handle, " could not be made: ", failure);
  return *this;
}

std::string TensorObject::description() const { return made && tensor ? describe(tensor) : asked_for; }

}  // namespace pinna
