# The target pinna-godot writes the sample game's project, with the whole add-on in it, to godot/ in the build folder.

set(project ${PROJECT_BINARY_DIR}/godot)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# Godot decodes the audio, so the add-on needs no libsndfile. Compiled here without PINNA_AUDIO_FILES, audio_file.cpp
# takes the place of the static library's copy, and the linker then leaves the decoders out.
add_library(pinna_godot_no_decoder OBJECT ${PROJECT_SOURCE_DIR}/runtime/audio/audio_file.cpp)
pinna_configure_target(pinna_godot_no_decoder)
target_include_directories(pinna_godot_no_decoder PRIVATE ${PROJECT_SOURCE_DIR}/runtime)

add_library(pinna_godot MODULE ${sources})
pinna_configure_target(pinna_godot)
target_include_directories(pinna_godot SYSTEM PRIVATE ${PINNA_GODOT_HEADERS})
target_compile_definitions(pinna_godot PRIVATE PINNA_BUILDING)
target_include_directories(pinna_godot PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
# The target pinna::static would ask for libsndfile, so its file is linked instead.
add_dependencies(pinna_godot pinna_static)
target_link_libraries(pinna_godot PRIVATE pinna_godot_no_decoder $<TARGET_FILE:pinna_static> pinna::pcre2
  pinna::libyaml pinna::utf8proc pinna::zlib Threads::Threads ${CMAKE_DL_LIBS})
set_property(TARGET pinna_godot PROPERTY LINK_DEPENDS $<TARGET_FILE:pinna_static>)
set_target_properties(pinna_godot PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${project}/addons/pinna/bin)
if(MINGW)
  target_link_options(pinna_godot PRIVATE -static)
elseif(NOT APPLE)
  target_link_options(pinna_godot PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map LINKER:--as-needed)
endif()

add_custom_target(pinna-godot ALL
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/project ${project}
  DEPENDS pinna_godot)
