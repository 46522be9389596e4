# Where the source of each dependency comes from, and how the part that Pinna uses is built.

set(pinna_source_libsndfile https://github.com/libsndfile/libsndfile/archive/refs/tags/1.2.0.tar.gz
  62dc4e2bcd45f6f0e89cbc3522cc90eb174dca0eef0a0d19ead289833b390cd7)
set(pinna_source_libyaml https://github.com/yaml/libyaml/archive/0.2.5.tar.gz
  fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e)
set(pinna_source_nlohmann https://github.com/nlohmann/json/archive/refs/tags/v3.11.2.tar.gz
  d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273)
set(pinna_source_pcre2 https://github.com/PCRE2Project/pcre2/releases/download/pcre2-10.42/pcre2-10.42.tar.gz
  c33b418e3b936ee3153de2c61cc638e7e4fe3156022a5c77d0711bcbb9d64f1f)
set(pinna_source_utf8proc https://github.com/JuliaStrings/utf8proc/archive/v2.8.0.tar.gz
  a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc)
set(pinna_source_utfcpp https://github.com/nemtrif/utfcpp/archive/v3.2.3.tar.gz
  3ba9b0dbbff08767bdffe8f03b10e596ca351228862722e4c9d4d126d2865250)
set(pinna_source_zlib https://github.com/madler/zlib/releases/download/v1.2.13/zlib-1.2.13.tar.gz
  b3a24de97a8fdbc835b9833169501030b8977031bcb54b3b3ac13740f846ab30)

if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW) # unpacked files get the present time
endif()

# Sets `result` to the folder with the source of `name`.
function(pinna_get_source name result)
  if(PINNA_DEPENDENCY_SOURCES)
    file(GLOB readmes ${PINNA_DEPENDENCY_SOURCES}/${name}*/R[Ee][Aa][Dd][Mm][Ee]*)
    if(NOT readmes)
      message(FATAL_ERROR "The system lacks ${name}, and ${PINNA_DEPENDENCY_SOURCES} has no folder ${name}*")
    endif()
    list(GET readmes 0 readme)
    get_filename_component(folder ${readme} DIRECTORY)
  elseif(DEFINED pinna_source_${name})
    list(GET pinna_source_${name} 0 url)
    list(GET pinna_source_${name} 1 hash)
    message(STATUS "The system lacks ${name}: downloading ${url} (or set PINNA_DEPENDENCY_SOURCES)")
    include(FetchContent)
    # A SOURCE_SUBDIR that does not exist keeps the dependency's own build from being added.
    FetchContent_Declare(pinna_${name} URL ${url} URL_HASH SHA256=${hash} SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(pinna_${name})
    set(folder ${pinna_${name}_SOURCE_DIR})
  else()
    message(FATAL_ERROR "The system lacks ${name}")
  endif()
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

# pinna::<name>, from C files whose objects go into both the shared and the static library.
function(pinna_bundle name)
  cmake_parse_arguments(PARSE_ARGV 1 bundle "" "" "SOURCES;INCLUDES;DEFINITIONS")
  add_library(pinna_${name} STATIC ${bundle_SOURCES})
  add_library(pinna::${name} ALIAS pinna_${name})
  set_target_properties(pinna_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
  target_include_directories(pinna_${name} SYSTEM PUBLIC ${bundle_INCLUDES})
  target_compile_definitions(pinna_${name} PRIVATE ${bundle_DEFINITIONS})
  set_property(GLOBAL APPEND PROPERTY PINNA_BUNDLED_OBJECTS $<TARGET_OBJECTS:pinna_${name}>)
endfunction()

function(pinna_build_zlib folder)
  set(sources adler32.c compress.c crc32.c deflate.c trees.c zutil.c)
  list(TRANSFORM sources PREPEND ${folder}/)
  pinna_bundle(zlib SOURCES ${sources} INCLUDES ${folder})
  if(APPLE) # Unless fdopen is a macro already, zlib 1.2 defines it away, which breaks the system's stdio.h.
    target_compile_definitions(pinna_zlib PRIVATE fdopen=fdopen)
  endif()
endfunction()

function(pinna_build_pcre2 folder)
  set(generated ${PROJECT_BINARY_DIR}/pcre2)
  configure_file(${folder}/src/config.h.generic ${generated}/private/config.h COPYONLY)
  configure_file(${folder}/src/pcre2.h.generic ${generated}/pcre2.h COPYONLY)
  configure_file(${folder}/src/pcre2_chartables.c.dist ${generated}/pcre2_chartables.c COPYONLY)
  file(GLOB sources ${folder}/src/pcre2_*.c)
  # Programs, and files that others include.
  list(FILTER sources EXCLUDE REGEX "_(dftables|fuzzsupport|jit_match|jit_misc|jit_test|printint|ucptables)\\.c$")
  pinna_bundle(pcre2 SOURCES ${sources} ${generated}/pcre2_chartables.c INCLUDES ${generated}
    DEFINITIONS HAVE_CONFIG_H HAVE_MEMMOVE PCRE2_CODE_UNIT_WIDTH=8 SUPPORT_PCRE2_8 SUPPORT_UNICODE)
  target_include_directories(pinna_pcre2 PRIVATE ${generated}/private ${folder}/src)
  target_compile_definitions(pinna_pcre2 PUBLIC PCRE2_STATIC)
endfunction()

function(pinna_build_utf8proc folder)
  pinna_bundle(utf8proc SOURCES ${folder}/utf8proc.c INCLUDES ${folder})
  target_compile_definitions(pinna_utf8proc PUBLIC UTF8PROC_STATIC)
endfunction()

# Only the parser is needed.
function(pinna_build_libyaml folder)
  set(sources api.c parser.c reader.c scanner.c)
  list(TRANSFORM sources PREPEND ${folder}/src/)
  pinna_bundle(libyaml SOURCES ${sources} INCLUDES ${folder}/include
    DEFINITIONS YAML_VERSION_MAJOR=0 YAML_VERSION_MINOR=2 YAML_VERSION_PATCH=5 YAML_VERSION_STRING="0.2.5")
  target_compile_definitions(pinna_libyaml PUBLIC YAML_DECLARE_STATIC)
endfunction()

# A shared library of its own, as the LGPL asks, and without the compressed formats, which need five more libraries.
function(pinna_build_libsndfile folder)
  foreach(option BUILD_EXAMPLES BUILD_PROGRAMS BUILD_TESTING ENABLE_CPACK ENABLE_EXTERNAL_LIBS ENABLE_MPEG)
    set(${option} OFF)
  endforeach()
  foreach(package ALSA FLAC mp3lame Mpg123 Ogg Opus Sndio Speex SQLite3 Vorbis)
    set(CMAKE_DISABLE_FIND_PACKAGE_${package} ON)
  endforeach()
  set(BUILD_SHARED_LIBS ON)
  set(CMAKE_UNITY_BUILD OFF)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # so that its options take these values, and stay out of the cache
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5) # or CMake 4 refuses it
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_subdirectory(${folder} ${PROJECT_BINARY_DIR}/libsndfile EXCLUDE_FROM_ALL)
  if(APPLE AND CMAKE_CROSSCOMPILING) # Zig's linker takes no list of exported symbols.
    set_target_properties(sndfile PROPERTIES LINK_OPTIONS "" LINK_FLAGS "")
  endif()
  add_library(pinna::libsndfile ALIAS sndfile)
  set_property(GLOBAL APPEND PROPERTY PINNA_SYSTEM_LIBRARIES -lsndfile)
endfunction()
