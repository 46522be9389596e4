# These tests change the state of their process and fork it, so they are a program of their own. Sanitized builds leave
# them out: a sanitizer's locks can stay held in a forked child, and its shadow memory upsets the counts of page faults.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  pinna_add_test_program(host pinna_internal)
  add_test(NAME host COMMAND pinna-test-host)
endif()
