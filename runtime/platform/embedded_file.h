// Embeds a file in the library's read-only data. The assembler copies the file as it is, whereas a megabyte written
// as a C array would take seconds to compile.
#pragma once

#include <cstddef>

#if defined(_WIN32)
#define PINNA_READ_ONLY_SECTION ".section .rdata, \"dr\"\n"
#define PINNA_SYMBOL(name) #name
#elif defined(__APPLE__)
#define PINNA_READ_ONLY_SECTION ".section __TEXT, __const\n"
#define PINNA_SYMBOL(name) "_" #name
#else
#define PINNA_READ_ONLY_SECTION ".section .rodata\n"
#define PINNA_SYMBOL(name) #name
#endif

// Declares the byte arrays `name_begin` and `name_end`, between which the file at `path` lies. Use it at global scope.
#define PINNA_EMBED_FILE(name, path)                                                          \
  asm(PINNA_READ_ONLY_SECTION PINNA_SYMBOL(name) "_begin:\n.incbin \"" path                   \
                                                 "\"\n" PINNA_SYMBOL(name) "_end:\n.text\n"); \
  extern "C" [[gnu::visibility("hidden")]] const std::byte name##_begin[], name##_end[]
