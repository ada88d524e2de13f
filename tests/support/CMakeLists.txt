add_library(flashcnn_test_support STATIC
  conformance.cpp op_check.cpp op_shapes.cpp operands.cpp training.cpp)
flashcnn_configure(flashcnn_test_support)
target_compile_options(flashcnn_test_support PRIVATE -O1)
target_link_libraries(flashcnn_test_support PUBLIC flashcnn::compute fmt::fmt GTest::gtest)
