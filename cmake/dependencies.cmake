find_package(Threads REQUIRED)

# Every library is looked for before any is missed, so that one message can name them all. Each is
# called by its package on Debian and Ubuntu.
set(missing_packages)
macro(need found package)
  if(NOT ${found})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

find_package(MPI COMPONENTS C)
need(MPI_C_FOUND libopenmpi-dev)
find_package(PNG)
need(PNG_FOUND libpng-dev)
find_package(TIFF 4.1)
need(TIFF_FOUND libtiff-dev)
find_package(EXPAT)
need(EXPAT_FOUND libexpat1-dev)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 COMPONENTS C)
need(HDF5_FOUND libhdf5-openmpi-dev)

find_package(PkgConfig)
need(PKG_CONFIG_FOUND pkg-config)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(JANSSON IMPORTED_TARGET jansson)
endif()
need(JANSSON_FOUND libjansson-dev)

# By header and library, since not every packaging of the codecs ships a pkg-config file.
add_library(volproc_codecs INTERFACE)
macro(use_codec library header)
  find_path(${library}_INCLUDE_DIR ${header})
  find_library(${library}_LIBRARY ${library})
  need(${library}_INCLUDE_DIR lib${library}-dev)
  need(${library}_LIBRARY lib${library}-dev)
  target_include_directories(volproc_codecs SYSTEM INTERFACE ${${library}_INCLUDE_DIR})
  target_link_libraries(volproc_codecs INTERFACE ${${library}_LIBRARY})
endmacro()
use_codec(deflate libdeflate.h)
use_codec(zstd zstd.h)
use_codec(lz4 lz4.h)
use_codec(blosc blosc.h)

# Header-only, so that the binary does not need the library.
find_path(TOML_INCLUDE_DIR toml++/toml.h)
need(TOML_INCLUDE_DIR libtomlplusplus-dev)
add_library(volproc_toml INTERFACE)
target_include_directories(volproc_toml SYSTEM INTERFACE ${TOML_INCLUDE_DIR})

if(missing_packages)
  list(REMOVE_DUPLICATES missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "volproc needs libraries that were not found. On Debian or Ubuntu, run:\n"
    "  sudo apt-get install ${names}\n"
    "Elsewhere, load their modules or set CMAKE_PREFIX_PATH: see docs/installing.md.")
endif()

# A version given to find_package() would also turn away an HDF5 2.x that has its own CMake files.
if(HDF5_VERSION AND HDF5_VERSION VERSION_LESS 1.10.6)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is ${HDF5_VERSION}, and volproc needs "
    "1.10.6 or later. Load a newer parallel HDF5 module, or set HDF5_ROOT.")
endif()
if(NOT HDF5_IS_PARALLEL AND NOT HDF5_PROVIDES_PARALLEL)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is serial. Install libhdf5-openmpi-dev, "
    "load a parallel HDF5 module, or set HDF5_ROOT.")
endif()
