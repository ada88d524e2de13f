cmake_minimum_required(VERSION 4.4)
project(flashcnn VERSION 0.1.0 DESCRIPTION "A fast trainer of small CNNs" LANGUAGES CXX)

if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
  message(FATAL_ERROR "flashcnn needs GCC 16, or Clang 22 with GCC 16's standard library, but "
    "${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}. "
    "Set CXX to a newer compiler and delete ${CMAKE_BINARY_DIR}.")
endif()

option(FLASHCNN_CUDA "Build the CUDA back end, if CUDA Toolkit 13 is installed" ON)
option(FLASHCNN_MPI "Let the command divide a sweep among ranks, if MPI is installed" ON)
option(FLASHCNN_COMMAND "Build the command" ${PROJECT_IS_TOP_LEVEL})
option(FLASHCNN_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(FLASHCNN_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FLASHCNN_FUZZ "Build only the libFuzzer targets, which need Clang" OFF)
option(FLASHCNN_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# nvcc 13.0 stops at C++20, and so do the headers that it compiles: include/, common/ and kernels/.
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(GNUInstallDirs)
include(cmake/cuda.cmake)
include(cmake/options.cmake)

add_subdirectory(host)

if(FLASHCNN_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

if(FLASHCNN_INSTALL)
  include(cmake/install.cmake)
endif()

if(FLASHCNN_TESTS)
  add_subdirectory(examples)
elseif(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples EXCLUDE_FROM_ALL)
endif()

if(FLASHCNN_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
