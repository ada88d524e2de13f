// The checkpoint format of docs/checkpoints.md. Every later release must open each version, so no
// key here may be renamed or change its meaning. A new key needs a default that means "as before".
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <openssl/evp.h>

#include <limits>

#include <flashcnn/files.hpp>
#include <flashcnn/names.hpp>

#include "host/io/bytes/text.hpp"
#include "host/io/checkpoint/data_location.hpp"
#include "host/io/checkpoint/recipe_fields.hpp"
#include "host/io/checkpoint/safetensors.hpp"
#include "host/io/checkpoint/tensor_names.hpp"
#include "host/io/data/image_hashes.hpp"

namespace flashcnn {
namespace io {
namespace {

using nlohmann::json;

constexpr std::string_view kVersion = "2";
constexpr std::string_view kOptimizerPrefix = "optimizer.";

// Each record's keys, listed once for both directions.

using io::fields;

void fields(MaybeConst<ImageShape> auto& shape, auto field) {
  field("channels", shape.channels);
  field("rows", shape.rows);
  field("columns", shape.columns);
}

void fields(MaybeConst<Metrics> auto& metrics, auto field) {
  field("count", metrics.count);
  field("loss", metrics.loss);
  field("mistakes", metrics.mistakes);
}

void fields(MaybeConst<EpochRecord> auto& record, auto field) {
  field("epoch", record.epoch);
  field("training", record.training);
  field("seconds", record.seconds);
  field("validation", record.validation);
}

void fields(MaybeConst<DataSource::HeldOut> auto& held_out, auto field) {
  field("share", held_out.share);
  field("checksum", held_out.checksum);
}

void fields(MaybeConst<DataSource> auto& source, auto field) {
  field("location", source.location);
  field("label_column", source.label_column);
  field("limit", source.limit);
  field("held_out", source.held_out);
  field("ink_box", source.ink_box);
}

void fields(MaybeConst<InputScale> auto& scale, auto field) {
  field("divisor", scale.divisor);
  field("min", scale.min);
  field("max", scale.max);
}

void fields(MaybeConst<Arithmetic> auto& arithmetic, auto field) {
  field("backend", arithmetic.backend);
  field("engine", arithmetic.engine);
  field("precision", arithmetic.precision);
}

void fields(MaybeConst<TrainingState> auto& state, auto field) {
  field("step", state.step);
  field("data_fingerprint", state.data_fingerprint);
  field("loss_sum", state.loss_sum);
  field("mistakes", state.mistakes);
  field("seconds", state.seconds);
  field("backend", state.backend);
  field("engine", state.engine);
  field("precision", state.precision);
  field("processors", state.processors);
}

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;
template <class T>
concept Optional = requires(T value) { value.has_value(); };

template <class T>
json encode(const T& value) {
  if constexpr (Plain<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (Optional<T>) {
    return value ? encode(*value) : json();
  } else if constexpr (std::ranges::range<T>) {
    json list = json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else {
    json record;
    fields(value, [&](const char* key, const auto& member) { record[key] = encode(member); });
    return record;
  }
}

template <class T>
void decode(const json& stored, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    value = stored.is_null() ? std::numeric_limits<T>::quiet_NaN() : stored.get<T>();
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    require_data(stored.is_number_unsigned() && std::in_range<T>(stored.get<std::uint64_t>()),
                 "a count is out of range");
    stored.get_to(value);
  } else if constexpr (Plain<T>) {
    stored.get_to(value);
  } else if constexpr (std::is_enum_v<T>) {
    value = from_name<T>(stored.get<std::string>());
  } else if constexpr (Optional<T>) {
    if (!stored.is_null()) decode(stored, value.emplace());
  } else if constexpr (std::ranges::range<T>) {
    for (const json& item : stored.get_ref<const json::array_t&>()) {
      decode(item, value.emplace_back());
    }
  } else {
    fields(value, [&](const char* key, auto& member) {
      require_data(stored.contains(key), "key '{}' is missing", key);
      try {
        decode(stored.at(key), member);
      } catch (const json::exception&) {
        throw_data_error("key '{}' has the wrong type: {}", key, stored.at(key).type_name());
      }
    });
  }
}

// Replaces invalid UTF-8, as in a path, so that it cannot make a save fail.
std::string to_text(const auto& value) {
  return encode(value).dump(-1, ' ', false, json::error_handler_t::replace);
}

const std::string& get_text(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  require_data(found != metadata.end(), "its metadata has no '{}'", key);
  return found->second;
}

template <class T>
T get_value(const Metadata& metadata, const std::string& key) {
  const std::string& text = get_text(metadata, key);
  return with_error_context(fmt::format("its metadata '{}' is corrupt", key), [&] {
    T value{};
    try {
      decode(json::parse(text), value);
    } catch (const json::exception&) {
      throw_data_error("it is not JSON of the expected type");
    }
    return value;
  });
}

// Base64 of the hashes' big-endian bytes, which need no padding.
std::string encode_hashes(std::span<const std::uint64_t> hashes) {
  std::vector<unsigned char> bytes;
  for (const std::uint64_t hash : hashes.first(std::min(hashes.size(), kMaxImageHashes))) {
    for (int i = kImageHashBytes - 1; i >= 0; --i) bytes.push_back(hash >> 8 * i);
  }
  std::string text(bytes.size() / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes.data(),
                  static_cast<int>(bytes.size()));
  return text;
}

std::vector<std::uint64_t> decode_hashes(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  std::vector<std::uint64_t> hashes;
  for (int start = 0; start + kImageHashBytes <= size; start += kImageHashBytes) {
    hashes.push_back(decode_unsigned({&bytes[start], kImageHashBytes}, true));
  }
  require_data(size % kImageHashBytes == 0 && std::ranges::is_sorted(hashes),
               "its metadata 'image_hashes' is not Base64 of sorted hashes");
  return hashes;
}

// Names the tensors of one per-parameter array: the weights or an optimizer moment.
struct TensorRole {
  std::string_view prefix, suffix;
  const TensorNames* other_names = nullptr;

  [[nodiscard]] std::string name(const Parameter& parameter) const {
    if (other_names != nullptr) return other_names->at(parameter.name);
    return fmt::format("{}{}{}", prefix, parameter.name, suffix);
  }
};

constexpr TensorRole kWeights{"", ""};
constexpr TensorRole kFirstMoment{kOptimizerPrefix, ".first_moment"};
constexpr TensorRole kSecondMoment{kOptimizerPrefix, ".second_moment"};

void add_tensors(TensorViews& tensors, const Model& model, TensorRole role,
                 std::span<const float> all) {
  require(all.size() == static_cast<std::size_t>(model.parameter_count()),
          "the checkpoint has {} elements for {} parameters", all.size(), model.parameter_count());
  for (const Parameter& parameter : model.parameters()) {
    tensors[role.name(parameter)] = {{parameter.dimensions.begin(), parameter.dimensions.end()},
                                     all.subspan(parameter.offset, parameter.count)};
  }
}

bool is_optimizer_tensor(std::string_view tensor) { return tensor.starts_with(kOptimizerPrefix); }

std::string list_tensors(const SafetensorsFile& file) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : file.tensors()) {
    if (!is_optimizer_tensor(name)) names.push_back(excerpt(name));
  }
  return list_some(names);
}

// Allocates only after checking that the file contains every tensor.
std::vector<float> gather(SafetensorsFile& file, const Model& model, TensorRole role) {
  const std::vector<Parameter> parameters = model.parameters();
  for (const Parameter& parameter : parameters) {
    const auto found = file.tensors().find(role.name(parameter));
    if (found == file.tensors().end()) {
      throw_data_error("the model needs a tensor '{}', and it has {}", role.name(parameter),
                       list_tensors(file));
    }
    const std::vector<std::uint64_t>& dimensions = found->second.dimensions;
    require_data(found->second.has_dimensions(parameter.dimensions),
                 "its tensor '{}' is [{}], and the model needs [{}]", found->first,
                 fmt::join(dimensions, ", "), fmt::join(parameter.dimensions, ", "));
  }
  std::vector<float> all(model.parameter_count());
  for (const Parameter& parameter : parameters) {
    file.read(role.name(parameter), std::span(all).subspan(parameter.offset, parameter.count));
  }
  return all;
}

std::vector<float> read_weights(SafetensorsFile& file, const Model& model, TensorRole role) {
  std::vector<float> weights = gather(file, model, role);
  const std::vector<Parameter> parameters = model.parameters();
  const auto get_name = [&](const Parameter& parameter) { return role.name(parameter); };
  for (const auto& [name, tensor] : file.tensors()) {
    require_data(is_optimizer_tensor(name) || std::ranges::count(parameters, name, get_name) > 0,
                 "the model has no parameter for its tensor {}", excerpt(name));
  }
  return weights;
}

void read_format_2_keys(const Metadata& metadata, const fs::path& path, Checkpoint& checkpoint) {
  DataSource& source = checkpoint.source;
  source.location = resolve_location({source.location, get_text(metadata, "location_key")}, path);
  source.scale = get_value<std::optional<InputScale>>(metadata, "input_scale");
  require_data(
      !source.scale || (source.scale->divisor >= 1 && source.scale->divisor <= UINT16_MAX &&
                        source.scale->min <= source.scale->max),
      "its metadata 'input_scale' needs a divisor from 1 to 65535, and min <= max");
  source.image_hashes = decode_hashes(get_text(metadata, "image_hashes"));
  checkpoint.arithmetic = get_value<std::optional<Arithmetic>>(metadata, "arithmetic");
}

Checkpoint read_checkpoint(const fs::path& path, CheckpointParts parts) {
  SafetensorsFile file(path);
  const Metadata& metadata = file.metadata();
  require_data(metadata.contains("format_version"),
               "it holds bare weights; make a checkpoint of them with "
               "'flashcnn train --model LAYERS --init FILE --epochs 0 --out CHECKPOINT'");
  const std::string& version = metadata.at("format_version");
  require_data(version == "1" || version == kVersion,
               "its format version is {}, and this release reads up to version {}; update flashcnn",
               excerpt(version), kVersion);

  const Model model(get_text(metadata, "layers"), get_value<ImageShape>(metadata, "input_shape"));
  Checkpoint checkpoint{.model = model,
                        .weights = read_weights(file, model, kWeights),
                        .class_names = get_value<std::vector<std::string>>(metadata, "labels"),
                        .recipe = get_value<Recipe>(metadata, "recipe"),
                        .history = get_value<std::vector<EpochRecord>>(metadata, "history"),
                        .source = get_value<DataSource>(metadata, "data")};
  if (version != "1") read_format_2_keys(metadata, path, checkpoint);
  validate(checkpoint.recipe);
  require_data(checkpoint.source.ink_box <= std::min(model.input().rows, model.input().columns),
               "its metadata 'data' is corrupt: ink_box exceeds the image size");

  // A file whose optimizer tensors were removed, to reduce its size, can still predict.
  const bool has_moments = std::ranges::any_of(
      file.tensors(), [](const auto& tensor) { return is_optimizer_tensor(tensor.first); });
  if (has_moments && parts == CheckpointParts::all) {
    auto& state = checkpoint.state.emplace(get_value<TrainingState>(metadata, "optimizer.state"));
    state.first_moment = gather(file, model, kFirstMoment);
    if (checkpoint.recipe.optimizer != Optimizer::sgd) {
      state.second_moment = gather(file, model, kSecondMoment);
    }
  }
  return checkpoint;
}

}  // namespace
}  // namespace io

