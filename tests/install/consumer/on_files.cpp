// Learns the given data set on the CPU, and saves the model.
#include <flashcnn/flashcnn.hpp>

int main(int /*count*/, char** arguments) {
  const flashcnn::Dataset data = flashcnn::load_dataset(arguments[1]);
  flashcnn::Trainer trainer(flashcnn::Model("mlp", data.train.shape(), data.classes()), data,
                            {.epochs = 3, .batch = 8}, {flashcnn::Device::cpu()});
  trainer.fit();
  flashcnn::save_checkpoint(trainer.checkpoint(), arguments[2]);
  return trainer.test_scores().accuracy(data.test) == 1 ? 0 : 1;
}
