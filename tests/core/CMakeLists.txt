flashcnn_test_binary(core_test SOURCES model_test.cpp random_test.cpp samples_test.cpp
  LIBRARIES flashcnn_test_support)
flashcnn_add_test(core COMMAND core_test)
