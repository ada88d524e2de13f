flashcnn_test_binary(cpu_test
  SOURCES engine_test.cpp instruction_sets_test.cpp parallel_for_test.cpp phase_scheduler_test.cpp
  LIBRARIES flashcnn_test_support OpenMP::OpenMP_CXX)
flashcnn_add_test(cpu COMMAND $<TARGET_FILE:cpu_test>)
