# Through the public headers only, with whisper-tiny.
if(PINNA_AUDIO_FILES)
  pinna_add_test_program(api pinna::pinna nlohmann_json::nlohmann_json pinna::libsndfile)
  target_compile_definitions(pinna-test-api PRIVATE PINNA_EXPECTED="${CMAKE_CURRENT_SOURCE_DIR}/expected.jsonl")
  foreach(suite reference jobs packing streams transcription)
    add_test(NAME api-${suite} COMMAND pinna-test-api --test-suite=${suite})
  endforeach()
endif()
