find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)

function(flashcnn_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  flashcnn_configure(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} benchmark::benchmark)
endfunction()

flashcnn_benchmark(training_bench SOURCES training.cpp LIBRARIES flashcnn::flashcnn CLI11::CLI11)
# It spends its time in the library.
target_compile_options(training_bench PRIVATE -O1)

flashcnn_benchmark(cpu_ops_bench SOURCES ops.cpp LIBRARIES flashcnn::compute)
target_compile_options(cpu_ops_bench PRIVATE -O1)

flashcnn_benchmark(cpu_peak_bench SOURCES cpu_peak.cpp LIBRARIES flashcnn::compute hwy::hwy)

find_package(fmt REQUIRED)
flashcnn_benchmark(time_to_accuracy SOURCES time_to_accuracy.cpp
  LIBRARIES flashcnn::flashcnn CLI11::CLI11 fmt::fmt)
target_compile_options(time_to_accuracy PRIVATE -O0)

if(FLASHCNN_HAS_CUDA)
  add_subdirectory(kernels)
  flashcnn_benchmark(bench_fused SOURCES fused.cpp
    LIBRARIES flashcnn::compute CLI11::CLI11 fmt::fmt CUDA::cudart)
  target_compile_options(bench_fused PRIVATE -O1)
  add_executable(cuda_startup startup.cu)
  flashcnn_configure(cuda_startup)
endif()
