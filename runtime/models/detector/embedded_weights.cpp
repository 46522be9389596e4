#include "models/detector/embedded_weights.h"

#ifdef PINNA_DETECTOR_WEIGHTS

// The assembler takes the file as it is. As an array in the source, a megabyte would take seconds to compile.
#ifdef _WIN32
#define PINNA_READ_ONLY_SECTION ".section .rdata, \"dr\"\n"
#else
#define PINNA_READ_ONLY_SECTION ".section .rodata\n"
#endif
asm(PINNA_READ_ONLY_SECTION
    "pinna_detector_weights_begin:\n"
    ".incbin \"" PINNA_DETECTOR_WEIGHTS
    "\"\n"
    "pinna_detector_weights_end:\n"
    ".text\n");

extern "C" [[gnu::visibility("hidden")]] const std::byte pinna_detector_weights_begin[], pinna_detector_weights_end[];

std::span<const std::byte> pinna::embedded_detector_weights() {
  return {pinna_detector_weights_begin, pinna_detector_weights_end};
}

#else

std::span<const std::byte> pinna::embedded_detector_weights() { return {}; }

#endif
