# How every target of the project is set up. Nothing here is global, so a parent project's flags stay as they are.

# Without futexes, the standard library's own semaphore could miss its wake-up before GCC 13. A std::stop_callback waits
# on one, so cancelling a job could hang.
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  set(pinna_standard_library_definitions _GLIBCXX_USE_POSIX_SEMAPHORE)
endif()

# Where the programs have a source file for each kind of system, this is the name of the one to compile.
if(WIN32)
  set(pinna_system windows)
else()
  set(pinna_system posix)
endif()

function(pinna_configure_target target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20
    CXX_STANDARD_REQUIRED ON
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_compile_definitions(${target} PRIVATE ${pinna_standard_library_definitions})
  # Designated initialisers leave optional fields out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<BOOL:${PINNA_WARNINGS_AS_ERRORS}>:-Werror>)
  # A project that names no build type would get no optimisation.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/precompiled_headers.cmake)

# Programs and tests spend their time in the library, and compile twice as fast with less optimisation.
function(pinna_configure_program target)
  pinna_configure_target(${target})
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  pinna_share_headers(${target} program)
endfunction()

# A static library of all SOURCES but main.cpp, so that a program's tests can link to its code.
function(pinna_add_program_library target)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "SOURCES;LINKS")
  list(FILTER library_SOURCES EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${library_SOURCES})
  pinna_configure_program(${target})
  target_link_libraries(${target} PUBLIC ${library_LINKS})
endfunction()

# The executable `name`, from the current folder's main.cpp and the library that holds the rest of its code.
function(pinna_add_program target name library)
  add_executable(${target} main.cpp)
  pinna_configure_program(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE ${library})
endfunction()

# The C++ files below `folder`.
function(pinna_sources result folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# One layer of the library, as the object library pinna_<name>. OWN_FLAGS is for a layer that is given compiler flags
# which the others lack.
function(pinna_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer OWN_FLAGS "" "SOURCES;LINKS")
  if(NOT layer_SOURCES)
    pinna_sources(layer_SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  endif()
  add_library(pinna_${name} OBJECT ${layer_SOURCES})
  pinna_configure_target(pinna_${name})
  if(NOT layer_OWN_FLAGS)
    pinna_share_headers(pinna_${name} library)
  endif()
  target_link_libraries(pinna_${name} PUBLIC ${layer_LINKS})
  set_property(GLOBAL APPEND PROPERTY PINNA_LAYERS pinna_${name})
endfunction()
