#include "host/io/report/html.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/io/bytes/text.hpp"

namespace flashcnn::report {
namespace {

// A file name may be any bytes, and all of them mean something in Latin-1.
std::string as_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  if (auto valid = io::to_utf8(text, "UTF-8")) return *std::move(valid);
  return io::to_utf8(text, "ISO-8859-1").value();
}

}  // namespace

std::string Html::insert(std::string_view text) {
  constexpr std::string_view kSyntax = "&<>\"'";
  std::string escaped;
  for (const char c : as_utf8(text)) {
    if (kSyntax.find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else if (static_cast<unsigned char>(c) < ' ' && c != '\n') {
      escaped += "\uFFFD";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

Html section(std::string_view id, std::string_view heading, std::string_view lead,
             const Html& body) {
  return Html("<section id='{}'><h2>{}</h2><p class='lead'>{}</p>\n{}</section>\n", id, heading,
              lead, body);
}

std::string grouped(std::int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string counted(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string percent(double fraction) {
  if (fraction > 0 && fraction < 0.00005) return "<0.01%";
  if (fraction < 1 && fraction >= 0.99995) return ">99.99%";
  return fmt::format("{:.{}f}%", 100 * fraction, fraction == 0 || fraction == 1 ? 0 : 2);
}

std::string dimensions(ImageShape shape) {
  if (shape.extent().area() == 1) return grouped(shape.channels);
  return fmt::format("{} × {} × {}", shape.channels, shape.rows, shape.columns);
}

}  // namespace flashcnn::report
