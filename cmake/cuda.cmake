if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
set(CMAKE_CUDA_STANDARD 17)
enable_language(CUDA)

file(GLOB cuda_sources CONFIGURE_DEPENDS kernels/cuda/*.cu)
target_sources(volproc_kernels PRIVATE ${cuda_sources})
target_compile_options(volproc_kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-fmad=false>)
