// Parses a layer list or a preset's name into a model.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include <flashcnn/model.hpp>
#include <flashcnn/names.hpp>

#include "host/core/require.hpp"
#include "host/core/shape_inference.hpp"
#include "host/core/trim.hpp"
#include "host/core/validate.hpp"

namespace flashcnn {
namespace {

constexpr std::string_view kSeparators = " \t\r\n,";

// Keeps a message about a long or multi-line text on one short line.
std::string excerpt(std::string_view text) {
  constexpr std::size_t kMaxLength = 60;
  std::string line(text.substr(0, kMaxLength));
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  return text.size() > kMaxLength ? line + "..." : line;
}

template <class Number>
Number parse_number(std::string_view text) {
  text = trim(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size(), "'{}' is not {}", excerpt(text),
          std::is_integral_v<Number> ? "an integer in range" : "a number");
  return value;
}

Extent parse_extent(std::string_view text) {
  const std::size_t cross = text.find('x');
  const int rows = parse_number<int>(text.substr(0, cross));
  return {rows, cross == std::string_view::npos ? rows : parse_number<int>(text.substr(cross + 1))};
}

// Maps PyTorch's name of a layer or an option to flashcnn's.
std::string_view resolve_alias(std::string_view name) {
  if (name == "linear") return "dense";
  if (name == "padding") return "pad";
  return name == "ceil_mode" ? "ceil" : name;
}

// The arguments between a layer's parentheses. Each is consumed once, and none may remain.
class Arguments {
 public:
  explicit Arguments(std::string_view text) {
    constexpr std::size_t kMaxArguments = 8;
    for (text = trim(text); !text.empty();) {
      require(arguments_.size() < kMaxArguments, "too many arguments");
      const std::string_view word = text.substr(0, text.find(','));
      const std::size_t equals = word.find('=');
      const bool named = equals != std::string_view::npos;
      arguments_.push_back({named ? resolve_alias(trim(word.substr(0, equals))) : "",
                            trim(named ? word.substr(equals + 1) : word)});
      text.remove_prefix(std::min(word.size() + 1, text.size()));
    }
  }

  std::string_view take_positional(std::string_view what) {
    const auto value = take("");
    if (!value) fail("missing {}", what);
    return *value;
  }

  Extent take_extent(std::string_view name, Extent fallback) {
    const auto value = take(name);
    return value ? parse_extent(*value) : fallback;
  }

  bool take_boolean(std::string_view name, bool fallback) {
    const auto value = take(name);
    if (!value) return fallback;
    const bool is_true = value == "1" || value == "True";
    require(is_true || value == "0" || value == "False",
            "{} must be 0 or 1 (False or True), not '{}'", name, excerpt(*value));
    return is_true;
  }

  void require_all_taken() const {
    if (arguments_.empty()) return;
    const auto& [name, value] = arguments_.front();
    if (name.empty())
      fail("unexpected argument '{}'; input sizes are inferred, and options need a name",
           excerpt(value));
    fail("unknown or repeated option '{}'", excerpt(name));
  }

 private:
  struct Argument {
    std::string_view name, value;
  };

  std::optional<std::string_view> take(std::string_view name) {
    const auto found = std::ranges::find(arguments_, name, &Argument::name);
    if (found == arguments_.end()) return std::nullopt;
    const std::string_view value = found->value;
    arguments_.erase(found);
    return value;
  }

