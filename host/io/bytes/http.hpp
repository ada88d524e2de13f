#pragma once

#include <cstddef>
#include <string>

namespace flashcnn::io {

// The whole body. Throws `DataError` for an error status, a broken or stalled transfer, or a body
// of more than `max_bytes`.
std::string download(const std::string& url, std::size_t max_bytes);

}  // namespace flashcnn::io
