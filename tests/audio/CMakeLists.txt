# The tests read their speech with libsndfile, and write their other files with it.
if(PINNA_AUDIO_FILES)
  pinna_add_test_program(audio pinna_core pinna_formats pinna_audio pinna_detector)
  add_test(NAME audio COMMAND pinna-test-audio)
endif()
