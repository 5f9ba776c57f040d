# Each tests/unit/test_NAME.c is one cmocka program; other files there are shared helpers.
enable_testing()
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/test_*.c)
file(GLOB unit_helpers CONFIGURE_DEPENDS tests/unit/*.c)
list(REMOVE_ITEM unit_helpers ${unit_tests})
add_library(unit_helpers STATIC ${unit_helpers})
target_link_libraries(unit_helpers PUBLIC volproc_public volproc_codecs PkgConfig::CMOCKA)
# cmocka 2 deprecates assertions whose successors cmocka 1 lacks.
target_compile_options(unit_helpers PUBLIC -Wno-deprecated-declarations)

foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_helpers)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# This one makes its inputs with HDF5 itself.
target_link_libraries(test_hdf5_chunks PRIVATE HDF5::HDF5)

# Stock HDF5 reads gzip with zlib, so that is what judges the device's coders.
find_package(ZLIB REQUIRED)
target_link_libraries(test_coding_deflate PRIVATE ZLIB::ZLIB)
target_link_libraries(test_coding_inflate PRIVATE ZLIB::ZLIB)
