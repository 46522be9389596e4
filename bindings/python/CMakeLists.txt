# Puts the library into the Python package. It is built from source, unless PINNA_PREBUILT names a folder that has it.

cmake_minimum_required(VERSION 3.22)
project(pinna_python NONE)

if(PINNA_PREBUILT)
  install(DIRECTORY ${PINNA_PREBUILT}/ DESTINATION pinna/lib COMPONENT python)
  return()
endif()

enable_language(C CXX)
# An isolated build has no pip, so the VAD's weights are fetched with a Python that has its own.
find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH ${Python_EXECUTABLE} -m venv ${PROJECT_BINARY_DIR}/pip)
find_program(Python3_EXECUTABLE python PATHS ${PROJECT_BINARY_DIR}/pip PATH_SUFFIXES bin Scripts NO_DEFAULT_PATH)
unset(ENV{PYTHONPATH})

add_subdirectory(../.. pinna)
set_property(TARGET pinna PROPERTY VERSION)
set_property(TARGET pinna PROPERTY SOVERSION)
set_property(TARGET pinna PROPERTY INSTALL_RPATH $ORIGIN)
foreach(library pinna sndfile)
  if(TARGET ${library})
    install(TARGETS ${library} LIBRARY DESTINATION pinna/lib COMPONENT python RUNTIME DESTINATION pinna/lib COMPONENT python)
  endif()
endforeach()
