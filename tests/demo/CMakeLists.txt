if(NOT TARGET pinna-demo)
  return()
endif()

pinna_add_test_program(app pinna_demo_app)
add_test(NAME app-state COMMAND pinna-test-app)

add_test(NAME app-window COMMAND pytest-3 -q ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(app-window PROPERTIES ENVIRONMENT PINNA_BUILD=${PROJECT_BINARY_DIR})

# The app's threads run at low priority, and other tests would starve them.
set_tests_properties(app-state app-window PROPERTIES RUN_SERIAL ON)
