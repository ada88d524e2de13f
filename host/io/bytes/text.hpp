#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "host/core/trim.hpp"

namespace flashcnn::io {

std::string lowercase(std::string_view text);
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);

// The finite number that is the whole of `text`, with a decimal point or a decimal comma.
std::optional<double> to_number(std::string_view text);

// Empty if `bytes` is not valid in `encoding`.
std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding);

// In NFC. Text that is not UTF-8 is returned as it is.
std::string normalize_unicode(const std::string& text);

// For messages: quoted, and truncated if long.
std::string excerpt(std::string_view text);
// For messages: "a, b, c and 7 more", or "nothing".
std::string list_some(std::span<const std::string> items);

}  // namespace flashcnn::io
