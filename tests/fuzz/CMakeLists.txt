# libFuzzer targets for the parsers of model files. Without PINNA_FUZZ they are only compiled, so that they keep up.

option(PINNA_FUZZ "Link the fuzzers, which needs Clang and -fsanitize=fuzzer-no-link" OFF)
set(fuzzers config ggml packed pickle pytorch safetensors tar tokenizer vocabulary yaml)

if(NOT PINNA_FUZZ)
  file(GLOB sources *.cpp)
  add_library(pinna_fuzzers OBJECT ${sources})
  pinna_configure_target(pinna_fuzzers)
  set_target_properties(pinna_fuzzers PROPERTIES UNITY_BUILD OFF) # Every fuzzer defines the same function.
  target_compile_options(pinna_fuzzers PRIVATE -O0)
  target_include_directories(pinna_fuzzers PRIVATE ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/tests)
  return()
endif()

# Only the parsers are built with instrumentation, because the whole library would take minutes.
file(GLOB parsers ${PROJECT_SOURCE_DIR}/runtime/formats/*.cpp)
foreach(source platform/file platform/output_file core/host_matrix core/text models/whisper/checkpoint models/whisper/dimensions
    models/whisper/hugging_face models/whisper/languages models/whisper/openai_checkpoint models/whisper/packed_checkpoint
    models/whisper/random_checkpoint models/whisper/token_layout models/whisper/tokenizer models/random_weights text/bpe)
  list(APPEND parsers ${PROJECT_SOURCE_DIR}/runtime/${source}.cpp)
endforeach()
add_library(pinna_parsers STATIC ${parsers})
pinna_configure_target(pinna_parsers)
target_include_directories(pinna_parsers PUBLIC ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(pinna_parsers PRIVATE nlohmann_json::nlohmann_json utf8cpp pinna::libyaml pinna::pcre2)

add_custom_target(pinna-fuzzers)
foreach(name ${fuzzers} seeds)
  add_executable(pinna-fuzz-${name} ${name}.cpp)
  pinna_configure_target(pinna-fuzz-${name})
  target_link_libraries(pinna-fuzz-${name} PRIVATE pinna_parsers)
  if(name IN_LIST fuzzers)
    target_link_options(pinna-fuzz-${name} PRIVATE -fsanitize=fuzzer)
  endif()
  add_dependencies(pinna-fuzzers pinna-fuzz-${name})
endforeach()
