# The README's C++ example must compile and link. It is not run, since it would download MNIST.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md)
file(READ ${PROJECT_SOURCE_DIR}/README.md readme)
string(REGEX MATCH "```cpp\n([^`]*)```" block "${readme}")
file(CONFIGURE OUTPUT example.cpp CONTENT "@CMAKE_MATCH_1@" @ONLY)

add_executable(readme_example ${CMAKE_CURRENT_BINARY_DIR}/example.cpp)
flashcnn_configure(readme_example)
target_link_libraries(readme_example PRIVATE flashcnn::flashcnn)
set_target_properties(readme_example PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
