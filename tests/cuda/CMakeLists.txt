flashcnn_test_binary(cuda_test SOURCES counters_test.cpp device_test.cpp fused_test.cpp layered_test.cpp rounded_reference.cpp
  LIBRARIES flashcnn_test_support CUDA::cudart)
flashcnn_add_test(cuda.device GPU COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=Cuda*)
flashcnn_add_test(cuda.layered GPU COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=Layered.*)

if(FLASHCNN_TENSOR_CORES)
  flashcnn_add_test(cuda.layered.bf16 GPU COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=LayeredBf16.*)
  # Compiled kernels are cached under the build folder, not the user's home.
  set(cache XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache)
  flashcnn_add_test(cuda.fused GPU COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=Fused.*
    ENVIRONMENT ${cache})
  flashcnn_add_test(cuda.fused.nvrtc GPU COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=Nvrtc*
    ENVIRONMENT ${cache})
  flashcnn_add_test(cuda.fused.132_sms GPU
    COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=FusedWholeChip.* ENVIRONMENT ${cache} PTXSIM_SMS=132)
  flashcnn_add_test(cuda.fused.timeout GPU
    COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=FusedTimeout.* ENVIRONMENT ${cache} PTXSIM_RACES=0)
  flashcnn_add_test(cuda.repeatable GPU
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-processes.sh $<TARGET_FILE:cuda_test>)
  flashcnn_add_test(bench.fused GPU COMMAND $<TARGET_FILE:bench_fused> --model logistic)
endif()

# The rest run on the simulator, also where there is a GPU.
if(NOT FLASHCNN_SIMULABLE)
  return()
endif()
flashcnn_add_test(cuda.small_memory GPU COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=SmallGpu.*
  ENVIRONMENT FLASHCNN_SIMULATE=1 PTXSIM_MEMORY_MB=8)
set(counting FLASHCNN_SIMULATE=1 PTXSIM_STATS=1 PTXSIM_RACES=0 PTXSIM_ARCH=90)
flashcnn_add_test(cuda.counters.layered GPU
  COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=*PresetCounters* ENVIRONMENT ${counting} PTXSIM_SMS=32)
if(FLASHCNN_TENSOR_CORES)
  flashcnn_add_test(cuda.counters.fused GPU
    COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=FusedCounters.* ENVIRONMENT ${counting} PTXSIM_SMS=132)
endif()
foreach(architecture IN LISTS FLASHCNN_OLDER_ARCHITECTURES)
  set(simulated FLASHCNN_SIMULATE=1 PTXSIM_ARCH=${architecture} ${cache})
  if(architecture EQUAL 75)
    flashcnn_add_test(ops.cuda.sm_75 GPU
      COMMAND $<TARGET_FILE:ops_test> --gtest_filter=Cuda* ENVIRONMENT ${simulated})
    set(filter Cuda*:Layered.*)
  else()
    set(filter Fused.TracksTheReferenceOnPresets:Fused.TracksTheReferenceWithOneBlock)
  endif()
  flashcnn_add_test(cuda.sm_${architecture} GPU
    COMMAND $<TARGET_FILE:cuda_test> --gtest_filter=${filter} ENVIRONMENT ${simulated})
endforeach()
