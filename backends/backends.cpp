#include "backends/backends.h"

#include "core/error.h"

#ifdef PINNA_HAS_CPU
#include "backends/cpu/backend.h"
#endif
#ifdef PINNA_HAS_CUDA
#include "backends/cuda/backend.h"
#endif
#ifdef PINNA_HAS_VULKAN
#include "backends/vulkan/backend.h"
#endif

namespace pinna {
namespace {

[[maybe_unused]] Backend not_built(BackendId id) {
  return {.id = id, .list_devices = [id]() -> std::vector<DeviceInfo> {
            fail(ErrorCode::unavailable, "this build of Pinna has no ", name_of(id), " back end");
          }};
}

}  // namespace

std::vector<Backend> all_backends() {
  return {
#ifdef PINNA_HAS_CUDA
      cuda::backend(),
#else
      not_built(BackendId::cuda),
#endif
#ifdef PINNA_HAS_VULKAN
      vulkan::backend(),
#else
      not_built(BackendId::vulkan),
#endif
#ifdef PINNA_HAS_CPU
      cpu::backend(),
#else
      not_built(BackendId::cpu),
#endif
  };
}

}  // namespace pinna
