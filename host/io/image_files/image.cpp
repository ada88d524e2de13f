#include "host/io/image_files/image.hpp"

#include <libexif/exif-data.h>

#include <memory>
#include <span>

#include <flashcnn/files.hpp>

#include "host/io/bytes/format.hpp"
#include "host/io/image_files/raster.hpp"

namespace flashcnn::io {
namespace {

// The transform from the stored image to the displayed one. The flips precede the transpose.
struct Orientation {
  bool flip_rows = false, flip_columns = false, transpose = false;

  [[nodiscard]] Extent shown(Extent stored) const {
    return transpose ? Extent{stored.columns, stored.rows} : stored;
  }
};

Orientation read_orientation(const Raster& raster) {
  if (raster.exif.empty()) return {};
  const std::string marked = std::string("Exif\0\0", 6) + raster.exif;
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(marked.data()), marked.size()),
      exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  const int code = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return {code == 3 || code == 4 || code == 6 || code == 7,
          code == 2 || code == 3 || code == 7 || code == 8, code >= 5 && code <= 8};
}

Raster decode_file(const fs::path& path, Decode what) {
  InputFile file(path);
  const Format format = identify(file);
  require_data(is_image_format(format), "it is {}, not an image", describe(format));
  const auto decode = format == Format::png    ? decode_png
                      : format == Format::jpeg ? decode_jpeg
                      : format == Format::pnm  ? decode_pnm
                                               : decode_bitmap;
  return decode(file.read_all(), what);
}

int count_colours(const Raster& raster) { return raster.channels < 3 ? 1 : 3; }

// The grey level behind transparent pixels. Under a drawing it contrasts with the strokes; around
// an opaque sheet it matches the sheet.
int choose_backdrop(const Raster& raster) {
  const int colours = count_colours(raster);
  std::uint64_t opacity = 0;
  std::uint64_t light = 0;
  for (std::size_t pixel = 0; pixel < raster.bytes.size(); pixel += raster.channels) {
    const std::uint64_t alpha = raster.bytes[pixel + colours];
    opacity += alpha;
    light += alpha * raster.bytes[pixel + colours / 2];
  }
  if (opacity == 0) return 0;
  const auto mean = static_cast<int>(light / opacity);
  const bool is_sheet = opacity > std::uint64_t{128} * raster.extent.area();
  return is_sheet ? mean : mean < 160 ? 255 : 0;
}

void fill_backdrop(Raster& raster) {
  const int colours = count_colours(raster);
  const int backdrop = choose_backdrop(raster);
  const std::span bytes(raster.bytes);
  for (std::size_t pixel = 0; pixel < bytes.size(); pixel += colours + 1) {
    const int alpha = bytes[pixel + colours];
    for (std::uint8_t& x : bytes.subspan(pixel, colours)) {
      x = (x * alpha + backdrop * (255 - alpha) + 127) / 255;
    }
  }
}

Plane<std::uint8_t> to_grey(const Image& rgb) {
  Plane<std::uint8_t> grey{rgb[0].extent};
  // Raw pointers, because a byte store may alias the vectors' pointers and prevent vectorisation.
  const std::uint8_t* red = rgb[0].values.data();
  const std::uint8_t* green = rgb[1].values.data();
  const std::uint8_t* blue = rgb[2].values.data();
  for (std::uint8_t& x : grey.values)
    x = (299U * *red++ + 587 * *green++ + 114 * *blue++ + 500) / 1000;
  return grey;
}

}  // namespace

Extent check_image_extent(std::uint32_t rows, std::uint32_t columns) {
  require_data(std::uint64_t{rows} * columns <= limits::kPicturePixels,
               "its {}x{} pixels exceed the limit of {}", rows, columns, limits::kPicturePixels);
  return {static_cast<int>(rows), static_cast<int>(columns)};
}

DecodedImage read_image_file(const fs::path& path, bool detects_8_bit_values) {
  Raster raster = decode_file(path, Decode::all);
  BitDepth depth = raster.is_16_bit ? BitDepth::sixteen : BitDepth::eight;
  if (detects_8_bit_values && !raster.low_bytes.empty()) {
    raster.bytes = std::move(raster.low_bytes);
    depth = BitDepth::eight_in_sixteen;
  }
  const auto [rows, columns] = raster.extent;
  const Orientation orientation = read_orientation(raster);
  const int colours = count_colours(raster);
  if (raster.channels > colours) fill_backdrop(raster);

  const Extent shown = orientation.shown(raster.extent);
  Image decoded_image;
  for (int colour = 0; colour < colours; ++colour) decoded_image.push_back({shown});
  const std::size_t channels = raster.channels;
  // The offsets in the displayed image of one step down and right in the stored image.
  const std::ptrdiff_t down = orientation.transpose ? 1 : shown.columns;
  const std::ptrdiff_t right = orientation.transpose ? shown.columns : 1;
  const std::ptrdiff_t step = orientation.flip_columns ? -right : right;
  for (int row = 0; row < rows; ++row) {
    const std::ptrdiff_t start = (orientation.flip_rows ? rows - 1 - row : row) * down +
                                 (orientation.flip_columns ? columns - 1 : 0) * right;
    for (int colour = 0; colour < colours; ++colour) {
      const std::uint8_t* from = &raster.bytes[row * channels * columns + colour];
      std::uint8_t* to = &decoded_image[colour].values[start];
      for (int column = 0; column < columns; ++column) to[column * step] = from[column * channels];
    }
  }
  return {std::move(decoded_image), depth};
}

ImageShape read_image_shape(const fs::path& path) {
  const Raster raster = decode_file(path, Decode::header);
  const Extent extent = read_orientation(raster).shown(raster.extent);
  return {count_colours(raster), extent.rows, extent.columns};
}

Image conform(Image decoded_image, ImageShape shape) {
  require_data(shape.channels == 1 || shape.channels == 3,
               "an image has one channel or three, and {} are needed", shape.channels);
  if (shape.channels == 1 && decoded_image.size() == 3) decoded_image = {to_grey(decoded_image)};
  for (auto& plane : decoded_image) {
    if (plane.extent != shape.extent()) plane = round_to_bytes(resize(plane, shape.extent()));
  }
  decoded_image.resize(shape.channels, Plane(decoded_image.front()));
  return decoded_image;
}

}  // namespace flashcnn::io
