# Planning needs only the sizes of buffers and what the device's coders take, so the fuzzers are
# built without the back ends.
add_layer(volproc_buffers kernels/buffer.c kernels/codec/*.c)
target_link_libraries(volproc_buffers PUBLIC volproc_core)

add_library(volproc_kernels STATIC)
target_link_libraries(volproc_kernels PUBLIC volproc_buffers)
include(cmake/cpu.cmake)

if(VOLPROC_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(VOLPROC_CUDA AND CMAKE_CUDA_COMPILER)
  include(cmake/cuda.cmake)
else()
  message(STATUS "Building without CUDA: only the CPU back end")
  target_sources(volproc_kernels PRIVATE kernels/no_cuda.c)
endif()
