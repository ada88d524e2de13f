#include "bench/kernels/journal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include <flashcnn/names.hpp>

#include "host/core/require.hpp"

namespace flashcnn::bench {
namespace {

constexpr const char* kHeader =
    "group\tbatch\top\tshape\tname\tlayers\tmath\tpeer\tchosen_for\tflop\t"
    "status\tdetail\tbytes\twarm_seconds\twarm_spread\tcold_seconds\tcold_"
    "spread\troofline\tspeedup";
enum Column : std::size_t { kGroup, kBatch, kOp, kShape, kName, kStatus = 10, kBytes = 12, kWarm };

constexpr int kMaxDeaths = 2;

std::string name_from(std::string_view group, std::string_view batch, std::string_view op,
                      std::string_view shape, std::string_view name) {
  return fmt::format("{}/{}/{}/{}/{}", group, batch, op, shape, name);
}

std::string one_field(std::string text) {
  std::ranges::replace(text, '\t', ' ');
  std::ranges::replace(text, '\n', ' ');
  return text;
}

}  // namespace

std::string benchmark_name(const Case& work, const Contender& contender) {
  return name_from(work.group, std::to_string(work.batch), work.op, work.shape, contender.name);
}

Journal::Journal(const std::filesystem::path& file) {
  if (file.empty()) return;
  std::ifstream earlier(file);
  bool fresh = true;
  bool cut_short = false;
  for (std::string row; std::getline(earlier, row); fresh = false) {
    if (!fresh) take_up(row);
    cut_short = earlier.eof();
  }
  out_.open(file, std::ios::app);
  require<DataError>(out_.good(), "cannot write {}", file.string());
  if (fresh) out_ << kHeader << '\n' << std::flush;
  if (cut_short) die("the process ended here");
}

void Journal::take_up(const std::string& row) {
  std::vector<std::string> fields;
  std::istringstream text(row);
  for (std::string field; std::getline(text, field, '\t');) fields.push_back(field);
  fields.resize(kWarm + 1);
  auto& found =
      rows_[name_from(fields[kGroup], fields[kBatch], fields[kOp], fields[kShape], fields[kName])];
  if (fields[kStatus] == "ok") {
    found = Measurement{.warm = {std::stod(fields[kWarm])}, .bytes = std::stod(fields[kBytes])};
  } else if (fields[kStatus] != "failed") {
    ++deaths_[fields[kOp] + fields[kName]];
  }
}

bool Journal::has(const Case& work, const Contender& contender) const {
  return rows_.contains(benchmark_name(work, contender));
}

std::optional<Measurement> Journal::find(const Case& work, const Contender& contender) const {
  const auto row = rows_.find(benchmark_name(work, contender));
  return row == rows_.end() ? std::nullopt : row->second;
}

bool Journal::keeps_dying(const Case& work, const Contender& contender) const {
  const auto deaths = deaths_.find(work.op + contender.name);
  return deaths != deaths_.end() && deaths->second >= kMaxDeaths;
}

void Journal::begin(const Case& work, const Contender& contender) {
  current_ = benchmark_name(work, contender);
  std::string chosen_for;
  for (const Precision precision : contender.chosen_for) {
    chosen_for.append(chosen_for.empty() ? "" : " ").append(name_of(precision));
  }
  out_ << fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{:d}\t{}\t{:.6g}\t", work.group, work.batch,
                      work.op, work.shape, contender.name, work.layers, name_of(contender.math),
                      contender.peer, chosen_for, work.flop)
       << std::flush;
}

void Journal::succeed(const Measurement& measurement) {
  const auto& [warm, cold, bytes, roofline, speedup, detail] = measurement;
  rows_[current_] = measurement;
  out_ << fmt::format("ok\t{}\t{:.6g}\t{:.4g}\t{:.3f}\t{:.4g}\t{:.3f}\t{:.3g}\t{:.3g}",
                      one_field(detail), bytes, warm.seconds, warm.spread, cold.seconds,
                      cold.spread, roofline, speedup)
       << '\n'
       << std::flush;
}

void Journal::fail(const std::string& error) {
  out_ << "failed\t" << one_field(error) << '\n' << std::flush;
}

void Journal::die(const std::string& error) {
  out_ << "died\t" << one_field(error) << '\n' << std::flush;
}

}  // namespace flashcnn::bench
