# These run the command as a user does, on files that NumPy and Pillow write.
function(has_test_modules result python)
  execute_process(COMMAND ${python} -c "import numpy, PIL, pytest" RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(FLASHCNN_TEST_PYTHON python3 HINTS /usr/bin VALIDATOR has_test_modules REQUIRED)

set(pytest ${FLASHCNN_TEST_PYTHON} -B -m pytest --quiet -p no:cacheprovider)

function(add_command_test name)
  flashcnn_add_test(cli_${name} ${ARGN}
    COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py
    ENVIRONMENT FLASHCNN=$<TARGET_FILE:flashcnn>)
endfunction()

foreach(name IN ITEMS calls checkpoints csv discovery download eval format_1 idx input_scale numpy
    output_files picture_folders predict report run_script sweep train)
  add_command_test(${name})
endforeach()
add_command_test(gpu GPU)
foreach(architecture IN ITEMS 80 89)
  if(architecture IN_LIST FLASHCNN_OLDER_ARCHITECTURES)
    flashcnn_add_test(cli_default_run.sm_${architecture} GPU
      COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_gpu.py -k default_run
      ENVIRONMENT FLASHCNN=$<TARGET_FILE:flashcnn> FLASHCNN_SIMULATE=1 PTXSIM_ARCH=${architecture})
  endif()
endforeach()
if(TARGET flashcnn_mpi)
  add_command_test(sweep_ranks)
  set_property(TEST cli_sweep_ranks APPEND PROPERTY ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE})
endif()
