// The file is append-only, and a row counts once its newline is written. So a kill or a full disk
// loses at most the row that was being written.
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <sstream>

#include <flashcnn/journal.hpp>
#include <flashcnn/names.hpp>

#include "host/core/cache.hpp"
#include "host/io/bytes/errors.hpp"
#include "host/io/bytes/text.hpp"
#include "host/io/checkpoint/recipe_fields.hpp"
#include "host/io/data/checksum.hpp"

namespace flashcnn {
namespace io {
namespace {

constexpr std::string_view kTitle = "# flashcnn sweep\n";
constexpr std::string_view kScaleKey = "input divisor";
constexpr std::string_view kColumns =
    "lr,weight_decay,seed,diverged,loss,validation_accuracy,test_accuracy\n";

// The start of a run's row. Numbers are written so that they read back exactly.
std::string make_key(const Recipe& recipe) {
  return fmt::format("{},{},{}", recipe.learning_rate, recipe.weight_decay, recipe.seed);
}

std::string cell(const std::optional<double>& number) {
  return number ? fmt::to_string(*number) : "";
}

// Removes the last cell from `row`.
std::optional<double> take_cell(std::string_view& row) {
  const std::size_t comma = row.rfind(',');
  const std::string_view text = row.substr(comma + 1);
  const std::optional<double> number = to_number(text);
  require_data(comma != std::string_view::npos && (number || text.empty()), "the row {} is corrupt",
               excerpt(row));
  row.remove_suffix(text.size() + 1);
  return number;
}

std::vector<RunResult> read_rows(const std::string& rows, std::span<const Recipe> recipes) {
  std::map<std::string, int, std::less<>> requested_runs;
  for (int run = 0; const Recipe& recipe : recipes) requested_runs.emplace(make_key(recipe), run++);
  std::vector<RunResult> results;
  std::istringstream lines(rows);
  for (std::string line; std::getline(lines, line);) {
    std::string_view row = trim(line);
    if (row.empty()) continue;
    RunResult result;
    result.test_accuracy = take_cell(row);
    result.validation_accuracy = take_cell(row);
    result.loss = take_cell(row);
    result.diverged = take_cell(row) != 0;
    if (const auto found = requested_runs.find(row); found != requested_runs.end()) {
      result.run = found->second;
      results.push_back(result);
      requested_runs.erase(found);
    }
  }
  return results;
}

std::string read_start(const fs::path& file) {
  std::string start(1 << 16, '\0');
  std::error_code error;
  if (is_regular_file(file, error)) std::ifstream(file).read(start.data(), std::ssize(start));
  return start;
}

// A later release continues a file under the version that started it.
std::string make_header(const fs::path& file, std::string_view signature) {
  constexpr std::string_view kVersionKey = "# version: ";
  const std::string start = read_start(file);
  const std::size_t line_end = start.find('\n', kTitle.size());
  const bool keeps_version = start.starts_with(fmt::format("{}{}", kTitle, kVersionKey)) &&
                             line_end != std::string::npos && signature.starts_with(kVersionKey);
  if (!keeps_version) return fmt::format("{}{}{}", kTitle, signature, kColumns);
  return fmt::format("{}{}{}", start.substr(0, line_end + 1),
                     signature.substr(signature.find('\n') + 1), kColumns);
}

// `found` may end early: a header too can be truncated.
void require_header(std::string_view found, std::string_view header) {
  const std::size_t same = std::ranges::mismatch(found, header).in1 - found.begin();
  if (same == found.size()) return;
  require_data(
      same >= kTitle.size(),
      "it exists, and is not the results of a sweep as flashcnn wrote them; one that a spreadsheet "
      "or another system has saved again cannot be continued");
  const std::size_t start = header.rfind('\n', same - 1) + 1;
  const std::string_view line = header.substr(start, header.find('\n', start) - start);
  throw_data_error(
      "it holds another sweep, without '{}'; give that one's flags and data, or a new file",
      trim(line, "# "));
}

}  // namespace
}  // namespace io

std::string sweep_signature(const Model& model, const Dataset& data, const Recipe& recipe,
                            const Placement& placement, std::span<const float> initial_weights) {
  std::string text;
  const auto add = [&]<class T>(std::string_view key, const T& value) {
    if (io::is_one_of(key, {"seed", "lr", "weight_decay"})) return;
    if constexpr (std::is_enum_v<T>) {
      text += fmt::format("# {}: {}\n", key, name_of(value));
    } else {
      text += fmt::format("# {}: {}\n", key, value);
    }
  };
  const auto describe = [](const Samples& samples) {
    return fmt::format("{} of {}, checksum {:08x}", samples.count(), to_string(samples.shape()),
                       io::checksum(samples));
  };
  add("version", version());
  add("model", to_string(model));
  add("training samples", describe(data.train));
  add("test samples", describe(data.test));
  if (data.source.scale) add(io::kScaleKey, data.source.scale->divisor);
  add("given weights", fmt::format("{}, checksum {:08x}", initial_weights.size(),
                                   io::checksum({std::as_bytes(initial_weights)})));
  io::fields(recipe, add);
  add("device", placement.device.backend);
  add("engine", placement.engine);
  add("precision", placement.precision);
  return text;
}

bool is_format_1_journal(const std::filesystem::path& file) {
  const std::string header = io::read_start(file);
  return header.starts_with(io::kTitle) && header.find(io::kColumns) != std::string::npos &&
         header.find(io::kScaleKey) == std::string::npos;
}

struct SweepJournal::Open {
  std::filesystem::path path;
  std::span<const Recipe> recipes;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{nullptr, std::fclose};
  std::vector<RunResult> earlier{};

