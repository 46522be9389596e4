if(PINNA_AUDIO_FILES)
  pinna_add_unit_tests(parakeet)
  target_compile_definitions(pinna-test-parakeet PRIVATE PINNA_PARAKEET_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  # The same tests run on each GPU back end, and are skipped if it has no device.
  foreach(backend cuda vulkan)
    add_test(NAME parakeet-${backend} COMMAND pinna-test-parakeet)
    set_tests_properties(parakeet-${backend} PROPERTIES ENVIRONMENT PINNA_TEST_BACKEND=${backend} SKIP_RETURN_CODE 77)
  endforeach()
endif()
