# ops.h and pinna_encode, through the public headers only. The kernels themselves are tested in tests/backends/ops.
if(PINNA_AUDIO_FILES)
  pinna_add_test_program(tensors pinna::pinna)
  target_compile_definitions(pinna-test-tensors PRIVATE PINNA_FRAMES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/")
  add_test(NAME tensors COMMAND pinna-test-tensors)
endif()
