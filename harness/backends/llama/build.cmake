# Builds only the parts of llama.cpp that the engine uses. The Makefile has llama.cpp's project
# include it. These are plain variables, because llama-cpp-python 0.3.38 forces the cached ones on.

set(LLAMA_BUILD_COMMON OFF)  # chat parsers, downloads and command lines, for llama.cpp's programs

# Portable arithmetic runs on the CPU. With Metal a run would take the GPU, and BLAS would take over
# every product of 32 rows or more.
if(APPLE AND NOT HARNESS_METAL)
    set(GGML_METAL OFF)
    set(GGML_BLAS OFF)
endif()
