if(NOT TARGET pinna-cli)
  return()
endif()

pinna_add_test_program(cli pinna_cli nlohmann_json::nlohmann_json)
add_test(NAME cli-writers COMMAND pinna-test-cli)

foreach(suite align cases doctor downloads ffmpeg flags hard_speech listen models outputs raw scripts speakers subtitles templates)
  add_test(NAME cli-${suite} COMMAND pytest-3 -q ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
  set_tests_properties(cli-${suite} PROPERTIES ENVIRONMENT PINNA_BUILD=${PROJECT_BINARY_DIR})
endforeach()
