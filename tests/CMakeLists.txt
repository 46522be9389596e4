pinna_find_headers(doctest::doctest doctest/doctest.h doctest .)

add_library(pinna_test_main OBJECT support/main.cpp)
pinna_configure_target(pinna_test_main)
target_link_libraries(pinna_test_main PUBLIC doctest::doctest)
target_include_directories(pinna_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(pinna_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# The program pinna-test-<folder>, from the C++ files of tests/<folder>. Further arguments are what it links to.
function(pinna_add_test_program folder)
  pinna_sources(sources ${PROJECT_SOURCE_DIR}/tests/${folder})
  add_executable(pinna-test-${folder} ${sources})
  pinna_configure_program(pinna-test-${folder})
  target_link_libraries(pinna-test-${folder} PRIVATE pinna_test_main ${ARGN})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
