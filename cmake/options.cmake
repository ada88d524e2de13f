# A project that includes this one, and has no build type, would get it without optimisation.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(PREPEND CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS_RELEASE} ")
  string(PREPEND CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS_RELEASE} ")
endif()

# Gives one of the project's own targets its warnings and include root. Its users need C++20.
function(flashcnn_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set(cxx -Wall -Wextra -Wpedantic -Wshadow -fno-math-errno)
  set(cuda --expt-relaxed-constexpr -lineinfo -Xcompiler=-Wall,-Wextra -Xptxas=--warn-on-spills)
  if(FLASHCNN_WERROR)
    list(APPEND cxx -Werror)
    list(APPEND cuda -Werror=all-warnings)
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${cxx}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda}>")
endfunction()
