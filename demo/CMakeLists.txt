# The programs, which see the library's public headers only.

find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(libmd REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(sdl2 REQUIRED IMPORTED_TARGET sdl2)

# The static library pinna_demo_<folder>, from all of demo/<folder> but its main.cpp. Further arguments are what it
# links to.
function(pinna_add_demo_library folder)
  pinna_sources(sources ${PROJECT_SOURCE_DIR}/demo/${folder})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(pinna_demo_${folder} STATIC ${sources})
  pinna_configure_program(pinna_demo_${folder})
  target_link_libraries(pinna_demo_${folder} PUBLIC ${ARGN})
endfunction()

# The program `name`, from demo/<folder>/main.cpp and that folder's library.
function(pinna_add_demo_program target name folder)
  add_executable(${target} ${PROJECT_SOURCE_DIR}/demo/${folder}/main.cpp)
  pinna_configure_program(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE pinna_demo_${folder})
endfunction()

pinna_add_demo_library(common pinna::pinna fmt::fmt utf8cpp Threads::Threads)
target_include_directories(pinna_demo_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Only SDL's headers: sound.cpp opens the library when it is needed.
target_include_directories(pinna_demo_common SYSTEM PRIVATE ${sdl2_INCLUDE_DIRS})
target_link_libraries(pinna_demo_common
  PRIVATE CURL::libcurl PkgConfig::libmd nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

pinna_add_demo_library(cli pinna_demo_common)
pinna_add_demo_program(pinna-cli pinna cli)

file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
