find_package(Threads REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(PNG REQUIRED)
find_package(TIFF 4.1 REQUIRED)
find_package(EXPAT REQUIRED)

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C)
# A version given to find_package() would also turn away an HDF5 2.x that has its own CMake files.
if(HDF5_VERSION AND HDF5_VERSION VERSION_LESS 1.10.6)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is ${HDF5_VERSION}, and volproc needs "
    "1.10.6 or later. Load a newer parallel HDF5 module, or set HDF5_ROOT.")
endif()
if(NOT HDF5_IS_PARALLEL AND NOT HDF5_PROVIDES_PARALLEL)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is serial. Install libhdf5-openmpi-dev, "
    "load a parallel HDF5 module, or set HDF5_ROOT.")
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# By header and library, since not every packaging of the codecs ships a pkg-config file.
add_library(volproc_codecs INTERFACE)
function(use_codec library header)
  find_path(${library}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  target_include_directories(volproc_codecs SYSTEM INTERFACE ${${library}_INCLUDE_DIR})
  target_link_libraries(volproc_codecs INTERFACE ${${library}_LIBRARY})
endfunction()
use_codec(deflate libdeflate.h)
use_codec(zstd zstd.h)
use_codec(lz4 lz4.h)
use_codec(blosc blosc.h)

# Header-only, so that the binary does not need the library.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
add_library(volproc_toml INTERFACE)
target_include_directories(volproc_toml SYSTEM INTERFACE ${TOML_INCLUDE_DIR})
