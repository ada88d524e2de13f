#include <gtest/gtest.h>
#include <sys/resource.h>

#include <numeric>

#include <flashcnn/trainer.hpp>

namespace flashcnn {
namespace {

constexpr int kClassCount = 4096;

Samples make_samples(int count) {
  std::vector<std::uint8_t> pixels(count);
  std::iota(pixels.begin(), pixels.end(), 0);
  std::vector<std::int32_t> labels(count);
  for (int i = 0; i < count; ++i) labels[i] = i * 7 % kClassCount;
  return Samples({1, 1, 1}, pixels, labels).with_pixel_divisor(16);
}

Trainer make_trainer(const Samples& test) {
  return {
      Model("logistic", test.shape(), kClassCount), {make_samples(2), test}, {}, {Device::cpu(1)}};
}

TEST(Evaluation, ChunksGiveTheMetricsOfAllScores) {
  const Samples test = make_samples(1100);
  Trainer trainer = make_trainer(test);
  Network network(trainer.checkpoint(), {Device::cpu(1)});
  ASSERT_LT(get_chunk_size(trainer.checkpoint().model), test.count());
  const Scores scores = trainer.test_scores();
  const Metrics expected = scores.metrics(test);
  for (const Evaluation& evaluation : {trainer.evaluate_test_samples(), network.evaluate(test)}) {
    EXPECT_EQ(evaluation.get_metrics().count, expected.count);
    EXPECT_EQ(evaluation.get_metrics().mistakes, expected.mistakes);
    EXPECT_NEAR(evaluation.get_metrics().loss, expected.loss, 1e-9);
    EXPECT_EQ(evaluation.get_confusion()[test.labels().back()].taken_for,
              scores.tally(test)[test.labels().back()].taken_for);
  }
}

// AddressSanitizer keeps freed chunks in quarantine.
#ifndef __SANITIZE_ADDRESS__
long get_peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST(Evaluation, MemoryDoesNotGrowAsSamplesTimesClasses) {
  const Samples test = make_samples(16'384);  // All their scores take 256 MiB.
  Trainer trainer = make_trainer(test);
  const long peak_before = get_peak_kilobytes();
  EXPECT_EQ(trainer.evaluate_test_samples().get_metrics().count, test.count());
  EXPECT_LT(get_peak_kilobytes() - peak_before, 64 << 10);
}
#endif

}  // namespace
}  // namespace flashcnn
