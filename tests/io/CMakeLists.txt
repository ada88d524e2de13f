flashcnn_test_binary(io_tests
  SOURCES atomic_write_test.cpp checkpoint_test.cpp dataset_test.cpp
  LIBRARIES flashcnn::flashcnn)
target_compile_definitions(io_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
flashcnn_add_test(io COMMAND io_tests)

# Each fails if the program would load one of these libraries when it starts.
function(add_link_test name program unwanted)
  flashcnn_add_test(${name} COMMAND ${CMAKE_READELF} --dynamic $<TARGET_FILE:${program}>)
  set_tests_properties(${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "NEEDED" FAIL_REGULAR_EXPRESSION "\\[lib(${unwanted})[0-9]*\\.so")
endfunction()

add_executable(train_on_own_arrays train_on_own_arrays.cpp)
flashcnn_configure(train_on_own_arrays)
target_link_libraries(train_on_own_arrays PRIVATE flashcnn::flashcnn)
add_link_test(own_arrays_need_no_file_library train_on_own_arrays "crypto|curl|exif|jpeg|png|z|zip")
add_link_test(command_starts_without_curl_or_mpi flashcnn "curl|mpi")
