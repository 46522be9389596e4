# What the library itself links to.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(utf8cpp REQUIRED)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(speexdsp REQUIRED IMPORTED_TARGET speexdsp)
if(PINNA_AUDIO_FILES)
  pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET sndfile)
endif()
