#include <array>
#include <cstdio>
#include <memory>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "host/core/huge_pages.hpp"
#include "host/io/bytes/errors.hpp"
#include "host/io/image_files/raster.hpp"

namespace flashcnn::io {
namespace {

// libjpeg asks only that an error handler does not return.
[[noreturn]] void on_error(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  throw_data_error("the JPEG is corrupt: {}", message.data());
}

// Left alone, libjpeg prints a warning and fills what is missing with grey.
void on_message(j_common_ptr jpeg, int level) {
  const int code = jpeg->err->msg_code;
  if (level >= 0) return;
  require_data(code != JWRN_JPEG_EOF, "the JPEG is truncated");
  if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE) on_error(jpeg);
}

// Each scan of a progressive file costs a pass over the image, however few bytes it has.
void on_progress(j_common_ptr jpeg) {
  constexpr int kMaxScans = 100;
  require_data(reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number <= kMaxScans,
               "the JPEG exceeds the limit of {} scans", kMaxScans);
}

// Adobe's CMYK, the only kind in use, is stored inverted.
void append_cmyk(const std::vector<std::uint8_t>& row, std::vector<std::uint8_t>& rgb) {
  for (std::size_t pixel = 0; pixel < row.size(); pixel += 4) {
    for (std::size_t channel = 0; channel < 3; ++channel)
      rgb.push_back(row[pixel + channel] * row[pixel + 3] / 255);
  }
}

}  // namespace

Raster decode_jpeg(std::string_view file, Decode what) {
  constexpr std::string_view kExifMark("Exif\0\0", 6);
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = on_error;
  errors.emit_message = on_message;
  progress.progress_monitor = on_progress;
  jpeg_create_decompress(&jpeg);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &jpeg, jpeg_destroy_decompress);
  jpeg.progress = &progress;
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&jpeg, TRUE);

  Raster raster{check_image_extent(jpeg.image_height, jpeg.image_width),
                jpeg.num_components == 1 ? 1 : 3};
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(kExifMark)) raster.exif = data.substr(kExifMark.size());
  }
  if (what == Decode::header) return raster;

  const bool cmyk = jpeg.out_color_space == JCS_CMYK;
  require_data(cmyk || jpeg.num_components == raster.channels, "the JPEG is not grey, RGB or CMYK");
  jpeg_start_decompress(&jpeg);
  std::vector<std::uint8_t> row(std::size_t{jpeg.output_width} * jpeg.output_components);
  raster.bytes = reserve_huge_pages<std::uint8_t>(raster.extent.area() * raster.channels);
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW start = row.data();
    jpeg_read_scanlines(&jpeg, &start, 1);
    if (cmyk) {
      append_cmyk(row, raster.bytes);
    } else {
      raster.bytes.insert(raster.bytes.end(), row.begin(), row.end());
    }
  }
  return raster;
}

}  // namespace flashcnn::io
