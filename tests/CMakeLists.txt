pinna_find_headers(doctest::doctest doctest/doctest.h doctest .)

add_library(pinna_test_main OBJECT support/main.cpp)
pinna_configure_target(pinna_test_main)
target_link_libraries(pinna_test_main PUBLIC doctest::doctest)
target_include_directories(pinna_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(pinna_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# The program pinna-test-<name>, from the C++ files of the current folder. Further arguments are what it links to.
function(pinna_add_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(pinna-test-${name} ${sources})
  pinna_configure_program(pinna-test-${name})
  target_link_libraries(pinna-test-${name} PRIVATE pinna_test_main ${ARGN})
endfunction()

# The same, linked to every layer of the library, and run whole as the test <name>.
function(pinna_add_unit_tests name)
  pinna_add_test_program(${name} pinna_internal)
  add_test(NAME ${name} COMMAND pinna-test-${name})
endfunction()

# The folders mirror those of the source, but for `embedding` and `fuzz`. A consumer is a project of its own.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/consumer/CMakeLists.txt$")
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
