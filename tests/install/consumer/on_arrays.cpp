// Learns the sign of a number on the given device.
#include <flashcnn/flashcnn.hpp>

int main(int /*count*/, char** arguments) {
  const flashcnn::Samples samples({1, 1, 1}, std::vector{-1.0F, 1.0F}, {0, 1});
  flashcnn::Trainer trainer(flashcnn::Model("dense(2)", samples.shape()), {samples},
                            {.epochs = 10, .learning_rate = 0.3},
                            {flashcnn::Device::named(arguments[1])});
  trainer.fit();
  return trainer.predict(samples).accuracy(samples) == 1 ? 0 : 1;
}
