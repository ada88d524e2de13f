# The readers again, with coverage, and without the back ends, which take long to compile.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/host/core/*.cpp ${PROJECT_SOURCE_DIR}/host/io/*.cpp)
add_library(fuzzed STATIC ${sources})
flashcnn_configure(fuzzed)
target_compile_options(fuzzed PUBLIC -fsanitize=fuzzer-no-link)
target_include_directories(fuzzed PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fuzzed PRIVATE flashcnn_file_libraries gomp)

add_custom_target(fuzzers)
foreach(name IN ITEMS arrays checkpoint csv layers picture)
  add_executable(fuzz_${name} ${name}.cpp)
  flashcnn_configure(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE fuzzed -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
