#include "host/io/bytes/format.hpp"

#include <algorithm>
#include <array>

#include "host/io/bytes/text.hpp"

namespace flashcnn::io {
namespace {

using namespace std::string_view_literals;

struct UnsupportedSignature {
  std::size_t offset;
  std::string_view signature;
  std::string_view message;
};

constexpr std::string_view kArchive = "it is an archive; unpack it first";
constexpr std::string_view kOtherImageFormat =
    "only PNG and JPEG, BMP, PGM and PPM images are read; convert it first";
constexpr std::string_view kUtf16 = "it is UTF-16 text; save it as CSV UTF-8";

constexpr std::array kUnsupportedSignatures = {
    UnsupportedSignature{
        0, "version https://git-lfs",
        "it is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'"},
    UnsupportedSignature{0, "\x1f\x8b", "it is compressed with gzip twice; unpack it first"},
    UnsupportedSignature{0, "\xfd\x37zXZ", kArchive},
    UnsupportedSignature{0, "BZh9", kArchive},
    UnsupportedSignature{0, "7z\xbc\xaf", kArchive},
    UnsupportedSignature{0, "Rar!", kArchive},
    UnsupportedSignature{257, "ustar", kArchive},
    UnsupportedSignature{0, "GIF8", kOtherImageFormat},
    UnsupportedSignature{0, "P1\n", kOtherImageFormat},
    UnsupportedSignature{0, "P4\n", kOtherImageFormat},
    UnsupportedSignature{8, "WEBP", kOtherImageFormat},
    UnsupportedSignature{4, "ftyp", kOtherImageFormat},
    UnsupportedSignature{0, "II*\0"sv, kOtherImageFormat},
    UnsupportedSignature{0, "MM\0*"sv, kOtherImageFormat},
    UnsupportedSignature{0, "\xff\xfe", kUtf16},
    UnsupportedSignature{0, "\xfe\xff", kUtf16},
};

}  // namespace

Format identify(InputFile& file) {
  const std::string start = file.peek(512);
  const auto has = [&](std::size_t offset, std::string_view signature) {
    return offset < start.size() && start.compare(offset, signature.size(), signature) == 0;
  };
  require_data(!start.empty(), "it is empty");
  if (has(4, "\0\0\0\0{"sv)) return Format::safetensors;
  if (has(0, "\0\0"sv) && start.size() > 2 && start[2] >= 0x08 && start[2] <= 0x0e) {
    return Format::idx;
  }
  if (has(0, "\x93NUMPY")) return Format::npy;
  if (has(0, "PK\3\4") || has(0, "PK\5\6")) return Format::zip;
  if (has(0, "\x89PNG")) return Format::png;
  if (has(0, "\xff\xd8\xff")) return Format::jpeg;
  if (has(0, "BM") && has(15, "\0\0\0"sv)) return Format::bmp;
  if ((has(0, "P2") || has(0, "P3") || has(0, "P5") || has(0, "P6")) &&
      (has(2, "\n") || has(2, "\r") || has(2, " "))) {
    return Format::pnm;
  }
  for (const auto& [offset, signature, message] : kUnsupportedSignatures) {
    require_data(!has(offset, signature), "{}", message);
  }
  require_data(!trim(start, " \t\r\n\xef\xbb\xbf").starts_with('<'),
               "it is a web page, such as a failed download leaves");
  require_data(std::ranges::count(start, '\0') == 0,
               "it is not an IDX, CSV, NumPy, image or safetensors file");
  return Format::text;
}

std::string_view describe(Format format) {
  constexpr std::array kDescriptions = {"an IDX file",        "a NumPy array",      "a zip archive",
                                        "a PNG image",        "a JPEG image",       "a BMP image",
                                        "a PGM or PPM image", "a safetensors file", "text"};
  return kDescriptions.at(static_cast<std::size_t>(format));
}

}  // namespace flashcnn::io
