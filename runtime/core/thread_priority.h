// Lets Pinna's threads give way to the app's own.
#pragma once

namespace pinna {

// Lowers the calling thread's priority for good. Where the system refuses, the thread runs on as it was.
void lower_thread_priority();

}  // namespace pinna
