# Finds the tools that build the Vulkan back end. It looks first where scripts/setup-vulkan installs them, then in a
# Vulkan SDK, and then among the system's packages. Nothing links to Vulkan, so the same headers serve a cross build.

if(DEFINED ENV{XDG_CACHE_HOME})
  set(user_cache $ENV{XDG_CACHE_HOME})
else()
  set(user_cache $ENV{HOME}/.cache)
endif()
set(PINNA_VULKAN_TOOLS ${user_cache}/pinna/vulkan CACHE PATH "Where scripts/setup-vulkan installs from conda-forge")

set(roots ${PINNA_VULKAN_TOOLS} $ENV{VULKAN_SDK})
find_program(PINNA_GLSLANG NAMES glslang glslangValidator NAMES_PER_DIR HINTS ${roots} PATH_SUFFIXES bin)
find_program(PINNA_SPIRV_CROSS spirv-cross HINTS ${roots} PATH_SUFFIXES bin)
find_package(Python3 QUIET COMPONENTS Interpreter)
find_path(PINNA_VULKAN_HEADERS vulkan/vulkan_core.h
  HINTS ${roots} PATHS /usr PATH_SUFFIXES include NO_CMAKE_FIND_ROOT_PATH)

# Sets `result` to ON if both glslang and the headers support VK_NV_cooperative_matrix2, and so the KHR extension too.
function(pinna_check_vulkan_coopmat result)
  file(STRINGS ${PINNA_VULKAN_HEADERS}/vulkan/vulkan_core.h in_headers REGEX "^#define VK_NV_cooperative_matrix2 ")
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/matrix_probe.comp)
  file(WRITE ${probe} "#version 450\n#extension GL_NV_cooperative_matrix2 : require\nvoid main() {}\n")
  execute_process(COMMAND ${PINNA_GLSLANG} --target-env vulkan1.3 ${probe} -o ${probe}.spv
    RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
  if(in_headers AND NOT refused)
    set(${result} ON PARENT_SCOPE)
  else()
    set(${result} OFF PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to the version of Vulkan that a shader is compiled for.
function(pinna_vulkan_version_of shader result)
  if(shader MATCHES "coopmat2$")
    set(${result} vulkan1.3 PARENT_SCOPE)
  else()
    set(${result} vulkan1.1 PARENT_SCOPE)
  endif()
endfunction()
