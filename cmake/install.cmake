include(GNUInstallDirs)

install(TARGETS volproc)

install(TARGETS libvolproc EXPORT volproc INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/volproc.h TYPE INCLUDE)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/volproc)
install(EXPORT volproc NAMESPACE volproc:: FILE volproc-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(volproc-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/volproc-config-version.cmake DESTINATION ${package_folder})

# Its paths are relative, so that it holds under any prefix.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/volproc.pc.in volproc.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/volproc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The Python package loads the library that lies beside it, which here is a link to the one above.
set(VOLPROC_PYTHON_DIR lib/python3/dist-packages CACHE STRING "Where to install the Python package")
cmake_path(ABSOLUTE_PATH VOLPROC_PYTHON_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
  OUTPUT_VARIABLE python_folder)
file(RELATIVE_PATH library_from_python ${python_folder}/volproc
  ${CMAKE_INSTALL_FULL_LIBDIR}/libvolproc.so.${PROJECT_VERSION})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
file(CREATE_LINK ${library_from_python} ${PROJECT_BINARY_DIR}/links/libvolproc.so SYMBOLIC)
install(DIRECTORY python/volproc DESTINATION ${VOLPROC_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/links/ DESTINATION ${VOLPROC_PYTHON_DIR}/volproc)

configure_file(packaging/volproc.1.in volproc.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/volproc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash RENAME volproc
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY examples jobs slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/volproc USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The volproc maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3 (>= 3.11), python3-numpy (>= 1:1.24)")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # Also has ldconfig run once the library is in place.
include(CPack)
