// A program that reads no file. A test looks at what it was linked with.
#include <flashcnn/flashcnn.hpp>

int main() {
  const flashcnn::Samples samples({1, 1, 1}, std::vector{-1.0F, 1.0F}, {0, 1});
  flashcnn::Trainer trainer(flashcnn::Model("dense(2)", samples.shape()), {samples}, {});
  return trainer.fit() ? 0 : 1;
}
