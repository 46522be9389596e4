// Convolutions with groups. Each group becomes a Conv on column views, so that no back end has to know of groups.
#pragma once

#include <span>

#include "compute/program.h"

namespace pinna {

// Adds a Conv for each of the groups' weights, which are [out / groups, taps * in / groups] and take the place of
// `op.weights`. Fails as `invalid_argument`, and adds nothing, if the shapes disagree.
void add_grouped_conv(Program& program, const Conv& op, std::span<const std::shared_ptr<Weights>> groups);

}  // namespace pinna
