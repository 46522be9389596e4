# Pinna inside another app: how it goes in, and that it takes whatever the app does.

pinna_add_test_program(embedding pinna_internal)
foreach(suite calls priority)
  add_test(NAME embedding-${suite} COMMAND pinna-test-embedding --test-suite=${suite})
endforeach()
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_test(NAME embedding-soak COMMAND pinna-test-embedding --test-suite=soak)
endif()
if(PINNA_AUDIO_FILES)
  add_test(NAME embedding-paths COMMAND pinna-test-embedding --test-suite=paths)
elseif(PINNA_DETECTOR_WEIGHTS STREQUAL OFF)
  add_test(NAME embedding-minimal COMMAND pinna-test-embedding --test-suite=minimal)
endif()

if(PINNA_PROGRAMS AND PINNA_INSTALL AND PINNA_AUDIO_FILES)
  add_test(NAME embedding-package COMMAND pytest-3 -q -p no:cacheprovider -k "not from_source" ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(embedding-package PROPERTIES ENVIRONMENT PINNA_BUILD=${PROJECT_BINARY_DIR})
endif()
