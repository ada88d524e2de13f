flashcnn_add_test(bench.report
  COMMAND ${FLASHCNN_TEST_PYTHON} -B -m pytest --quiet -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}
  ENVIRONMENT FLASHCNN=$<TARGET_FILE:flashcnn>)
