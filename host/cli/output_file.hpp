#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

namespace flashcnn::cli {

// False if either is absent.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

// Whether it exists and has content that a write would destroy.
bool has_content(const std::filesystem::path& file);

// Throws unless `--out` can be written, is none of `inputs`, and is absent, empty or of the `kind`
// that `is_same_kind` recognises.
void require_replaceable(const std::string& output, std::initializer_list<std::string> inputs,
                         std::string_view kind, bool (*is_same_kind)(const std::filesystem::path&));

}  // namespace flashcnn::cli
