# The tests read their speech with libsndfile, and write their other files with it.
if(PINNA_AUDIO_FILES)
  pinna_add_unit_tests(audio)
  # At -O1, GCC 12 wrongly finds that copying a long std::string overruns its inline buffer.
  target_compile_options(pinna-test-audio PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-stringop-overflow;-Wno-stringop-overread>")
  if(WIN32)
    # These tests need POSIX pipes and the compressed formats, which the Windows build lacks.
    set_source_files_properties(file_test.cpp damaged_file_test.cpp long_file_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
  endif()
endif()
