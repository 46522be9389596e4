cmake_minimum_required(VERSION 3.22)
project(pinna VERSION 0.2.0 DESCRIPTION "Speech recognition that an app embeds" LANGUAGES C CXX)

option(PINNA_CUDA "Build the CUDA back end, if there is a toolkit" ON)
option(PINNA_VULKAN "Build the Vulkan back end, if there is a shader compiler" ON)
option(PINNA_AUDIO_FILES "Decode audio files, with libsndfile" ON)
option(PINNA_PROGRAMS "Build the programs and examples" ${PROJECT_IS_TOP_LEVEL})
option(PINNA_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PINNA_INSTALL "Add rules to install and package the library" ${PROJECT_IS_TOP_LEVEL})
option(PINNA_INSTALL_STATIC "Install the static library too" ${PINNA_INSTALL})
set(PINNA_GODOT_HEADERS "" CACHE PATH "The folder with gdextension_interface.h, to build the Godot add-on")
option(PINNA_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(runtime)
add_subdirectory(backends)
include(cmake/library.cmake)

if(PINNA_PROGRAMS)
  add_subdirectory(cli)
  add_subdirectory(demo)
endif()

if(PINNA_GODOT_HEADERS)
  add_subdirectory(bindings/godot)
endif()

if(PINNA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(PINNA_TESTS AND PINNA_PROGRAMS)
  add_subdirectory(bench/speed)
  add_subdirectory(bench/host)
  add_subdirectory(bench/jobs)
  add_subdirectory(bench/audio)
endif()

if(PINNA_INSTALL)
  include(cmake/install.cmake)
endif()
