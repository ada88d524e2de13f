find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(flashcnn
  checkpoint_writer.cpp console.cpp data.cpp eval.cpp execution_flags.cpp flags.cpp
  format_accuracy.cpp info.cpp job.cpp json.cpp load_flags.cpp main.cpp output_file.cpp predict.cpp
  report.cpp shading.cpp train.cpp
  sweep/grid.cpp sweep/ranks.cpp sweep/sweep.cpp sweep/table.cpp)
flashcnn_configure(flashcnn)
# Flags and printing take no time worth the optimiser's.
target_compile_options(flashcnn PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(flashcnn PRIVATE
  flashcnn::flashcnn CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)

# MPI is in a module of its own, which only a sweep under mpirun or srun loads.
if(FLASHCNN_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(MPI_CXX_FOUND)
  add_library(flashcnn_mpi MODULE sweep/mpi_ranks.cpp)
  flashcnn_configure(flashcnn_mpi)
  target_include_directories(flashcnn_mpi PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(flashcnn_mpi PRIVATE MPI::MPI_CXX)
  add_dependencies(flashcnn flashcnn_mpi)
endif()
file(RELATIVE_PATH modules ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/flashcnn)
set_property(SOURCE sweep/ranks.cpp PROPERTY COMPILE_DEFINITIONS FLASHCNN_MODULES="${modules}")
target_link_libraries(flashcnn PRIVATE ${CMAKE_DL_LIBS})
