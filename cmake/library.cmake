# The library that apps link to: pinna::pinna, which is shared, and pinna::static. Both hold every layer.

get_property(layers GLOBAL PROPERTY PINNA_LAYERS)
get_property(bundled_objects GLOBAL PROPERTY PINNA_BUNDLED_OBJECTS)
include(GNUInstallDirs)

function(pinna_add_library target kind)
  add_library(${target} ${kind} ${ARGN})
  pinna_configure_target(${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME pinna
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  foreach(layer ${layers})
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${layer}>)
  endforeach()
endfunction()

target_compile_definitions(pinna_api PRIVATE PINNA_BUILDING)

pinna_add_library(pinna SHARED)
add_library(pinna::pinna ALIAS pinna)
set_target_properties(pinna PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
if(MINGW)
  # So that an app ships no DLL of the compiler's.
  target_link_options(pinna PRIVATE -static)
  set_target_properties(pinna PROPERTIES IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
elseif(NOT APPLE)
  # Hidden visibility does not reach the standard library's templates.
  set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  target_link_options(pinna PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
  set_target_properties(pinna PROPERTIES LINK_DEPENDS ${exports})
endif()

# What an app adds when it links the static library, even from C.
get_property(static_link_flags GLOBAL PROPERTY PINNA_SYSTEM_LIBRARIES)
set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(APPEND cxx_runtime ${CMAKE_DL_LIBS} pthread)
list(TRANSFORM cxx_runtime PREPEND -l)
list(APPEND static_link_flags ${cxx_runtime})

pinna_add_library(pinna_static STATIC ${bundled_objects})
add_library(pinna::static ALIAS pinna_static)
set_target_properties(pinna_static PROPERTIES EXPORT_NAME static EXCLUDE_FROM_ALL $<NOT:$<BOOL:${PINNA_INSTALL_STATIC}>>)
target_link_libraries(pinna_static INTERFACE ${static_link_flags})
# The linker merges the app's copies of the standard library's inline functions with ours, so they must agree.
target_compile_definitions(pinna_static INTERFACE ${pinna_standard_library_definitions})
