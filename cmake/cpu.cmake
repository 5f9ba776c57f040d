file(GLOB cpu_sources CONFIGURE_DEPENDS kernels/cpu/*.c)
target_sources(volproc_kernels PRIVATE ${cpu_sources})
