# `cmake --install` and CPack. Every path in what is installed is relative, so the whole can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pinna)

install(TARGETS pinna pinna_static EXPORT pinna)
install(DIRECTORY runtime/include/pinna TYPE INCLUDE)
install(FILES LICENSE docs/dependencies.md TYPE DOC)
if(TARGET sndfile)
  install(TARGETS sndfile PUBLIC_HEADER DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  set_target_properties(pinna PROPERTIES INSTALL_RPATH $ORIGIN)
endif()

install(EXPORT pinna NAMESPACE pinna:: FILE pinna-targets.cmake DESTINATION ${package_folder})
file(CONFIGURE OUTPUT pinna-config.cmake CONTENT "include(\${CMAKE_CURRENT_LIST_DIR}/pinna-targets.cmake)\n" @ONLY)
write_basic_package_version_file(pinna-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pinna-config.cmake ${PROJECT_BINARY_DIR}/pinna-config-version.cmake
  DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_link_flags " " private_libraries)
configure_file(cmake/pinna.pc.in pinna.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pinna.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
foreach(program pinna-cli pinna-demo pinna-bench)
  if(TARGET ${program})
    set_target_properties(${program} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
    install(TARGETS ${program})
  endif()
endforeach()

if(TARGET pinna-demo)
  install(FILES ${PROJECT_SOURCE_DIR}/demo/sample/sample.ogg DESTINATION share/pinna)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  if(WIN32)
    set(CPACK_GENERATOR ZIP)
  endif()
  set(CPACK_PACKAGE_FILE_NAME pinna-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
