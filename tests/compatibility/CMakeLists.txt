# Apps and files from earlier releases must keep working. Each release has a folder of verbatim copies, which must never
# be edited: its public headers, examples and abi.txt, and files that its programs wrote.

if(TARGET pinna-cli AND PINNA_AUDIO_FILES AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME compatibility COMMAND pytest-3 -q ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(compatibility PROPERTIES ENVIRONMENT PINNA_BUILD=${PROJECT_BINARY_DIR})
endif()

if(TARGET pinna_demo_app)
  pinna_add_test_program(compatibility pinna_demo_app)
  target_compile_definitions(pinna-test-compatibility PRIVATE PINNA_RELEASES="${CMAKE_CURRENT_SOURCE_DIR}")
  add_test(NAME compatibility-app COMMAND pinna-test-compatibility)
endif()
