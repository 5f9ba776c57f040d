# Each tests/fuzz/fuzz_NAME.c is one libFuzzer program; other C files there are shared helpers.
file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
file(GLOB fuzz_helpers CONFIGURE_DEPENDS tests/fuzz/*.c)
list(FILTER fuzz_helpers EXCLUDE REGEX "/fuzz_[^/]*$")

# Make builds the parts of one target side by side, but several named targets in turn.
add_custom_target(fuzzers)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} ${fuzz_helpers})
  target_link_libraries(${name} PRIVATE volproc_planning volproc_hdf5 volproc_formats
    PkgConfig::JANSSON)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
