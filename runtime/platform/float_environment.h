// The floating-point environment: a thread's rounding mode, trap masks, exception flags and flush-to-zero bits.
#pragma once

#include <cfenv>

namespace pinna {

// Gives the calling thread the default environment until the end of the scope: round to nearest, no traps, and
// subnormals kept. The destructor restores the earlier environment, exception flags included. Pinna needs the default
// because its kernels rely on rounding to nearest, and produce infinities and underflows on purpose.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() noexcept;
  ~DefaultFloatEnvironment();
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  std::fenv_t saved_;
  [[maybe_unused]] unsigned saved_mxcsr_ = 0;
};

}  // namespace pinna
