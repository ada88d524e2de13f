# The fixture is compiled in, so that the binary runs from a bundle too.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pytorch_runs.txt)
file(READ pytorch_runs.txt runs)
file(CONFIGURE OUTPUT pytorch_runs.inc CONTENT "R\"(${runs})\"")

flashcnn_test_binary(reference_test SOURCES gradient_test.cpp pytorch_test.cpp
  LIBRARIES flashcnn_test_support)
target_include_directories(reference_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
flashcnn_add_test(reference COMMAND reference_test)
