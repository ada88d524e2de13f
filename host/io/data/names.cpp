#include "host/io/data/names.hpp"

#include <algorithm>

#include "host/io/bytes/text.hpp"

namespace flashcnn::io {

std::vector<std::string> split_words(std::string_view name) {
  const auto within = [](char c, char first, char last) { return c >= first && c <= last; };
  std::vector<std::string> words;
  char previous = ' ';
  const auto in_word = [&](char c) {
    return within(c, 'a', 'z') || within(c, 'A', 'Z') || within(c, '0', '9') || (c & 0x80) != 0;
  };
  for (const char c : name) {
    if (in_word(c)) {
      const bool hump = within(previous, 'a', 'z') && within(c, 'A', 'Z');
      if (hump || !in_word(previous)) words.emplace_back();
      words.back() += lowercase({&c, 1});
    }
    previous = c;
  }
  return words;
}

NameParts parse_name(std::string_view name) {
  NameParts parts;
  const auto add_to_group_name = [&](const std::string& word) {
    parts.group_name += parts.group_name.empty() ? word : "-" + word;
  };
  for (std::string word : split_words(name)) {
    if (is_one_of(word, {"xtrain", "ytrain", "xtest", "ytest"})) {
      parts.content = word[0] == 'x' ? Content::images : Content::labels;
      word.erase(0, 1);
    }
    // "train2" is "train" and "2".
    const std::size_t digits_start = word.find_last_not_of("0123456789") + 1;
    if (is_one_of(word.substr(0, digits_start), {"train", "test", "val"})) {
      if (digits_start < word.size()) add_to_group_name(word.substr(digits_start));
      word.resize(digits_start);
    }
    if (is_one_of(word, {"train", "training"})) {
      parts.part = Part::train;
    } else if (is_one_of(word, {"test", "testing", "t10k"})) {
      parts.part = Part::test;
    } else if (is_one_of(word, {"val", "valid", "validation", "dev"})) {
      parts.part = Part::validation;
    } else if (is_one_of(word, {"images", "image", "imgs", "img", "x"})) {
      parts.content = Content::images;
    } else if (is_one_of(word, {"labels", "label", "lbls", "targets", "target", "y"})) {
      parts.content = Content::labels;
    } else if (!is_one_of(word, {"idx", "idx1", "idx2", "idx3", "idx4", "ubyte", "int", "gz", "csv",
                                 "tsv", "npy", "npz", "data", "set"})) {
      add_to_group_name(word);
    }
  }
  return parts;
}

std::string NameParts::get_stem() const {
  std::string stem = group_name;
  std::erase_if(stem, [](char c) { return c == '-' || (c >= '0' && c <= '9'); });
  return stem;
}

bool is_label_name(std::string_view name) {
  const std::vector<std::string> words = split_words(name);
  return lowercase(name) == "y" || std::ranges::any_of(words, [](const std::string& word) {
           return is_one_of(word, {"label", "labels", "class", "target", "digit", "category"});
         });
}

bool is_hidden(std::string_view file_name) {
  return file_name.starts_with('.') || file_name == "__MACOSX";
}

bool is_emnist(std::string_view file_name) {
  return std::ranges::count(split_words(file_name), "emnist") > 0;
}

}  // namespace flashcnn::io
