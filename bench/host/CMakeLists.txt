# The benchmark's stand-in app draws with Vulkan, and links to the loader as an app would.
find_library(PINNA_VULKAN_LOADER NAMES vulkan libvulkan.so.1 PATHS ${PINNA_VULKAN_TOOLS}/lib)
if(NOT TARGET pinna_vulkan OR NOT PINNA_VULKAN_LOADER)
  return()
endif()

add_custom_command(OUTPUT frame_shader.h
  COMMAND ${PINNA_GLSLANG} --quiet -V --vn frame_shader ${CMAKE_CURRENT_SOURCE_DIR}/frame.comp -o frame_shader.h
  DEPENDS frame.comp
  VERBATIM)

add_executable(pinna-bench-host main.cpp gpu_host.cpp ${CMAKE_CURRENT_BINARY_DIR}/frame_shader.h)
pinna_configure_program(pinna-bench-host)
target_include_directories(pinna-bench-host PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(pinna-bench-host SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_BINARY_DIR}/backends/vulkan/include)
target_link_libraries(pinna-bench-host PRIVATE pinna_internal ${PINNA_VULKAN_LOADER})
