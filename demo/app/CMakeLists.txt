find_package(OpenGL QUIET)
pkg_check_modules(app_libraries QUIET IMPORTED_TARGET imgui stb freetype2 fontconfig kissfft-float)
if(NOT OPENGL_FOUND OR NOT app_libraries_FOUND)
  message(STATUS "Pinna: no pinna-demo, which needs OpenGL, Dear ImGui, FreeType, Fontconfig and KissFFT")
  return()
endif()

pinna_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
pinna_add_program_library(pinna_demo_app SOURCES ${sources}
  LINKS pinna_cli_common nlohmann_json::nlohmann_json PkgConfig::app_libraries PkgConfig::sdl2 OpenGL::GL)
pinna_add_program(pinna-demo pinna-demo pinna_demo_app)

# The app looks for it beside its own folder, here as when it is installed.
configure_file(../sample/sample.ogg ${PROJECT_BINARY_DIR}/share/pinna/sample.ogg COPYONLY)
