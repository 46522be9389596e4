# A toolchain file for Apple's Arm machines, with Zig's Clang, which brings the system's C and C++ headers along. The
# environment variable PINNA_ZIG names the `zig` program. On a Mac itself, no toolchain file is needed.

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER $ENV{PINNA_ZIG} cc -target aarch64-macos)
set(CMAKE_CXX_COMPILER $ENV{PINNA_ZIG} c++ -target aarch64-macos)
foreach(tool AR RANLIB INSTALL_NAME_TOOL)
  string(TOLOWER llvm-${tool}-19 program)
  string(REPLACE _ - program ${program})
  find_program(CMAKE_${tool} ${program} REQUIRED)
endforeach()

set(CMAKE_FIND_ROOT_PATH ${CMAKE_BINARY_DIR})
include(${CMAKE_CURRENT_LIST_DIR}/cross_search.cmake)
