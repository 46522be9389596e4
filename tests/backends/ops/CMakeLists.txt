# This suite has its own main: it runs every case on every device, and ends with a table.
pinna_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(pinna-test-ops ${sources})
pinna_configure_program(pinna-test-ops)
target_include_directories(pinna-test-ops PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(pinna-test-ops PRIVATE pinna_internal)
# The suite spends most of its time in the f64 reference and the comparison, so these files are optimised.
set_source_files_properties(case.cpp expectation.cpp host_memory.cpp reference_matmuls.cpp
  reference_sequences.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

# A test is skipped if its back end has no device. tests/backends/vulkan runs the cases on software Vulkan.
function(add_ops_test name)
  add_test(NAME ${name} COMMAND pinna-test-ops ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_ops_test(ops-cpu --backend cpu)
add_ops_test(ops-cuda --backend cuda)
add_ops_test(ops-vulkan --backend vulkan --hardware)
add_ops_test(speech-cpu --backend cpu --speech)
add_ops_test(speech-cuda --backend cuda --speech)
add_ops_test(speech-vulkan --backend vulkan --hardware --speech)
