if(NOT TARGET pinna_vulkan OR CMAKE_CROSSCOMPILING)
  return()
endif()

function(add_lavapipe_test name)
  add_test(NAME vulkan-${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on-lavapipe ${PINNA_VULKAN_TOOLS} ${ARGN})
  set_tests_properties(vulkan-${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# The device's tests include the back end's own headers, so that they can make driver functions fail or stall.
pinna_add_test_program(vulkan pinna_internal)
add_lavapipe_test(device $<TARGET_FILE:pinna-test-vulkan>)

# This program needs a driver that reports its pipelines' statistics, so `scripts/check-all amd` runs it, and not ctest.
add_executable(pinna-test-occupancy occupancy/main.cpp)
pinna_configure_program(pinna-test-occupancy)
target_link_libraries(pinna-test-occupancy PRIVATE pinna_internal)
foreach(program vulkan occupancy)
  target_compile_definitions(pinna-test-${program} PRIVATE VK_NO_PROTOTYPES)
  target_include_directories(pinna-test-${program} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/backends/vulkan/include)
endforeach()

# Nearly every case has pipelines of its own, and compiling them takes most of the time. So each kernel set takes a
# share of the cases here, and scripts/check-all runs them all.
function(add_kernel_set_test kernels precision shard)
  add_lavapipe_test(${kernels}-${precision} $<TARGET_FILE:pinna-test-ops> --backend vulkan --require vulkan
    --kernels ${kernels} --precision ${precision} --shard ${shard})
endfunction()

get_target_property(has_coopmat pinna_vulkan PINNA_HAS_COOPMAT)
if(has_coopmat)
  add_kernel_set_test(coopmat balanced 0/20)
endif()
add_kernel_set_test(plain exact 7/20)
add_kernel_set_test(plain fast 3/20)
add_kernel_set_test(minimum balanced 14/20)

find_program(PINNA_VULKAN_TEST_VALIDATOR spirv-val HINTS ${PINNA_VULKAN_TOOLS} $ENV{VULKAN_SDK} PATH_SUFFIXES bin)
get_target_property(binaries pinna_vulkan PINNA_SPIRV)
foreach(binary ${binaries})
  get_filename_component(shader ${binary} NAME_WE)
  pinna_vulkan_version_of(${shader} version)
  add_test(NAME vulkan-spirv-${shader} COMMAND ${PINNA_VULKAN_TEST_VALIDATOR} --target-env ${version} ${binary})
  if(NOT PINNA_VULKAN_TEST_VALIDATOR)
    set_tests_properties(vulkan-spirv-${shader} PROPERTIES DISABLED ON)
  endif()
endforeach()

if(TARGET pinna-cli)
  add_lavapipe_test(speech ${CMAKE_CURRENT_SOURCE_DIR}/same-as-cpu $<TARGET_FILE:pinna-cli> plain)
  add_test(NAME vulkan-fallback COMMAND pytest-3 -q ${CMAKE_CURRENT_SOURCE_DIR}/test_fallback.py)
  set_tests_properties(vulkan-fallback PROPERTIES ENVIRONMENT PINNA_BUILD=${PROJECT_BINARY_DIR})
endif()