void save_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& file) {
  using namespace io;
  constexpr std::size_t kMaxEpochs = 250'000;  // Keeps the header within its limit.
  const Model& model = checkpoint.model;
  const auto recent =
      std::span(checkpoint.history).last(std::min(checkpoint.history.size(), kMaxEpochs));
  validate(checkpoint.recipe);
  DataSource source = checkpoint.source;
  const StoredLocation location = store_location(source.location, file);
  source.location = location.name;
  Metadata metadata = {{"format", "pt"},
                       {"format_version", std::string(kVersion)},
                       {"layers", to_string(model)},
                       {"input_shape", to_text(model.input())},
                       {"labels", to_text(checkpoint.class_names)},
                       {"recipe", to_text(checkpoint.recipe)},
                       {"history", to_text(recent)},
                       {"data", to_text(source)},
                       {"location_key", location.key},
                       {"input_scale", to_text(source.scale)},
                       {"image_hashes", encode_hashes(source.image_hashes)},
                       {"arithmetic", to_text(checkpoint.arithmetic)}};
  TensorViews tensors;
  add_tensors(tensors, model, kWeights, checkpoint.weights);
  if (const auto& state = checkpoint.state) {
    metadata["optimizer.state"] = to_text(*state);
    add_tensors(tensors, model, kFirstMoment, state->first_moment);
    if (checkpoint.recipe.optimizer != Optimizer::sgd) {
      add_tensors(tensors, model, kSecondMoment, state->second_moment);
    }
  }
  write_safetensors(file, metadata, tensors);
}

Checkpoint load_checkpoint(const std::filesystem::path& file, CheckpointParts parts) {
  return io::with_error_context(file.string(), [&] { return io::read_checkpoint(file, parts); });
}

bool is_checkpoint(const std::filesystem::path& file) try {
  const io::SafetensorsFile stored(file);
  return stored.metadata().contains("format_version") && stored.metadata().contains("layers");
} catch (const DataError&) {
  return false;
}

std::vector<float> load_weights(const Model& model, const std::filesystem::path& file) {
  return io::with_error_context(file.string(), [&] {
    io::SafetensorsFile stored(file);
    const io::TensorNames names = io::match_tensor_names(model, stored.tensors());
    return io::read_weights(stored, model, {"", "", names.empty() ? nullptr : &names});
  });
}

}  // namespace flashcnn
