file(GLOB cpu_sources CONFIGURE_DEPENDS kernels/cpu/*.c)
target_sources(volproc_kernels PRIVATE ${cpu_sources})

# One build of the inner loops, with further compiler flags. No code reads floating-point exception
# flags, and saying so lets a loop with comparisons vectorise. It changes no value.
function(add_cpu_loops name)
  add_library(${name} OBJECT kernels/cpu/loops/loops.c)
  target_compile_definitions(${name} PRIVATE LOOPS=${name})
  target_compile_options(${name} PRIVATE -fno-trapping-math ${ARGN})
  if(NOT VOLPROC_SANITIZE)
    target_compile_options(${name} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
  endif()
  target_sources(volproc_kernels PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

add_cpu_loops(loops_baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  target_compile_definitions(volproc_kernels PRIVATE VOLPROC_X86_VARIANTS)
  add_cpu_loops(loops_avx2 -mavx2 -mfma)
  add_cpu_loops(loops_avx512 -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl
    -mprefer-vector-width=512)
endif()
