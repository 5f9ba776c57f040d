include(GNUInstallDirs)

# Libraries from a cluster's modules are then found without loading the modules.
set_target_properties(volproc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS volproc)

configure_file(packaging/volproc.1.in volproc.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/volproc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash RENAME volproc
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY jobs slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/volproc USE_SOURCE_PERMISSIONS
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
include(CPack)
