#include "host/io/image_files/samples.hpp"

#include <omp.h>

#include <algorithm>

#include "host/core/huge_pages.hpp"
#include "host/core/parallel_for.hpp"
#include "host/io/bytes/text.hpp"
#include "host/io/data/images.hpp"
#include "host/io/data/scale.hpp"
#include "host/io/image_files/normalize.hpp"
#include "host/io/image_files/strokes.hpp"

namespace flashcnn {
namespace io {
namespace {

// Runs `work(i)` for each file, in parallel. Returns each file's `DataError`, or an empty string.
template <class Work>
std::vector<std::string> for_each_file(std::span<const fs::path> files, Work work) {
  std::vector<std::string> errors(files.size());
  parallel_for(static_cast<int>(files.size()), omp_get_max_threads(), [&](int i) {
    try {
      with_error_context(files[i].string(), [&] { work(i); });
    } catch (const DataError& error) {
      errors[i] = error.what();
    }
  });
  return errors;
}

// Returns the majority size. Without one, the files are photographs, and a small size is used.
ImageShape choose_common_shape(std::span<const fs::path> files, const LoadContext& context) {
  constexpr int kMaxDimensionForMixedSizes = 64;
  std::vector<ImageShape> shapes(files.size(), ImageShape{0, 0, 0});
  // Decoding reports the errors.
  for_each_file(files, [&](std::size_t i) { shapes[i] = read_image_shape(files[i]); });
  std::erase(shapes, ImageShape{0, 0, 0});
  if (shapes.empty()) return {1, 1, 1};
  const auto median = [&](int ImageShape::* dimension) {
    const auto middle = shapes.begin() + std::ssize(shapes) / 2;
    std::ranges::nth_element(shapes, middle, {}, dimension);
    return *middle.*dimension;
  };
  Extent extent{median(&ImageShape::rows), median(&ImageShape::columns)};
  const auto alike = std::ranges::count(shapes, extent, &ImageShape::extent);
  if (2 * alike <= std::ssize(shapes) &&
      std::max(extent.rows, extent.columns) > kMaxDimensionForMixedSizes) {
    extent = scale_to_max_dimension(extent, kMaxDimensionForMixedSizes);
  }
  if (alike < std::ssize(shapes)) {
    context.log_info("the images differ in size, and are resized to {}x{}; --shape chooses another",
                     extent.rows, extent.columns);
  }
  return {std::ranges::max(shapes, {}, &ImageShape::channels).channels, extent.rows,
          extent.columns};
}

Image prepare(Image decoded_image, ImageShape shape, int ink_box) {
  if (ink_box == 0 || shape.channels != 1) return conform(std::move(decoded_image), shape);
  if (decoded_image.front().extent == shape.extent()) {
    Image grey = conform(decoded_image, shape);
    if (is_mnist_normalized(grey.front(), ink_box)) return grey;
  }
  return {redraw(find_strokes(decoded_image), shape.extent(), ink_box)};
}

struct DecodedFiles {
  RawImages images;
  std::vector<BitDepth> depths;
  std::vector<std::string> errors;  // By file.
};

DecodedFiles decode_files(std::span<const fs::path> files, ImageShape shape, int ink_box,
                          bool detects_8_bit_values) {
  const std::size_t size = shape.size();
  require_data(size <= Model::kMaxSampleSize && files.size() * size <= limits::kUnpackedBytes,
               "{} images of {} exceed the limits; choose a smaller size with --shape",
               files.size(), to_string(shape));
  DecodedFiles decoded{{.shape = shape,
                        .bytes = reserve_huge_pages<std::uint8_t>(files.size() * size),
                        .origin = RawImages::Origin::image_files},
                       std::vector<BitDepth>(files.size()),
                       {}};
  decoded.images.bytes.resize(files.size() * size);
  decoded.errors = for_each_file(files, [&](std::size_t i) {
    DecodedImage image = read_image_file(files[i], detects_8_bit_values);
    decoded.depths[i] = image.depth;
    std::uint8_t* next = &decoded.images.bytes[i * size];
    for (const auto& plane : prepare(std::move(image.decoded_image), shape, ink_box)) {
      next = std::ranges::copy(plane.values, next).out;
    }
  });
  return decoded;
}

}  // namespace

RawImages read_image_files(std::span<const fs::path> files, const LoadContext& context) {
  require_image_count(files.size());
  const ImageShape shape =
      context.options.shape ? *context.options.shape : choose_common_shape(files, context);
  const bool was_trained_on_16_bits = context.scale && context.scale->max > 255;
  DecodedFiles decoded = decode_files(files, shape, context.ink_box,
                                      !context.uses_format_1 && !was_trained_on_16_bits);
  std::erase(decoded.errors, "");
  if (decoded.errors.size() == 1) throw_data_error("{}", decoded.errors.front());
  require_data(decoded.errors.empty(), "{} image files cannot be read: {}", decoded.errors.size(),
               list_some(decoded.errors));

  const auto has_depth = [&](BitDepth depth) {
    return std::ranges::count(decoded.depths, depth) > 0;
  };
  // Beside files with larger values, one with values below 256 is a dark 16-bit image.
  if (has_depth(BitDepth::sixteen) && has_depth(BitDepth::eight_in_sixteen)) {
    decoded = decode_files(files, shape, context.ink_box, false);
  }
  if (has_depth(BitDepth::sixteen) && !context.uses_format_1) decoded.images.byte_step = 257;
  for (const fs::path& file : files)
    decoded.images.names.push_back(context.get_relative_name(file));
  return std::move(decoded.images);
}

Samples prepare_array_images(const Samples& images, int ink_box) {
  const ImageShape shape = images.shape();
  if (ink_box == 0 || shape.channels != 1 || images.pixels().empty()) return images;
  std::vector<std::uint8_t> pixels;  // A copy, once an image has changed.
  for (int index = 0; index < images.count(); ++index) {
    const auto image = images.slice(index, 1).pixels();
    const Plane<std::uint8_t> plane{shape.extent(), {image.begin(), image.end()}};
    if (is_centred_on_black(plane, ink_box)) continue;
    try {
      const Plane<std::uint8_t> redrawn = redraw(find_strokes({plane}), plane.extent, ink_box);
      if (pixels.empty()) pixels.assign(images.pixels().begin(), images.pixels().end());
      std::ranges::copy(redrawn.values, &pixels[index * image.size()]);
    } catch (const DataError&) {
      continue;  // A row that is blank or is no single character stays as it is.
    }
  }
  if (pixels.empty()) return images;
  return {shape, std::move(pixels), {images.labels().begin(), images.labels().end()}};
}

}  // namespace io

Pictures load_pictures(const Checkpoint& checkpoint, std::span<const std::filesystem::path> files) {
  const ImageShape shape = checkpoint.model.input();
  std::optional<InputScale> scale = checkpoint.source.scale;
  const io::LoadContext context{.options = {}, .uses_format_1 = !scale};
  const io::DecodedFiles decoded =
      io::decode_files(files, shape, checkpoint.source.ink_box, scale && scale->max <= 255);
  Pictures pictures{.image_of = std::vector<std::optional<int>>(files.size())};
  std::vector<std::uint8_t> pixels;
  std::optional<float> divisor;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!decoded.errors[i].empty()) continue;
    const auto bytes = std::span(decoded.images.bytes).subspan(i * shape.size(), shape.size());
    try {
      const Samples image = io::scale_images(
          {.shape = shape,
           .bytes = {bytes.begin(), bytes.end()},
           .origin = io::RawImages::Origin::image_files,
           .byte_step = scale && decoded.depths[i] == io::BitDepth::sixteen ? 257 : 1},
          scale, context);
      if (divisor.value_or(image.pixel_divisor()) != image.pixel_divisor()) continue;
      divisor = image.pixel_divisor();
      pictures.image_of[i] = static_cast<int>(pixels.size() / shape.size());
      pixels.insert(pixels.end(), image.pixels().begin(), image.pixels().end());
    } catch (const DataError&) {
      continue;  // `load_inputs` reports the ranges.
    }
  }
  pictures.images = Samples(shape, std::move(pixels)).with_pixel_divisor(divisor.value_or(255));
  return pictures;
}

}  // namespace flashcnn
