if(NOT FLASHCNN_HAS_CUDA)
  target_sources(flashcnn_compute PRIVATE absent.cpp)
  return()
endif()

set(kernels ${PROJECT_SOURCE_DIR}/kernels)
# A target of its own, so that it can be compiled for an architecture without the host code.
add_library(flashcnn_kernels OBJECT
  ${kernels}/activation/variants.cu
  ${kernels}/common/architecture.cu
  ${kernels}/conv/variants.cu ${kernels}/conv/weight_gradient_variants.cu
  ${kernels}/dense/variants.cu
  ${kernels}/dropout/variants.cu
  ${kernels}/fused/packing.cu
  ${kernels}/loss/variants.cu
  ${kernels}/pool/variants.cu
  ${kernels}/step/step.cu)
flashcnn_configure(flashcnn_kernels)
target_include_directories(flashcnn_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(flashcnn_kernels PRIVATE fmt::fmt)
target_sources(flashcnn_compute PRIVATE
  fused/compiler.cpp fused/disk_cache.cpp fused/engine.cpp fused/fit.cpp
  fused/kernel_registry.cpp fused/launcher.cpp fused/source.cpp
  layered_engine.cpp runtime.cpp
  ${kernels}/common/blas.cpp ${kernels}/common/check.cpp
  $<TARGET_OBJECTS:flashcnn_kernels>)
# cuBLAS and NVRTC are not linked: they are loaded when first needed.
target_link_libraries(flashcnn_compute PRIVATE CUDA::cudart ${CMAKE_DL_LIBS})

# The presets' fused kernels are generated as any other model's is at run time, so that the presets
# are defined once. The same program embeds the headers for NVRTC.
add_executable(flashcnn_generate fused/generate.cpp fused/fit.cpp fused/source.cpp
  ../core/model.cpp ../core/model_parser.cpp ../core/model_printer.cpp ../core/presets.cpp
  ../core/shape_inference.cpp ../core/validate.cpp)
flashcnn_configure(flashcnn_generate)
target_include_directories(flashcnn_generate PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(flashcnn_generate PRIVATE fmt::fmt)
set_target_properties(flashcnn_generate PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/common/* ${kernels}/tensor_core/* ${kernels}/fused/*.cuh
  ${kernels}/fused/*.hpp ${kernels}/fused/std/*)
list(APPEND embedded
  include/flashcnn/layer.hpp include/flashcnn/recipe.hpp include/flashcnn/shape.hpp
  kernels/common/banks.hpp kernels/common/divisor.hpp kernels/common/memory_order.cuh kernels/common/thread.cuh)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
set(preset_kernels ${CMAKE_CURRENT_BINARY_DIR}/preset_kernels.cu)
set(embedded_headers ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp)
add_custom_command(OUTPUT ${preset_kernels} ${embedded_headers}
  COMMAND flashcnn_generate ${preset_kernels} ${embedded_headers} ${embedded}
  DEPENDS flashcnn_generate ${embedded_paths}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
add_custom_target(flashcnn_generated DEPENDS ${preset_kernels} ${embedded_headers})
add_dependencies(flashcnn_compute flashcnn_generated)
add_dependencies(flashcnn_kernels flashcnn_generated)
target_sources(flashcnn_compute PRIVATE ${embedded_headers})
target_sources(flashcnn_kernels PRIVATE ${preset_kernels})
# As compiler.cpp has NVRTC compile it. Two ulp are nothing beside bf16, and exact division
# would put a slow path beside every update.
set_property(SOURCE ${preset_kernels} PROPERTY COMPILE_OPTIONS --prec-div=false --prec-sqrt=false)
