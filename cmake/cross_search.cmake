# The toolchain files include this, so that a cross build finds none of the build machine's libraries. It finds those
# in the folder that the environment variable PINNA_PREFIX names, which scripts/build-dependencies fills.

list(APPEND CMAKE_FIND_ROOT_PATH $ENV{PINNA_PREFIX})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
if(DEFINED ENV{PINNA_PREFIX})
  set(ENV{PKG_CONFIG_LIBDIR} $ENV{PINNA_PREFIX}/lib/pkgconfig)
else()
  set(CMAKE_DISABLE_FIND_PACKAGE_PkgConfig ON)
endif()
