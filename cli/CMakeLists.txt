# The `pinna` command, and common/, which it shares with the demo app. Both see the library's public headers only.

find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(libmd REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(sdl2 REQUIRED IMPORTED_TARGET GLOBAL sdl2)

pinna_sources(common_sources ${CMAKE_CURRENT_SOURCE_DIR}/common)
pinna_add_program_library(pinna_cli_common SOURCES ${common_sources}
  LINKS pinna::pinna fmt::fmt utf8cpp Threads::Threads)
target_include_directories(pinna_cli_common PUBLIC ${PROJECT_SOURCE_DIR})
# Only SDL's headers: sound.cpp opens the library when it is needed.
target_include_directories(pinna_cli_common SYSTEM PRIVATE ${sdl2_INCLUDE_DIRS})
target_link_libraries(pinna_cli_common
  PRIVATE CURL::libcurl PkgConfig::libmd nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pinna_add_program_library(pinna_cli SOURCES ${sources} LINKS pinna_cli_common)
pinna_add_program(pinna-cli pinna pinna_cli)
