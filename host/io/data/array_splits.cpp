#include "host/io/data/array_splits.hpp"

#include <algorithm>

#include "host/io/bytes/format.hpp"
#include "host/io/bytes/text.hpp"
#include "host/io/data/array.hpp"
#include "host/io/data/images.hpp"
#include "host/io/data/labels.hpp"
#include "host/io/data/names.hpp"

namespace flashcnn::io {
namespace {

struct ArrayFile {
  Format format;
  std::vector<Array> arrays{};

  [[nodiscard]] std::string describe() const {
    std::vector<std::string> descriptions(arrays.size());
    std::ranges::transform(arrays, descriptions.begin(), &Array::describe);
    return list_some(descriptions);
  }
};

ArrayFile open_arrays(const fs::path& path) {
  InputFile input(path);
  ArrayFile file{identify(input)};
  if (file.format == Format::zip) {
    require_data(input.size().has_value(),
                 "it is a zip archive compressed with gzip; unpack it first");
    file.arrays = open_npz(path);
  } else {
    require_data(file.format == Format::idx || file.format == Format::npy,
                 "it is {}, not an IDX or NumPy file", describe(file.format));
    file.arrays.push_back(file.format == Format::idx ? open_idx(path) : open_npy(path));
  }
  return file;
}

RawImages read_images(Array& array, bool transposed, const LoadContext& context) {
  using enum Element::Kind;
  array.verify_size();
  std::span<const std::uint64_t> image_dimensions = array.dimensions;
  const std::optional<ImageShape>& expected_shape = context.options.shape;
  const bool lone_image =
      expected_shape && std::cmp_equal(array.size(), expected_shape->size()) && array.count() > 1;
  if (!lone_image) {
    require_data(image_dimensions.size() > 1, "it holds {}, which may be labels but is not images",
                 array.describe());
    require_image_count(array.count());
    image_dimensions = image_dimensions.subspan(1);
  }
  ImageLayout layout = infer_layout(image_dimensions, context);
  layout.transposed = transposed;

  RawImages images;
  const std::size_t unsigned_bytes =
      array.element.kind == unsigned_integer ? array.element.bytes : 0;
  if (unsigned_bytes == 1) {
    images = {.bytes = array.read<std::uint8_t>(), .origin = RawImages::Origin::uint8_array};
  } else {
    images.floats = array.read<float>();
    if (unsigned_bytes == 2) images.origin = RawImages::Origin::uint16_array;
  }
  return arrange_images(std::move(images), layout, context);
}

ClassLabels read_labels(Array& array, Format format, int image_count, const LoadContext& context) {
  array.verify_size();
  if (std::cmp_equal(array.size(), image_count)) {
    array.dimensions = {array.size()};  // A column, or MATLAB's single row.
  }
  require_data(std::cmp_equal(array.count(), image_count), "it has {} labels for {} images",
               array.count(), image_count);
  require_data(array.size() > 0 && array.dimensions.size() <= (array.element.is_text() ? 1 : 2),
               "{} is not a list of labels", array.describe());
  Labels labels;
  if (array.element.is_text()) {
    for (const std::string& name : array.read<std::string>()) labels.add_name(name);
    return std::move(labels).finish();
  }

  const std::vector<double> numbers = array.read<double>();
  const std::size_t width = numbers.size() / image_count;
  const auto row = [&](int image) { return std::span(numbers).subspan(image * width, width); };
  bool one_hot = width > 1;
  for (int image = 0; one_hot && image < image_count; ++image) {
    one_hot = std::ranges::count(row(image), 1.0) == 1 &&
              std::cmp_equal(std::ranges::count(row(image), 0.0), width - 1);
  }
  require_data(width == 1 || one_hot || format == Format::idx,
               "{} is neither a list of labels nor one-hot rows", array.describe());
  if (width > 1)
    context.log_info("the labels are {}", one_hot ? "one-hot rows" : "its first column");
  for (int image = 0; image < image_count; ++image) {
    const auto label_row = row(image);
    labels.add_number(
        one_hot ? static_cast<double>(std::ranges::find(label_row, 1.0) - label_row.begin())
                : label_row[0]);
  }
  return std::move(labels).finish();
}

// Returns the only array that `fits` or, among several, the one that is named for `content`.
template <class Fits>
Array* choose(ArrayFile& file, Part part, Content content, Fits fits) {
  std::vector<Array*> fitting;
  std::vector<Array*> named;
  for (Array& array : file.arrays) {
    const NameParts name = parse_name(array.name);
    if (name.part != part || !fits(array, name.content)) continue;
    fitting.push_back(&array);
    if (name.content == content) named.push_back(&array);
  }
  if (named.size() == 1) return named.front();
  if (fitting.size() > 1) {
    throw_data_error(
        "it is not clear which are the {} among {}; name them x_train, y_train, x_test, y_test",
        content == Content::images ? "images" : "labels", file.describe());
  }
  return fitting.empty() ? nullptr : fitting.front();
}

std::uint64_t width(const Array& array) {
  return array.size() / std::max<std::uint64_t>(array.count(), 1);
}

bool may_be_images(const Array& array, Content content) {
  return content != Content::labels && !array.element.is_text() && width(array) > 1;
}

Split read_archive_part(ArrayFile& file, Part part, const LoadContext& context) {
  // One-hot labels have rows too, but narrower ones.
  std::uint64_t widest = 0;
  for (const Array& array : file.arrays) {
    if (may_be_images(array, parse_name(array.name).content))
      widest = std::max(widest, width(array));
  }
  Array* images = choose(file, part, Content::images, [&](const Array& array, Content content) {
    return may_be_images(array, content) && (width(array) == widest || content == Content::images);
  });
  if (images == nullptr) return {};
  Array* labels =
      !context.needs_labels
          ? nullptr
          : choose(file, part, Content::labels, [&](const Array& array, Content content) {
              return &array != images &&
                     (content == Content::labels || array.count() == images->count());
            });

  context.log_info("images from {}{}", images->describe(),
                   labels == nullptr ? "" : ", labels from " + labels->describe());
  Split split{with_error_context(excerpt(images->name),
                                 [&] { return read_images(*images, false, context); })};
  if (labels == nullptr) return split;
  split.labels = with_error_context(excerpt(labels->name), [&] {
    return read_labels(*labels, file.format, split.images.count(), context);
  });
  return split;
}

Splits read_archive(ArrayFile& file, const LoadContext& context) {
  const auto read_train = [&] {
    Split split = read_archive_part(file, Part::train, context);
    return Splits{split.images.empty() ? read_archive_part(file, Part::unnamed, context)
                                       : std::move(split)};
  };
  Splits splits = read_needed(context, read_train, [&](Part part, const LoadContext& test_context) {
    return read_archive_part(file, part, test_context);
  });
  require_data(!splits.train.images.empty() || !splits.test.images.empty(),
               "it has no images among {}", file.describe());
  std::vector<std::string> unused;
  for (const Array& array : file.arrays) {
    if (array.source->position() == array.header_bytes) unused.push_back(array.describe());
  }
  if (!unused.empty() && !context.test_only) context.log_info("not used: {}", list_some(unused));
  return splits;
}

}  // namespace

bool holds_test_split(const fs::path& file) {
  return with_error_context(file.string(), [&] {
    InputFile input(file);
    if (identify(input) != Format::zip) return false;
    const std::vector<Array> arrays = open_arrays(file).arrays;
    return arrays.size() > 1 && std::ranges::any_of(arrays, [](const Array& array) {
             const NameParts name = parse_name(array.name);
             return name.part >= Part::test && may_be_images(array, name.content);
           });
  });
}

Splits read_arrays(const fs::path& path, const LoadContext& context) {
  ArrayFile file = open_arrays(path);
  if (file.arrays.size() > 1) return read_archive(file, context);
  const std::string name = path.filename();
  require_data(
      parse_name(name).content != Content::labels || file.arrays.front().dimensions.size() > 2,
      "it holds labels, and no file of images lies beside it");
  return {
      {read_images(file.arrays.front(), file.format == Format::idx && is_emnist(name), context)}};
}

ClassLabels read_label_array(const fs::path& path, int image_count, const LoadContext& context) {
  ArrayFile file = open_arrays(path);
  require_data(file.arrays.size() == 1, "it has {}, not one list of labels", file.describe());
  return read_labels(file.arrays.front(), file.format, image_count, context);
}

std::uint64_t measure_array_width(const fs::path& path) {
  const ArrayFile file = open_arrays(path);
  return width(*std::ranges::max_element(file.arrays, {}, width));
}

}  // namespace flashcnn::io
