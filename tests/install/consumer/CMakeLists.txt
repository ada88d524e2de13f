# Somebody else's project: it uses C++20, does not enable CUDA, and sets no build type.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(flashcnn GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(flashcnn)
else()
  find_package(flashcnn 0.1 REQUIRED ${COMPONENTS})
endif()

add_executable(on_arrays on_arrays.cpp)
target_link_libraries(on_arrays PRIVATE flashcnn::compute)

if(NOT COMPONENTS STREQUAL "compute")
  add_executable(on_files on_files.cpp)
  target_link_libraries(on_files PRIVATE flashcnn::flashcnn)
endif()
