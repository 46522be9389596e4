# Parsing the standard headers is a third of most files' compile time, so targets with the same flags share one
# precompiled copy. A compiler cache saves more, and cannot use it.

# The first target to name a `group` gives it its compile options.
function(pinna_share_headers target group)
  if(CMAKE_CXX_COMPILER_LAUNCHER OR (WIN32 AND group STREQUAL "program")) # Those define macros of the C library.
    return()
  endif()
  # Executables would differ in their kind of position-independent code, and SDL's flags define this macro.
  target_compile_options(${target} PRIVATE ${CMAKE_CXX_COMPILE_OPTIONS_PIC} -D_REENTRANT)
  set(holder pinna_${group}_headers)
  if(NOT TARGET ${holder})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
    add_library(${holder} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
    pinna_configure_target(${holder})
    get_target_property(options ${target} COMPILE_OPTIONS)
    target_compile_options(${holder} PRIVATE ${options})
    target_precompile_headers(${holder} PRIVATE <algorithm> <array> <atomic> <chrono> <cmath> <condition_variable>
      <cstring> <functional> <map> <memory> <mutex> <numeric> <optional> <span> <string> <thread> <variant> <vector>)
  endif()
  target_precompile_headers(${target} REUSE_FROM ${holder})
endfunction()
