pinna_add_layer(core LINKS Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(pinna_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pinna_core PRIVATE utf8cpp)

pinna_add_layer(compute LINKS pinna_core)

pinna_add_layer(formats LINKS pinna_core)
target_link_libraries(pinna_formats PRIVATE nlohmann_json::nlohmann_json utf8cpp)

pinna_add_layer(audio OWN_FLAGS LINKS pinna_core pinna::speexdsp)
if(PINNA_AUDIO_FILES)
  target_link_libraries(pinna_audio PUBLIC pinna::libsndfile)
  target_compile_definitions(pinna_audio PRIVATE PINNA_AUDIO_FILES _FILE_OFFSET_BITS=64)
endif()

pinna_sources(detector_sources models/detector)
pinna_add_layer(detector OWN_FLAGS SOURCES ${detector_sources} LINKS pinna_audio pinna_formats)
include(${PROJECT_SOURCE_DIR}/cmake/detector.cmake)
pinna_find_detector_weights(detector_weights)
if(detector_weights)
  set_source_files_properties(models/detector/embedded_weights.cpp PROPERTIES
    COMPILE_DEFINITIONS PINNA_DETECTOR_WEIGHTS="${detector_weights}")
endif()

# What audio/lanes.h needs: loops with a comparison or a square root must vectorise, vectors never cross a call, and
# MinGW does not align its stack for them.
foreach(layer pinna_audio pinna_detector)
  target_compile_options(${layer} PRIVATE -fno-math-errno -fno-trapping-math -ffp-contract=fast -Wno-psabi
    $<$<BOOL:${MINGW}>:-Wa$<COMMA>-muse-unaligned-vector-move>)
endforeach()

file(GLOB model_sources CONFIGURE_DEPENDS models/*.cpp models/whisper/*.cpp)
pinna_add_layer(models SOURCES ${model_sources}
  LINKS pinna_compute pinna_formats pinna_audio pinna_detector pinna::pcre2 pinna::utf8proc pinna::zlib)

pinna_add_layer(engine LINKS pinna_models pinna_detector)

# The one layer that knows which back ends there are.
pinna_add_layer(api LINKS pinna_engine pinna_backends)
target_include_directories(pinna_api PUBLIC include)
target_compile_definitions(pinna_api PRIVATE PINNA_VERSION="${PROJECT_VERSION}")
