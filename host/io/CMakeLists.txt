find_package(CURL REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(FLASHCNN_FILES REQUIRED IMPORTED_TARGET GLOBAL
  libexif libutf8proc libxxhash libzip stb)

add_library(flashcnn_file_libraries INTERFACE)
target_link_libraries(flashcnn_file_libraries INTERFACE
  fmt::fmt JPEG::JPEG $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> OpenSSL::Crypto
  PkgConfig::FLASHCNN_FILES PNG::PNG Threads::Threads ZLIB::ZLIB ${CMAKE_DL_LIBS})
# libcurl is loaded when a download starts, so only its header is needed here.
target_include_directories(flashcnn_file_libraries SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${CURL_INCLUDE_DIRS}>")

set(report_sources
  report/activations.cpp report/chart.cpp report/html.cpp report/inline_images.cpp
  report/misclassifications.cpp report/overview.cpp report/report.cpp)
add_library(flashcnn_io STATIC
  bytes/atomic_write.cpp bytes/byte_source.cpp bytes/element.cpp bytes/format.cpp bytes/http.cpp
  bytes/text.cpp
  checkpoint/checkpoint.cpp checkpoint/data_location.cpp checkpoint/journal.cpp
  checkpoint/safetensors.cpp checkpoint/tensor_names.cpp
  data/array.cpp data/array_splits.cpp data/csv.cpp data/csv_columns.cpp data/csv_lines.cpp
  data/csv_labels.cpp data/csv_table.cpp data/candidates.cpp data/directory_tree.cpp
  data/discover.cpp data/idx.cpp data/image_hashes.cpp data/images.cpp data/labels.cpp data/load.cpp
  data/named.cpp data/names.cpp data/numpy.cpp data/read.cpp data/scale.cpp
  image_files/bitmap.cpp image_files/cropped.cpp image_files/image.cpp image_files/jpeg.cpp
  image_files/normalize.cpp image_files/plane.cpp image_files/png.cpp image_files/pnm.cpp
  image_files/samples.cpp image_files/strokes.cpp
  ${report_sources})
flashcnn_configure(flashcnn_io)
target_link_libraries(flashcnn_io PUBLIC flashcnn::compute PRIVATE flashcnn_file_libraries)
# These spend no time at run time, and a third less to compile.
set_source_files_properties(checkpoint/checkpoint.cpp checkpoint/safetensors.cpp data/discover.cpp
  data/named.cpp data/names.cpp checkpoint/journal.cpp ${report_sources}
  PROPERTIES COMPILE_OPTIONS -O1)

# The whole library. A program that calls nothing in files.hpp depends on no file library.
add_library(flashcnn_library INTERFACE)
add_library(flashcnn::flashcnn ALIAS flashcnn_library)
target_link_libraries(flashcnn_library INTERFACE flashcnn_io flashcnn::compute)
target_link_options(flashcnn_library INTERFACE LINKER:--as-needed)
