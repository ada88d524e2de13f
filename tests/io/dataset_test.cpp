// tests/cli tries the formats as people save them. These are what only the API can show.
#include <random>

#include <flashcnn/files.hpp>

#include "tests/io/temporary_directory.hpp"

namespace flashcnn {
namespace {

using ::testing::ElementsAre;
using LoadDataset = TemporaryDirectory;

template <class T>
std::vector<T> to_vector(std::span<const T> values) {
  return {values.begin(), values.end()};
}

// Long enough for fields and line ends to straddle the reader's buffer.
TEST_F(LoadDataset, AnyMixOfCsvSpellingsGivesTheSameSamples) {
  constexpr int kRows = 20'000;
  const std::array<std::string, 5> line_ends = {"\n", "\r\n", "\r", "\n\n", "\r\n \r\n"};
  const std::array<std::array<std::string, 2>, 6> wrappings = {
      {{"", ""}, {" ", " "}, {"\"", "\""}, {"", ".0"}, {"0", "e0"}, {"+", ""}}};
  for (const char separator : {',', ';', '\t'}) {
    std::mt19937 random(separator);
    std::string text = std::string("label") + separator + "p1" + separator + "p2" + separator +
                       "p3" + separator + "p4";
    std::vector<std::uint8_t> pixels;
    std::vector<std::int32_t> labels;
    for (int row = 0; row < kRows; ++row) {
      text += line_ends[random() % line_ends.size()] +
              std::to_string(labels.emplace_back(random() % 12));
      for (int column = 0; column < 4; ++column) {
        const auto& [before, after] = wrappings[random() % wrappings.size()];
        text.append(1, separator)
            .append(before)
            .append(std::to_string(pixels.emplace_back(random())))
            .append(after);
      }
    }
    const Dataset data = load_dataset(write("set.csv", text), {.hold_out = 0});
    EXPECT_EQ(to_vector(data.train.pixels()), pixels);
    EXPECT_EQ(to_vector(data.train.labels()), labels);
  }
}

TEST_F(LoadDataset, HoldsOutATestSplitAndSaysSo) {
  std::string text = "label,p1,p2,p3,p4\n";
  for (int i = 0; i < 50; ++i)
    text += std::to_string(i / 25) + "," + std::to_string(i) + ",0,0,9\n";
  std::string notes;
  const Dataset data = load_dataset(
      write("set.csv", text), {.on_note = [&](const std::string& log_info) { notes += log_info; }});
  EXPECT_THAT(notes, ::testing::HasSubstr("5 of the 50 images are held out"));

  std::vector<int> uses(50);
  for (const Samples& split : {data.train, data.test}) {
    for (int i = 0; i < split.count(); ++i) ++uses.at(split.pixels()[4 * i]);
  }
  EXPECT_THAT(uses, ::testing::Each(1));
}

TEST_F(LoadDataset, KeepsScaledBytesAsBytes) {
  const Dataset data = load_dataset(write("set.csv", "0,0.2,1,0.00392157\n"));
  EXPECT_THAT(to_vector(data.train.pixels()), ElementsAre(0, 51, 255, 1));
}

TEST_F(LoadDataset, KeepsASmallRangeAsBytesWithItsDivisor) {
  const Dataset data = load_dataset(write("set.csv", "0,4,8,16\n"));
  EXPECT_THAT(to_vector(data.train.pixels()), ElementsAre(0, 4, 8, 16));
  EXPECT_THAT(data.train.slice(0, 1).select(std::array{0}).input(0), ElementsAre(0, 0.25, 0.5, 1));
  EXPECT_TRUE(data.source.scale == (InputScale{16, 0, 16}));
}

// Checkpoints store these hashes. The value is the top 48 bits of XXH3-64 of the four bytes.
TEST_F(LoadDataset, ImageHashesNeverChange) {
  EXPECT_THAT(load_dataset(write("set.csv", "0,1,2,255\n")).source.image_hashes,
              ElementsAre(0xca78fb9c857bU));
}

TEST_F(LoadDataset, LimitsDataThatIsGroupedByClassInProportion) {
  const auto get_limited_labels = [&](std::string_view labels) {
    std::string text = "label,p1,p2,p3,p4\n";
    for (const char label : labels) text.append(1, label).append(",0,0,0,255\n");
    return to_vector(
        load_dataset(write("set.csv", text), {.hold_out = 0, .limit = 4}).train.labels());
  };
  EXPECT_THAT(get_limited_labels("000000111222"), ElementsAre(0, 0, 1, 2));
  EXPECT_THAT(get_limited_labels("010102020102"), ElementsAre(0, 1, 0, 1));
}

TEST(AdoptClasses, RenumbersByNameOrChangesNothing) {
  const Samples samples({1, 1, 1}, std::vector{0.0F, 0.0F}, {0, 1});
  Dataset data{samples.slice(0, 1), samples, {"cat", "dog"}};
  EXPECT_THAT([&] { adopt_classes(data, {"ant", "cat"}); }, is_rejected_with("'dog'"));
  adopt_classes(data, {"dog", "emu", "cat"});
  EXPECT_THAT(to_vector(data.train.labels()), ElementsAre(2));
  EXPECT_THAT(to_vector(data.test.labels()), ElementsAre(2, 0));
}

}  // namespace
}  // namespace flashcnn
