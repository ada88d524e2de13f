flashcnn_benchmark(kernel_bench
  SOURCES arrays.cpp catalogue.cpp ceilings.cpp cublas_peer.cpp journal.cpp main.cpp op_case.cpp
    probes.cu rig.cpp
  LIBRARIES flashcnn_test_support CLI11::CLI11 CUDA::cudart CUDA::cublas ${CMAKE_DL_LIBS})
# The host only fills graphs, and none of its time is measured.
target_compile_options(kernel_bench PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)

# cuDNN is loaded at run time, so only its headers are needed. PyTorch's wheels carry a copy.
execute_process(COMMAND python3 -c "import nvidia.cudnn as c; print(*c.__path__, sep=';', end='')"
  OUTPUT_VARIABLE cudnn_wheel ERROR_QUIET)
find_path(FLASHCNN_CUDNN_INCLUDE_DIR cudnn_graph.h
  HINTS ${CUDAToolkit_INCLUDE_DIRS} PATHS ${cudnn_wheel} PATH_SUFFIXES include)
if(FLASHCNN_CUDNN_INCLUDE_DIR)
  target_sources(kernel_bench PRIVATE cudnn_graph.cpp cudnn_peer.cpp)
  target_include_directories(kernel_bench SYSTEM PRIVATE ${FLASHCNN_CUDNN_INCLUDE_DIR})
else()
  message(NOTICE "cuDNN 9 was not found, so kernel_bench compares with cuBLAS alone.")
  target_sources(kernel_bench PRIVATE cudnn_absent.cpp)
endif()

flashcnn_add_test(bench.kernels GPU COMMAND $<TARGET_FILE:kernel_bench> --tiny)
