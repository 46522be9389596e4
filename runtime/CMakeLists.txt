pinna_add_layer(core LINKS Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(pinna_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pinna_core PRIVATE utf8cpp)

pinna_add_layer(compute LINKS pinna_core)

pinna_add_layer(formats LINKS pinna_core)
target_link_libraries(pinna_formats PRIVATE nlohmann_json::nlohmann_json utf8cpp)

file(GLOB model_sources CONFIGURE_DEPENDS models/*.cpp models/whisper/*.cpp)
pinna_add_layer(models SOURCES ${model_sources}
  LINKS pinna_compute pinna_formats $<TARGET_NAME_IF_EXISTS:pinna_audio> PkgConfig::pcre2 ZLIB::ZLIB)
