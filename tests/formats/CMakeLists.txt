pinna_add_test_program(formats pinna_core pinna_compute pinna_formats pinna_audio pinna_detector pinna_models)
add_test(NAME formats COMMAND pinna-test-formats)
