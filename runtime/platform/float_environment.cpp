#include "platform/float_environment.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace pinna {

// On x86-64 the SSE control register, MXCSR, is also set directly. Flush-to-zero and denormals-are-zero are outside the
// C standard, so FE_DFL_ENV need not clear them.
DefaultFloatEnvironment::DefaultFloatEnvironment() noexcept {
#if defined(__x86_64__)
  saved_mxcsr_ = _mm_getcsr();
#endif
  std::fegetenv(&saved_);
  std::fesetenv(FE_DFL_ENV);
#if defined(__x86_64__)
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST);
#endif
}

DefaultFloatEnvironment::~DefaultFloatEnvironment() {
  std::fesetenv(&saved_);
#if defined(__x86_64__)
  _mm_setcsr(saved_mxcsr_);
#endif
}

}  // namespace pinna
