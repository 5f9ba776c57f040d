cmake_minimum_required(VERSION 3.22)
file(STRINGS core/version.h version_line REGEX "^#define VOLPROC_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS core/version.h)
project(volproc VERSION ${version} LANGUAGES C CXX
  DESCRIPTION "Flip, rotate, combine and convert large volumes on many GPUs")

option(VOLPROC_CUDA "Build the CUDA back end if a toolkit is found" ON)
option(VOLPROC_TESTS "Build the unit tests (needs cmocka)" OFF)
option(VOLPROC_FUZZ "Build the fuzzers (needs clang, and VOLPROC_SANITIZE)" OFF)
option(VOLPROC_WERROR "Treat warnings as errors" OFF)
option(VOLPROC_SANITIZE "Build with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF) # So that the flag is spelled out, for clang-tidy to see.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects make the program and the shared library. Hidden functions are called directly.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

include(cmake/dependencies.cmake)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
# Without contraction, a voxel's bits do not depend on which loop or vector width computed it.
set(host_flags -Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
if(VOLPROC_WERROR)
  list(APPEND host_flags -Werror)
endif()
if(VOLPROC_SANITIZE)
  # Functions and lines are all that a report shows, and -g1 gives those.
  list(APPEND host_flags -fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
if(VOLPROC_FUZZ)
  list(APPEND host_flags -fsanitize=fuzzer-no-link)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags}>")

# One library a layer, so that each sees only the dependencies it may use.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} STATIC ${sources})
endfunction()

add_layer(volproc_core core/*.c)
target_link_libraries(volproc_core PUBLIC Threads::Threads m PRIVATE PkgConfig::JANSSON)

include(cmake/kernels.cmake)

add_layer(volproc_parallel parallel/*.c)
target_link_libraries(volproc_parallel PUBLIC volproc_core MPI::MPI_C)

add_layer(volproc_io io/array/*.c io/codec/*.c io/file/*.c io/resume/*.c)
target_link_libraries(volproc_io PUBLIC volproc_parallel PRIVATE volproc_codecs)
# Mosaics are blended by the CPU back end's loops. See tests/fuzz/no_loops.c for the exception.
if(NOT VOLPROC_FUZZ)
  target_link_libraries(volproc_io PRIVATE volproc_kernels)
endif()

# HDF5 is linked privately, so no other layer is told where its headers are.
add_layer(volproc_hdf5 io/formats/hdf5/*.c)
target_link_libraries(volproc_hdf5 PUBLIC volproc_io PRIVATE HDF5::HDF5)

# The registry, and the other formats.
file(GLOB registry_sources CONFIGURE_DEPENDS io/formats/*.c)
add_layer(volproc_formats io/formats/mrc/*.c io/formats/raw/*.c io/formats/table/*.c
  io/formats/tiff/*.c io/formats/zarr/*.c)
target_sources(volproc_formats PRIVATE ${registry_sources})
target_link_libraries(volproc_formats PUBLIC volproc_io
  PRIVATE volproc_hdf5 PkgConfig::JANSSON TIFF::TIFF EXPAT::EXPAT)

add_layer(volproc_planning src/job/*.c src/job/*.cpp src/steps/*.c src/plan/*.c)
target_link_libraries(volproc_planning PUBLIC volproc_buffers PRIVATE volproc_toml)

add_layer(volproc_engine src/execute/*.c src/batch/*.c src/report/*.c src/bench/*.c src/synth/*.c
  src/describe/*.c src/process/*.c)
target_link_libraries(volproc_engine PUBLIC volproc_planning volproc_kernels volproc_formats
  PkgConfig::JANSSON PNG::PNG)

# All that include/volproc.h offers. The program links it statically, and so starts sooner.
file(GLOB public_sources CONFIGURE_DEPENDS src/cli/*.c src/library/*.c)
list(FILTER public_sources EXCLUDE REGEX "/main\\.c$")
add_library(volproc_public OBJECT ${public_sources})
target_link_libraries(volproc_public PUBLIC volproc_engine)

add_executable(volproc src/cli/main.c)
target_link_libraries(volproc PRIVATE volproc_public)

include(cmake/library.cmake)
if(SKBUILD) # pip is making the Python package.
  install(TARGETS libvolproc DESTINATION volproc)
else()
  include(cmake/install.cmake)
endif()

if(VOLPROC_TESTS)
  include(cmake/tests.cmake)
endif()
if(VOLPROC_FUZZ)
  include(cmake/fuzz.cmake)
endif()
