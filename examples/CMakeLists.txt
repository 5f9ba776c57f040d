# Builds the example against an installed volproc:
#   cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(volproc_example LANGUAGES C)

find_package(volproc REQUIRED)
add_executable(rotate rotate.c)
target_link_libraries(rotate PRIVATE volproc::volproc)