  [[nodiscard]] std::string read(std::size_t max_count) const {
    std::string text(max_count, '\0');
    text.resize(std::fread(text.data(), 1, max_count, file.get()));
    io::check_errno(std::ferror(file.get()) == 0);
    return text;
  }

  void append(const std::string& text) const {
    io::check_errno(std::fputs(text.c_str(), file.get()) >= 0 && std::fflush(file.get()) == 0);
  }

  void start(const std::string& header) {
    io::require_data(!exists(path) || is_regular_file(path), "it is a directory or a device");
    file.reset(std::fopen(path.c_str(), "a+e"));
    io::check_errno(file != nullptr);
    // Some clusters' file systems have no locks at all.
    io::require_data(flock(fileno(file.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK,
                     "another sweep is writing it");
    io::check_errno(std::fseek(file.get(), 0, SEEK_SET) == 0);
    const std::string found = read(header.size());
    io::require_header(found, header);
    std::string rows = read(file_size(path));
    rows.erase(rows.rfind('\n') + 1);
    earlier = io::read_rows(rows, recipes);
    io::check_errno(ftruncate(fileno(file.get()), static_cast<off_t>(found.size() + rows.size())) ==
                    0);
    io::check_errno(std::fseek(file.get(), 0, SEEK_END) == 0);
    append(header.substr(found.size()));
  }
};

SweepJournal::SweepJournal(const std::filesystem::path& file, const std::string& signature,
                           std::span<const Recipe> recipes)
    : open_(std::make_unique<Open>(Open{file, recipes})) {
  io::with_error_context(file, [&] { open_->start(io::make_header(file, signature)); });
}

SweepJournal::SweepJournal(SweepJournal&&) noexcept = default;
SweepJournal& SweepJournal::operator=(SweepJournal&&) noexcept = default;
SweepJournal::~SweepJournal() = default;

SweepJournal SweepJournal::in_cache(const std::string& signature, std::span<const Recipe> recipes) {
  const auto cache = get_cache_directory();
  if (!cache) io::throw_data_error("there is no cache directory, as HOME is not set");
  const std::filesystem::path directory = *cache / "sweeps";
  io::with_error_context(directory, [&] { create_directories(directory); });
  std::string sweep = signature;
  for (const Recipe& recipe : recipes) sweep += io::make_key(recipe) + '\n';
  return {directory / fmt::format("{:016x}.csv", std::hash<std::string>()(sweep)), signature,
          recipes};
}

std::span<const RunResult> SweepJournal::earlier() const { return open_->earlier; }

void SweepJournal::record(const RunResult& result) {
  require(result.run >= 0 && result.run < std::ssize(open_->recipes),
          "there is no recipe for run {}", result.run);
  io::with_error_context(open_->path, [&] {
    open_->append(fmt::format("{},{:d},{},{},{}\n", io::make_key(open_->recipes[result.run]),
                              result.diverged, io::cell(result.loss),
                              io::cell(result.validation_accuracy),
                              io::cell(result.test_accuracy)));
  });
}

const std::filesystem::path& SweepJournal::file() const { return open_->path; }

}  // namespace flashcnn
