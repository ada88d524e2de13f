// Run by the build: generate PRESET_KERNELS.cu EMBEDDED_HEADERS.cpp HEADER...
#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "host/cuda/fused/fit.hpp"
#include "host/cuda/fused/source.hpp"

namespace flashcnn::cuda::fused {
namespace {

std::string table(std::string_view type, std::string_view function, std::string_view rows) {
  return fmt::format(
      "#include \"host/cuda/fused/generated.hpp\"\n"
      "namespace flashcnn::cuda::fused {{\n"
      "std::span<const {0}> {1}() {{\n  static const {0} rows[] = {{\n{2}  }};\n  return "
      "rows;\n}}\n}}\n",
      type, function, rows);
}

std::string preset_kernels_source() {
  constexpr std::size_t kLargestSharedMemory = 227 << 10;
  std::string kernels;
  std::string rows;
  for (const Preset& preset : presets()) {
    const Model model(preset.name, {1, 28, 28});
    if (get_unsupported_reason(model, kLargestSharedMemory)) continue;
    const std::string name = fmt::format("flashcnn_fused_{}", preset.name);
    kernels += kernel_source(model, name);
    rows += fmt::format("      {{\"{}\", reinterpret_cast<const void*>({})}},\n", kernel_key(model),
                        name);
  }
  return kernels + table("CompiledKernel", "preset_kernels", rows);
}

std::string embedded_headers_source(std::span<char*> paths) {
  std::string rows;
  for (std::string_view name : paths) {
    std::ifstream file{std::string(name)};
    file.exceptions(std::ios::failbit);
    std::ostringstream text;
    text << file.rdbuf();
    for (const std::string_view root : {"include/", "kernels/fused/std/"}) {
      if (name.starts_with(root)) name.remove_prefix(root.size());
    }
    rows += fmt::format("      {{\"{}\", R\"header({})header\"}},\n", name, text.str());
  }
  return table("Header", "embedded_headers", rows);
}

bool write(const char* path, const std::string& text) {
  return (std::ofstream(path) << text).flush().good();
}

}  // namespace
}  // namespace flashcnn::cuda::fused

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): one fails the build.
  using namespace flashcnn::cuda::fused;
  const bool written = argc > 3 && write(argv[1], preset_kernels_source()) &&
                       write(argv[2], embedded_headers_source(std::span(argv, argc).subspan(3)));
  return written ? 0 : 1;
}
