flashcnn_test_binary(train_test
  SOURCES evaluation_test.cpp statistics_test.cpp sweep_test.cpp trainer_test.cpp
  LIBRARIES flashcnn_test_support)
flashcnn_add_test(train COMMAND train_test --gtest_filter=-Cuda*)
set(on_gpu Cuda*)
if(NOT FLASHCNN_TENSOR_CORES)
  string(APPEND on_gpu :-*cuda_fused)
endif()
flashcnn_add_test(train.cuda GPU COMMAND $<TARGET_FILE:train_test> --gtest_filter=${on_gpu}
  ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache)
