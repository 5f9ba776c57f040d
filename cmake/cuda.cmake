find_package(CUDAToolkit 12 REQUIRED)

# Code for one architecture also runs on the later ones of its major version, so 80 serves the A10,
# A40 and L40 too. The PTX of 90 is compiled at first use on anything newer than this list.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(architectures 75-real 80-real 90)
  if(CUDAToolkit_VERSION VERSION_LESS 13)
    list(PREPEND architectures 70-real)
  endif()
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "GPUs to build for")
endif()
# Linked statically, the program starts on a machine that has neither toolkit nor driver.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
# A target takes the CMAKE_CUDA_ variables only when it is made, and this one exists already.
set_target_properties(volproc_kernels PROPERTIES
  CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CUDA_STANDARD 17)

file(GLOB cuda_sources CONFIGURE_DEPENDS kernels/cuda/*.c kernels/cuda/*.cu)
# The coders are compiled twice: as C for the host, and here as CUDA. See kernels/codec/team.h.
file(GLOB team_sources CONFIGURE_DEPENDS kernels/codec/teams/*.c)
foreach(source ${team_sources})
  get_filename_component(name ${source} NAME_WE)
  file(CONFIGURE OUTPUT teams/${name}.cu CONTENT "#include \"kernels/codec/teams/${name}.c\"\n")
  list(APPEND cuda_sources ${PROJECT_BINARY_DIR}/teams/${name}.cu)
endforeach()
target_sources(volproc_kernels PRIVATE ${cuda_sources})
target_link_libraries(volproc_kernels PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

set(cuda_flags -fmad=false -Wno-deprecated-gpu-targets -Xfatbin=-compress-all
  -Xcompiler=-Wall,-Wextra,-Wshadow,-Wno-unknown-pragmas,-ffp-contract=off)
if(VOLPROC_WERROR)
  list(APPEND cuda_flags -Werror=all-warnings)
endif()
target_compile_options(volproc_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
