flashcnn_test_binary(ops_test SOURCES plan_test.cpp variants_test.cpp LIBRARIES flashcnn_test_support)
flashcnn_add_test(ops.cpu COMMAND $<TARGET_FILE:ops_test> --gtest_filter=-Cuda*)
foreach(family conv2d conv_relu_pool dense)
  flashcnn_add_test(ops.cuda.${family} GPU
    COMMAND $<TARGET_FILE:ops_test> --gtest_filter=Cuda*/${family}_*)
endforeach()
flashcnn_add_test(ops.cuda.others GPU
  COMMAND $<TARGET_FILE:ops_test> --gtest_filter=Cuda*:-*/conv*:*/dense*)
