# With a scripted recogniser. tests/api has streams with a real model.
pinna_add_test_program(live pinna_internal)
add_test(NAME live COMMAND pinna-test-live)
