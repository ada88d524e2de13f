#include "host/io/data/named.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "host/core/cache.hpp"
#include "host/io/bytes/format.hpp"
#include "host/io/bytes/http.hpp"
#include "host/io/data/names.hpp"

namespace flashcnn::io {
namespace {

constexpr std::array<std::string_view, 4> kFiles = {
    "train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte"};

struct Published {
  std::string_view name;
  std::string_view credit;
  std::array<std::string_view, 2> locations;
  // SHA-256 of each file, decompressed: mirrors compress the same bytes differently.
  std::array<std::string_view, kFiles.size()> checksums;
};

constexpr std::array kPublished = {
    Published{"mnist",
              "Yann LeCun, Corinna Cortes and Christopher Burges; CC BY-SA 3.0",
              {"https://ossci-datasets.s3.amazonaws.com/mnist",
               "https://storage.googleapis.com/cvdf-datasets/mnist"},
              {"ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
               "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
               "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
               "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"}},
    Published{"fashion-mnist",
              "Zalando; MIT licence",
              {"http://fashion-mnist.s3-website.eu-central-1.amazonaws.com"},
              {"c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
               "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
               "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
               "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"}},
};

std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

fs::path get_download_directory() {
  const std::optional<fs::path> cache = get_cache_directory();
  require_data(cache.has_value(), "there is no cache to download to; set XDG_CACHE_HOME");
  return cache.value();
}

// Its decompressed content.
std::string read_verified(const fs::path& path, std::string_view checksum) {
  InputFile file(path);
  const Format format = identify(file);
  require_data(format == Format::idx, "it is {}, not an IDX file", describe(format));
  std::string bytes = file.read_all();
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  require_data(fmt::format("{:02x}", fmt::join(digest, "")) == checksum,
               "its SHA-256 checksum is not the original's");
  return bytes;
}

bool is_original(const fs::path& path, std::string_view checksum) try {
  read_verified(path, checksum);
  return true;
} catch (const DataError&) {
  return false;
}

std::string download_verified(const std::string& url, std::string_view checksum) {
  constexpr std::size_t kMaxBytes = 64 << 20;
  const std::string body = download(url, kMaxBytes);
  // zlib reads files, and this one leaves nothing behind.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  if (!file || std::fwrite(body.data(), 1, body.size(), file.get()) != body.size() ||
      std::fflush(file.get()) != 0) {
    throw_data_error("cannot keep it in a temporary file: {}", get_errno_message());
  }
  return read_verified(fmt::format("/proc/self/fd/{}", fileno(file.get())), checksum);
}

std::string fetch(const Published& data, std::size_t file) {
  const std::string mirror = environment("FLASHCNN_MIRROR");
  std::vector<std::string> locations(data.locations.begin(), data.locations.end());
  std::erase(locations, "");
  if (!mirror.empty()) {
    locations = {fmt::format("{}{}{}", mirror, mirror.ends_with('/') ? "" : "/", data.name)};
  }
  std::vector<std::string> failures;
  for (const std::string& location : locations) {
    const std::string url = fmt::format("{}/{}.gz", location, kFiles.at(file));
    try {
      return download_verified(url, data.checksums.at(file));
    } catch (const DataError& error) {
      // A mirror's address may hold a password.
      const std::string shown =
          mirror.empty() ? url : fmt::format("{}.gz from $FLASHCNN_MIRROR", kFiles.at(file));
      failures.push_back(fmt::format("{}: {}", shown, error.what()));
    }
  }
  throw_data_error(
      "cannot download {0} ({1}); put its files in $FLASHCNN_DATA/{0}, or give their directory",
      data.name, fmt::join(failures, "; "));
}

}  // namespace

std::optional<fs::path> find_own_copy(const std::string& name) {
  const fs::path root = environment("FLASHCNN_DATA");
  std::error_code error;
  if (root.empty() || !fs::is_directory(root, error)) return std::nullopt;
  if (fs::exists(root / name, error)) return root / name;
  // torchvision's spellings, MNIST and FashionMNIST.
  for (const fs::directory_entry& entry : fs::directory_iterator(root, error)) {
    if (split_words(entry.path().filename().string()) == split_words(name)) return entry.path();
  }
  return std::nullopt;
}

bool can_download(const std::string& name) {
  return std::ranges::count(kPublished, name, &Published::name) > 0;
}

fs::path fill_cache(const std::string& name, bool verify, const LoadContext& context) {
  const Published& data = *std::ranges::find(kPublished, name, &Published::name);
  fs::path directory = get_download_directory() / name;
  bool announced = false;
  for (std::size_t file = 0; file < kFiles.size(); ++file) {
    const fs::path path = directory / kFiles.at(file);
    std::error_code error;
    const bool present = fs::exists(path, error) || fs::exists(path.string() + ".gz", error);
    if (verify ? is_original(path, data.checksums.at(file)) : present) continue;
    if (context.options.on_download && !std::exchange(announced, true)) {
      context.options.on_download(
          fmt::format("downloading {} ({}) to {}", name, data.credit, directory.string()));
    }
    // Decompressed, it loads several times sooner.
    const std::string bytes = fetch(data, file);
    fs::create_directories(directory, error);
    require_data(!error, "cannot write {}: {}", directory.string(), error.message());
    write_atomically(path, std::array{std::string_view(bytes)});
  }
  return directory;
}

}  // namespace flashcnn::io
