function(add_examples_test device)
  flashcnn_add_test(examples.${device} ${ARGN}
    COMMAND ${FLASHCNN_TEST_PYTHON} -B -m pytest --quiet -p no:cacheprovider
      ${CMAKE_CURRENT_SOURCE_DIR}
    ENVIRONMENT EXAMPLES=${PROJECT_BINARY_DIR}/examples DEVICE=${device}
      FLASHCNN=$<TARGET_FILE:flashcnn>)
endfunction()

add_examples_test(cpu)
add_examples_test(cuda GPU)
