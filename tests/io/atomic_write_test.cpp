#include <sys/stat.h>

#include <array>
#include <atomic>
#include <thread>

#include <flashcnn/files.hpp>

#include "tests/io/temporary_directory.hpp"

namespace flashcnn {
namespace {

using AtomicWrite = TemporaryDirectory;

constexpr std::array<std::string_view, 3> kPieces = {"ne", "", "w"};

TEST_F(AtomicWrite, KeepsTheModeOfAPrivateFile) {
  const fs::path file = write("file", "old");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  write_atomically(file, kPieces);
  EXPECT_EQ(read_content(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(AtomicWrite, WritesThroughALink) {
  fs::create_symlink("target", directory / "link");
  write_atomically(directory / "link", kPieces);
  EXPECT_TRUE(fs::is_symlink(directory / "link"));
  EXPECT_EQ(read_content(directory / "target"), "new");
}

TEST_F(AtomicWrite, DoesNotReplaceWhatIsNoFile) {
  ASSERT_EQ(mkfifo((directory / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { write_atomically(directory / "pipe", kPieces); }, is_rejected_with("device"));
  EXPECT_TRUE(fs::is_fifo(directory / "pipe"));
}

TEST_F(AtomicWrite, TheTrialLeavesNothingBehind) {
  require_writable(directory / "file");
  EXPECT_TRUE(fs::is_empty(directory));
}

TEST_F(AtomicWrite, AReaderSeesOneWholeContentOrTheOther) {
  const std::array contents = {std::string(1 << 18, 'a'), std::string(1 << 17, 'b')};
  const fs::path file = write("file", contents[0]);
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (int i = 0; i < 20; ++i)
      write_atomically(file, std::array{std::string_view(contents[i % 2])});
    done = true;
  });
  do {
    const std::string seen = read_content(file);
    ASSERT_TRUE(seen == contents[0] || seen == contents[1]) << seen.size() << " bytes";
  } while (!done);
}

}  // namespace
}  // namespace flashcnn
