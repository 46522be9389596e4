set(libraries imgui freetype2 harfbuzz fribidi kissfft-float sdl2)
if(NOT WIN32)
  list(APPEND libraries fontconfig)
endif()
find_package(OpenGL QUIET)
pkg_check_modules(app_libraries QUIET IMPORTED_TARGET ${libraries})
if(NOT OPENGL_FOUND OR NOT app_libraries_FOUND)
  message(STATUS "Pinna: no pinna-demo, which needs OpenGL and these: ${libraries}")
  return()
endif()
pkg_check_modules(stb QUIET stb) # Debian's Dear ImGui needs it, and does not say so.

file(GLOB sources CONFIGURE_DEPENDS state/*.cpp text/*.cpp ui/*.cpp)
pinna_add_program_library(pinna_demo_app SOURCES ${sources} platform/${pinna_system}.cpp
  LINKS pinna_cli_common nlohmann_json::nlohmann_json pinna::utf8proc PkgConfig::app_libraries ${stb_LINK_LIBRARIES}
  OpenGL::GL)
pinna_add_program(pinna-demo pinna-demo pinna_demo_app)
set_target_properties(pinna-demo PROPERTIES WIN32_EXECUTABLE ON) # Windows opens no console beside such a program.

# The app looks for it beside its own folder, here as when it is installed.
configure_file(../sample/sample.ogg ${PROJECT_BINARY_DIR}/share/pinna/sample.ogg COPYONLY)
