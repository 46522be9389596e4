// The methods of the class PinnaCore, each a thin wrapper of one function of pinna.h. Only the add-on's own scripts
// call them.
#pragma once

#include <span>

#include "pinna/pinna.h"
#include "variant.h"

namespace pinna::godot {

struct Method {
  const char* name;
  int argument_count;
  // The engine is null before `start` and after `stop`, which pinna.h's functions take for an invalid argument.
  Variant (*run)(pinna_engine*& engine, std::span<const Variant> arguments);
};

std::span<const Method> core_methods();

}  // namespace pinna::godot
