# A toolchain file for any Linux with glibc 2.28 or later. scripts/package installs conda-forge's compiler for it in the
# folder that the environment variable PINNA_LINUX_TOOLS names.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER $ENV{PINNA_LINUX_TOOLS}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER $ENV{PINNA_LINUX_TOOLS}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "${CMAKE_SHARED_LINKER_FLAGS_INIT}")
# The demo app links to this machine's desktop libraries, whose own needs the old glibc cannot meet.
set(CMAKE_EXE_LINKER_FLAGS_INIT "${CMAKE_SHARED_LINKER_FLAGS_INIT} -Wl,--allow-shlib-undefined")

set(CMAKE_FIND_ROOT_PATH $ENV{PINNA_LINUX_TOOLS}/x86_64-conda-linux-gnu/sysroot)
include(${CMAKE_CURRENT_LIST_DIR}/cross_search.cmake)
