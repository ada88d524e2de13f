# flashcnn::compute is ops, models and training, and needs no file or command-line library.
find_package(fmt REQUIRED)

add_library(flashcnn_compute STATIC
  core/averages.cpp core/checkpoint.cpp core/dataset.cpp core/limit_samples.cpp core/model.cpp
  core/model_parser.cpp core/model_printer.cpp core/presets.cpp core/scale_recipe.cpp
  core/shape_inference.cpp core/validate.cpp
  ops/buffer.cpp ops/device.cpp ops/host_engine.cpp ops/layer_stack.cpp ops/plan.cpp
  reference/conv.cpp reference/elementwise.cpp reference/loss.cpp reference/pool.cpp
  reference/variants.cpp
  train/initial_weights.cpp train/job.cpp train/network.cpp train/placement.cpp
  train/predictor.cpp train/resident_samples.cpp train/scores.cpp train/statistics.cpp
  train/sweep.cpp train/trainer.cpp)
add_library(flashcnn::compute ALIAS flashcnn_compute)
flashcnn_configure(flashcnn_compute)
target_include_directories(flashcnn_compute PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(flashcnn_compute PRIVATE fmt::fmt)
set_property(SOURCE ops/device.cpp PROPERTY COMPILE_DEFINITIONS FLASHCNN_VERSION="${PROJECT_VERSION}")

add_subdirectory(io)
# The fuzz targets cover only the readers, so they need no back end and no OpenMP compiler.
if(FLASHCNN_FUZZ)
  return()
endif()
add_subdirectory(cpu)
add_subdirectory(cuda)
target_link_libraries(flashcnn_io PRIVATE OpenMP::OpenMP_CXX)
if(FLASHCNN_COMMAND OR FLASHCNN_TESTS)
  add_subdirectory(cli)
endif()
