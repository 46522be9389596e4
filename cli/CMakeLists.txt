# The `pinna` command, and common/, which it shares with the demo app. Both see the library's public headers only.

find_package(PkgConfig REQUIRED)
pkg_check_modules(program_libraries REQUIRED IMPORTED_TARGET GLOBAL fmt libcurl libmd libuv)
pkg_check_modules(sdl2 REQUIRED sdl2)

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
pinna_add_program_library(pinna_cli_common SOURCES ${common_sources} common/platform/${pinna_system}.cpp
  LINKS pinna::pinna PkgConfig::program_libraries utf8cpp Threads::Threads)
target_include_directories(pinna_cli_common PUBLIC ${PROJECT_SOURCE_DIR})
# Only SDL's headers: sound.cpp opens the library when it is needed.
target_include_directories(pinna_cli_common SYSTEM PUBLIC ${sdl2_INCLUDE_DIRS})
target_link_libraries(pinna_cli_common PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
if(APPLE)
  target_link_libraries(pinna_cli_common PRIVATE iconv)
elseif(WIN32)
  target_sources(pinna_cli_common INTERFACE common/platform/windows.rc)
  target_compile_definitions(pinna_cli_common PUBLIC SDL_MAIN_HANDLED _FILE_OFFSET_BITS=64 _POSIX_THREAD_SAFE_FUNCTIONS)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pinna_add_program_library(pinna_cli SOURCES ${sources} LINKS pinna_cli_common)
pinna_add_program(pinna-cli pinna pinna_cli)
