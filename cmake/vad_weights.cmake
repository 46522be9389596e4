# Finds the VAD's weights (Silero VAD, MIT licence), which the library embeds.

set(PINNA_DETECTOR_WEIGHTS "" CACHE STRING
  "A path to silero_vad_16k.safetensors; empty to take it from its makers' Python package; OFF for no VAD")

# Sets `result` to the file from the package, or to nothing if that cannot be had.
function(pinna_download_vad_weights result)
  set(folder ${PROJECT_BINARY_DIR}/detector)
  set(member silero_vad/data/silero_vad_16k.safetensors)
  find_package(Python3 QUIET COMPONENTS Interpreter)
  if(NOT EXISTS ${folder}/${member} AND Python3_FOUND)
    message(STATUS "Downloading the VAD's weights")
    execute_process(
      COMMAND ${Python3_EXECUTABLE} -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all:
              --retries 1 --dest ${folder} silero-vad==6.3
      RESULT_VARIABLE failed TIMEOUT 120)
    file(GLOB wheel ${folder}/*.whl)
    if(NOT failed AND wheel)
      file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${folder} PATTERNS ${member} *.dist-info/licenses/LICENSE)
      file(REMOVE ${wheel})
    endif()
  endif()
  if(EXISTS ${folder}/${member})
    set(${result} ${folder}/${member} PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to the checked file, or to nothing for a build without the VAD.
function(pinna_find_vad_weights result)
  set(weights "")
  if(PINNA_DETECTOR_WEIGHTS STREQUAL "")
    pinna_download_vad_weights(weights)
  elseif(PINNA_DETECTOR_WEIGHTS)
    get_filename_component(weights ${PINNA_DETECTOR_WEIGHTS} ABSOLUTE BASE_DIR ${CMAKE_SOURCE_DIR})
  endif()

  if(weights)
    file(SHA256 ${weights} hash)
    if(NOT hash STREQUAL "64cf7fecff23d5f1c4053940a94290b21959efae78b32b6e535f69758591797d")
      message(FATAL_ERROR "${weights} is not silero_vad_16k.safetensors of silero-vad 6.3: its SHA-256 is ${hash}")
    endif()
  elseif(PINNA_DETECTOR_WEIGHTS STREQUAL "")
    message(WARNING "Building without the VAD: pip could not download silero-vad 6.3. "
      "Set PINNA_DETECTOR_WEIGHTS to that package's silero_vad_16k.safetensors.")
  else()
    message(STATUS "Building without the VAD, as PINNA_DETECTOR_WEIGHTS asks")
  endif()
  set(${result} "${weights}" PARENT_SCOPE)
endfunction()