  std::vector<Argument> arguments_;
};

// What the next layer inherits from the layers before it.
struct LayerContext {
  ImageShape input;
  int offset = 0;
  bool keep_edges = false;  // Whether padding and ceil mode are defaults, so that any input fits.
};

Layer make_layer(LayerKind kind, Arguments arguments, const LayerContext& context) {
  const auto [input, offset, keep_edges] = context;
  Layer layer{.kind = kind, .input = input, .output = input, .offset = offset};
  if (kind == LayerKind::conv) {
    layer.output.channels = parse_number<int>(arguments.take_positional("the number of filters"));
    layer.window = parse_extent(arguments.take_positional("the kernel size"));
    layer.stride = arguments.take_extent("stride", {1, 1});
    const Extent half{layer.window.rows / 2, layer.window.columns / 2};
    layer.pad = arguments.take_extent("pad", keep_edges ? half : Extent{0, 0});
  } else if (kind == LayerKind::maxpool || kind == LayerKind::avgpool) {
    layer.window = parse_extent(arguments.take_positional("the kernel size"));
    layer.stride = arguments.take_extent("stride", layer.window);
    layer.pad = arguments.take_extent("pad", {0, 0});
    layer.ceil = arguments.take_boolean("ceil", keep_edges);
  } else if (kind == LayerKind::dense) {
    layer.output.channels = parse_number<int>(arguments.take_positional("the number of units"));
  } else if (kind == LayerKind::dropout) {
    layer.rate = parse_number<float>(arguments.take_positional("the probability"));
  }
  if (layer.has_weights()) layer.bias = arguments.take_boolean("bias", true);
  arguments.require_all_taken();
  infer_output_shape(layer);
  return layer;
}

// The length of the "name" or "name(arguments)" that starts `text`.
std::size_t first_layer_length(std::string_view text) {
  const std::size_t name_end = std::min(text.find_first_of(" \t\r\n,("), text.size());
  if (!trim(text.substr(name_end)).starts_with('(')) return name_end;
  return std::min(text.find(')'), text.size() - 1) + 1;
}

Layer parse_layer(std::string_view text, const LayerContext& context) {
  const std::size_t open = text.find('(');
  const auto kind = from_name<LayerKind>(excerpt(resolve_alias(trim(text.substr(0, open)))));
  if (open == std::string_view::npos) return make_layer(kind, Arguments(""), context);
  require(text.ends_with(')') && text.rfind('(') == open, "missing ')'");
  return make_layer(kind, Arguments(text.substr(open + 1, text.size() - open - 2)), context);
}

std::vector<Layer> parse_layers(std::string_view text, LayerContext context) {
  std::vector<Layer> layers;
  while (!text.empty()) {
    require(layers.size() < Model::kMaxLayers, "the model exceeds the limit of {} layers",
            Model::kMaxLayers);
    const std::string_view word = text.substr(0, first_layer_length(text));
    try {
      layers.push_back(parse_layer(word, context));
    } catch (const InvalidArgument& error) {
      fail("layer {}, '{}': {}", layers.size(), excerpt(word), error.what());
    }
    context.input = layers.back().output;
    context.offset += layers.back().parameter_count();
    text = trim(text.substr(word.size()), kSeparators);
  }
  return layers;
}

std::vector<Layer> fit_preset(const Preset& preset, ImageShape input, int outputs) {
  const std::string text = fmt::format("{} dense({})", preset.body, outputs);
  try {
    return parse_layers(text, {input});
  } catch (const InvalidArgument&) {
    return parse_layers(text, {.input = input, .keep_edges = true});
  }
}

}  // namespace

Model::Model(std::string_view text, ImageShape input, int preset_outputs) {
  validate(input);
  text = trim(text, kSeparators);
  std::vector<std::string_view> preset_names;
  for (const Preset& preset : presets()) {
    if (preset.name == text) {
      layers_ = fit_preset(preset, input, preset_outputs);
      return;
    }
    preset_names.push_back(preset.name);
  }
  const bool one_word = text.find_first_of(" \t\r\n,(") == std::string_view::npos;
  require(!one_word || std::ranges::count(kNames<LayerKind>, text) > 0,
          "the model '{}' is neither a layer list nor a preset ({})", excerpt(text),
          fmt::join(preset_names, ", "));
  layers_ = parse_layers(text, {input});
}

}  // namespace flashcnn
