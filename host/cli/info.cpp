#include <map>

#include <flashcnn/model.hpp>
#include <flashcnn/plan.hpp>

#include "host/cli/flags.hpp"

namespace flashcnn::cli {
namespace {

Json report_device(Console& console, const Device& device) {
  Json members = {{"name", device.name()},
                  {"description", device.description},
                  {"processors", device.processors}};
  std::string details;
  if (device.backend == Backend::cpu) details = fmt::format(", {} threads", device.processors);
  if (device.backend == Backend::cuda) {
    const auto capability =
        fmt::format("{}.{}", device.compute_capability / 10, device.compute_capability % 10);
    details = fmt::format(", compute capability {}, {} SMs, {} MiB", capability, device.processors,
                          format_count(static_cast<long long>(device.memory_bytes >> 20)));
    members.update(Json{{"compute_capability", capability}, {"memory_bytes", device.memory_bytes}});
  }
  console.print("  {:<10} {}{}", device.name(), device.description, details);
  return members;
}

// By op, as "cuda:tiled".
Json report_variants(Console& console) {
  std::map<std::string_view, std::vector<std::string>> names;
  for (const Backend backend : {Backend::cuda, Backend::cpu, Backend::reference}) {
    for (const auto& [op, variants] : list_variants(backend)) {
      for (const std::string_view variant : variants)
        names[op].push_back(fmt::format("{}:{}", name_of(backend), variant));
    }
  }
  Json members;
  for (const auto& [op, variants] : names) {
    console.print("  {:<26} {}", op, fmt::join(variants, " "));
    members[op] = variants;
  }
  return members;
}

Json report_presets(Console& console) {
  Json members;
  for (const Preset& preset : presets()) {
    const std::string layers = to_string(Model(preset.name, {1, 28, 28}));
    console.print("  {:<10} {}", preset.name, layers);
    members[preset.name] = layers;
  }
  return members;
}

class Info final : public Command {
 public:
  Flags flags() override { return {}; }

  bool run(Console& console) override {
    console.print("flashcnn {}", version());
    console.print("devices");
    std::vector<Json> usable;
    for (const Device& device : devices()) usable.push_back(report_device(console, device));
    std::string reason;
    const std::string chosen = Device::automatic(0, &reason).name();
    console.print("  auto is {}, because {}", chosen, reason);
    console.print("presets, for MNIST");
    const Json preset_layers = report_presets(console);
    console.print("variants");
    console.emit({{"version", version()},
                  {"devices", usable},
                  {"auto", chosen},
                  {"presets", preset_layers},
                  {"variants", report_variants(console)}});
    return true;
  }
};

}  // namespace

std::unique_ptr<Command> make_info() { return std::make_unique<Info>(); }

}  // namespace flashcnn::cli
