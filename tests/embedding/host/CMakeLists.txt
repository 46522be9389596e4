# These tests change the state of their process and fork it, so they are a program of their own.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND PINNA_AUDIO_FILES)
  pinna_add_test_program(host pinna_internal)
  add_test(NAME embedding-host COMMAND pinna-test-host)
endif()
