find_package(GTest REQUIRED)
find_package(fmt REQUIRED)

if(FLASHCNN_HAS_CUDA)
  add_subdirectory(ptxsim)
endif()

# What the build's architectures allow. A name such as "native" is taken to allow both.
string(REGEX MATCHALL "[0-9]+" architectures "${CMAKE_CUDA_ARCHITECTURES}")
set(FLASHCNN_TENSOR_CORES ON)
set(FLASHCNN_SIMULABLE ON)
if(architectures STREQUAL "75")
  set(FLASHCNN_TENSOR_CORES OFF)
elseif(architectures AND NOT architectures MATCHES "(^|;)[0-9][0-9](;|$)")
  set(FLASHCNN_SIMULABLE OFF) # The simulator reads PTX up to sm_90.
endif()

# The GPUs older than the simulator's default for which the build embeds PTX.
set(FLASHCNN_OLDER_ARCHITECTURES "")
if(75 IN_LIST CMAKE_CUDA_ARCHITECTURES AND FLASHCNN_TENSOR_CORES)
  list(APPEND FLASHCNN_OLDER_ARCHITECTURES 75)
endif()
if(80 IN_LIST CMAKE_CUDA_ARCHITECTURES)
  list(APPEND FLASHCNN_OLDER_ARCHITECTURES 80 89)
endif()

# Builds a GoogleTest binary. Tests spend their time in the library, so they compile at -O1.
function(flashcnn_test_binary name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  flashcnn_configure(${name})
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
endfunction()

# Registers a test. One marked GPU runs on the card if there is one and on ptxsim if not; it is
# left out of a build without CUDA, and fails if it skips anything.
function(flashcnn_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GPU" "" "COMMAND;ENVIRONMENT")
  if(NOT arg_GPU)
    add_test(NAME ${name} COMMAND ${arg_COMMAND})
    set_tests_properties(${name} PROPERTIES LABELS host ENVIRONMENT "${arg_ENVIRONMENT}")
  elseif(FLASHCNN_HAS_CUDA)
    add_test(NAME ${name}
      COMMAND ${PROJECT_SOURCE_DIR}/scripts/with-gpu $<TARGET_FILE:ptxsim> ${arg_COMMAND})
    set_tests_properties(${name} PROPERTIES LABELS gpu ENVIRONMENT "${arg_ENVIRONMENT}"
      FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\];Running 0 tests")
  endif()
endfunction()

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(reference)
add_subdirectory(ops)
add_subdirectory(train)
if(FLASHCNN_HAS_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(cpu)
add_subdirectory(io)
add_subdirectory(cli)
add_subdirectory(examples)
add_subdirectory(bench)
add_subdirectory(readme)
