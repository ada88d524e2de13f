add_library(example_support OBJECT example.cpp)
target_link_libraries(example_support PUBLIC flashcnn::flashcnn)

set(sources apple_or_banana.cpp edges.cpp parts_and_sliding.cpp templates.cpp x_or_o.cpp xor.cpp)
if(FLASHCNN_HAS_CUDA)
  list(APPEND sources own_kernel.cu)
endif()

add_custom_target(examples)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  flashcnn_configure(example_${name})
  target_link_libraries(example_${name} PRIVATE example_support)
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(examples example_${name})
endforeach()
flashcnn_configure(example_support)
# They spend their time in the library.
set_property(SOURCE example.cpp ${sources} PROPERTY COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CXX>:-O0>)
