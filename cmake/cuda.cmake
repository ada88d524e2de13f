# Enables CUDA where Toolkit 13 is installed, and sets FLASHCNN_HAS_CUDA.
set(FLASHCNN_HAS_CUDA OFF)
if(NOT FLASHCNN_CUDA)
  return()
endif()

find_package(CUDAToolkit 13.0 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(NOTICE "CUDA Toolkit 13 was not found, so flashcnn is built for the CPU alone.")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "The CUDA compiler")
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # The cards that are present, or else every supported GPU: sm_80's machine code also runs on
  # sm_86 and sm_89, and later GPUs compile sm_90's PTX. A plain number embeds machine code and PTX.
  execute_process(COMMAND ${CUDAToolkit_BIN_DIR}/__nvcc_device_query
    OUTPUT_VARIABLE present RESULT_VARIABLE query_failed ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+" architectures "${present}")
  list(FILTER architectures INCLUDE REGEX "^(7[5-9]|[89][0-9]|[0-9][0-9][0-9])$")
  list(REMOVE_DUPLICATES architectures)
  if(query_failed OR NOT architectures)
    set(architectures 75 80 90)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "The GPU architectures to build for")
endif()

# nvcc before 13.5 rejects GCC 16 as its host compiler.
if(CUDAToolkit_VERSION VERSION_LESS 13.5 AND NOT DEFINED ENV{CUDAHOSTCXX})
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES g++-15 g++-14 g++-13 g++-12 REQUIRED
    DOC "nvcc's host compiler: GCC 12 to 15")
endif()

set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
enable_language(CUDA)
# The host compiler's library directory would put its older libstdc++ first on the link line.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
set(FLASHCNN_HAS_CUDA ON)
