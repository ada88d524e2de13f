find_package(OpenMP REQUIRED COMPONENTS CXX GLOBAL)
find_package(hwy REQUIRED GLOBAL)

target_sources(flashcnn_compute PRIVATE
  background.cpp conv.cpp conv_choice.cpp conv_direct.cpp conv_geometry.cpp conv_sparse.cpp
  conv_winograd.cpp dense.cpp device.cpp filters.cpp kernels.cpp phase_scheduler.cpp
  skipping_dense.cpp
  engine/fused_engine.cpp engine/gather.cpp engine/node_sequence.cpp engine/plain_nodes.cpp
  engine/segments.cpp engine/trained_nodes.cpp ops/gemm.cpp
  ops/planar_input_gradient.cpp ops/variants.cpp)
target_link_libraries(flashcnn_compute PRIVATE OpenMP::OpenMP_CXX hwy::hwy)
