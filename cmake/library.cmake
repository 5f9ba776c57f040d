add_library(libvolproc SHARED)
target_link_libraries(libvolproc PRIVATE volproc_public)
# The map hides CUDA's runtime and C++'s templates too. The library may have asked to be called at
# exit, so it must never be unloaded.
target_link_options(libvolproc PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/volproc.map" "LINKER:-z,nodelete")
set_target_properties(libvolproc PROPERTIES OUTPUT_NAME volproc EXPORT_NAME volproc
  LINKER_LANGUAGE CXX)
# A wheel cannot hold the links that go with a version. Before 1.0, each minor release may change
# the public structs.
if(NOT SKBUILD)
  set_target_properties(libvolproc PROPERTIES VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

# Libraries from a cluster's modules are then found without loading the modules. The build gets the
# same search path at once. Otherwise CMake would end that with an empty entry, which makes the
# loader look for libraries in the working directory.
set_target_properties(volproc libvolproc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
  BUILD_WITH_INSTALL_RPATH ON)
