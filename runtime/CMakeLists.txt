# Each folder is a layer, which may include only those above it here.

pinna_add_layer(core)
target_include_directories(pinna_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pinna_core PRIVATE utf8cpp)

pinna_add_layer(platform OWN_FLAGS LINKS pinna_core pinna::zlib Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(pinna_platform PRIVATE _FILE_OFFSET_BITS=64) # MinGW's offsets have 32 bits otherwise.
pinna_add_layer(compute LINKS pinna_platform)
pinna_add_layer(scheduling LINKS pinna_compute)

pinna_add_layer(audio OWN_FLAGS LINKS pinna_platform)
if(PINNA_AUDIO_FILES)
  target_link_libraries(pinna_audio PUBLIC pinna::libsndfile)
  target_compile_definitions(pinna_audio PRIVATE PINNA_AUDIO_FILES)
else()
  pinna_sources(file_decoders ${CMAKE_CURRENT_SOURCE_DIR}/audio/file)
  set_source_files_properties(${file_decoders} PROPERTIES HEADER_FILE_ONLY ON)
endif()
# What audio/lanes.h needs: loops with a comparison or a square root must vectorise, vectors never cross a call, and
# MinGW does not align its stack for them.
set(lanes_flags -fno-math-errno -fno-trapping-math -ffp-contract=fast -Wno-psabi
  $<$<BOOL:${MINGW}>:-Wa$<COMMA>-muse-unaligned-vector-move>)
target_compile_options(pinna_audio PRIVATE ${lanes_flags})

pinna_add_layer(formats LINKS pinna_platform pinna::libyaml)
target_link_libraries(pinna_formats PRIVATE nlohmann_json::nlohmann_json utf8cpp)

pinna_add_layer(text LINKS pinna_core pinna::pcre2 pinna::utf8proc pinna::zlib)
target_link_libraries(pinna_text PRIVATE utf8cpp)
pinna_add_layer(decoding OWN_FLAGS LINKS pinna_scheduling pinna_text)
target_compile_options(pinna_decoding PRIVATE ${lanes_flags})

pinna_add_layer(models LINKS pinna_audio pinna_formats pinna_decoding)
include(${PROJECT_SOURCE_DIR}/cmake/vad_weights.cmake)
pinna_find_vad_weights(vad_weights)
if(vad_weights)
  set_source_files_properties(models/silero/weights.cpp PROPERTIES
    COMPILE_DEFINITIONS PINNA_DETECTOR_WEIGHTS="${vad_weights}")
endif()

pinna_add_layer(pipelines LINKS pinna_models)
pinna_add_layer(engine LINKS pinna_pipelines)

# The one layer that knows which back ends there are.
pinna_add_layer(api LINKS pinna_engine pinna_backends)
target_include_directories(pinna_api PUBLIC include)
set_source_files_properties(api/pinna.cpp engine/driver_history.cpp PROPERTIES
  COMPILE_DEFINITIONS PINNA_VERSION="${PROJECT_VERSION}")
