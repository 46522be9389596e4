# What the library itself needs. Each is the system's if it has one, and is otherwise built from its source.

set(PINNA_DEPENDENCY_SOURCES "" CACHE PATH
  "A folder with the unpacked sources of dependencies that the system lacks, such as pcre2-10.42/; empty to download")

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
include(${CMAKE_CURRENT_LIST_DIR}/dependency_sources.cmake)

# Defines `target` for a library that is all headers.
function(pinna_find_headers target header source folder_in_source)
  if(TARGET ${target})
    return()
  endif()
  # Headers suit every platform, so the build machine's serve a cross build too.
  find_path(pinna_${source}_headers ${header} PATHS /usr/include PATH_SUFFIXES utf8cpp CMAKE_FIND_ROOT_PATH_BOTH)
  mark_as_advanced(pinna_${source}_headers)
  set(headers ${pinna_${source}_headers})
  if(NOT headers)
    pinna_get_source(${source} folder)
    set(headers ${folder}/${folder_in_source})
  elseif(CMAKE_CROSSCOMPILING)
    # Copied, or the machine's other headers would come with them.
    string(REGEX MATCH "^[^/.]+" stem ${header})
    file(GLOB parts ${headers}/${stem}*)
    set(headers ${PROJECT_BINARY_DIR}/${source}_headers)
    file(COPY ${parts} DESTINATION ${headers})
  endif()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${headers})
endfunction()

# Defines pinna::<name> from the pkg-config `module`, or else with pinna_build_<name>.
function(pinna_find_library name module)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(pinna_${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(pinna_${name}_FOUND)
    add_library(pinna::${name} ALIAS PkgConfig::pinna_${name})
    set_property(GLOBAL APPEND PROPERTY PINNA_SYSTEM_LIBRARIES ${pinna_${name}_LDFLAGS})
  else()
    pinna_get_source(${name} folder)
    cmake_language(CALL pinna_build_${name} ${folder})
  endif()
endfunction()

pinna_find_headers(nlohmann_json::nlohmann_json nlohmann/json.hpp nlohmann include)
pinna_find_headers(utf8cpp utf8.h utfcpp source)
pinna_find_library(zlib zlib)
pinna_find_library(pcre2 libpcre2-8)
pinna_find_library(utf8proc libutf8proc)
pinna_find_library(libyaml yaml-0.1)
if(PINNA_AUDIO_FILES)
  pinna_find_library(libsndfile sndfile)
endif()
