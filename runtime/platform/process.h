// Process IDs. They tell a forked child from its parent without a pthread_atfork handler, which would be global state.
#pragma once

#include <cstdint>

namespace pinna {

// Returns the ID of the calling process. The call takes no lock and allocates nothing.
int64_t process_id() noexcept;

bool process_is_running(int64_t id) noexcept;

}  // namespace pinna
