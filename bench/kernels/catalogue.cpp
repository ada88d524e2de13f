// Which ops are timed on which shapes. The groups:
//   preset     the calls that the layered engine makes to train each preset
//   streaming  ReLU and pooling, on arrays several times the size of L2
//   unfused    the presets' fused layers, taken apart
//   other      shapes and ops that no preset has
#include <fmt/core.h>

#include <algorithm>

#include <flashcnn/model.hpp>
#include <flashcnn/ops.hpp>

#include "bench/kernels/op_case.hpp"
#include "common/stage.hpp"

namespace flashcnn::bench {
namespace {

constexpr ImageShape kMnist{1, 28, 28};

class Catalogue {
 public:
  explicit Catalogue(const Rig& rig) : rig_(rig) {}

  std::vector<Case> take() { return std::move(cases_); }

  void add_presets(const char* group, int batch, void (Catalogue::*add_stage)(const Stage&)) {
    begin(group, batch);
    for (const Preset& preset : presets()) {
      const Model model(preset.name, kMnist);
      const auto count = static_cast<int>(model.layers().size());
      needs_input_gradient_ = false;
      for (int first = 0; first < count;) {
        const Stage stage = stage_at(model.layers().data(), count, first);
        layer_ = fmt::format("{}.{}", preset.name, first);
        last_ = stage.end == count;
        (this->*add_stage)(stage);
        needs_input_gradient_ |= stage.head.has_weights();
        first = stage.end;
      }
    }
  }

  void as_trained(const Stage& stage) {
    const Layer& head = stage.head;
    if (stage.pooled) {
      add_layer<ConvPoolForward, ConvPoolWeightGradient, ConvPoolInputGradient>(head.conv(batch_));
    } else if (head.kind == LayerKind::conv) {
      add_layer<Conv2dForward, Conv2dWeightGradient, Conv2dInputGradient>(head.conv(batch_));
    } else if (head.kind == LayerKind::dense && last_) {
      add<DenseSoftmax>(DenseSoftmaxShape{batch_, head.fan_in(), head.output.channels});
      add_gradients<DenseWeightGradient, DenseInputGradient>(head.dense(batch_));
    } else if (head.kind == LayerKind::dense) {
      add_layer<DenseForward, DenseWeightGradient, DenseInputGradient>(head.dense(batch_));
    } else if (head.kind == LayerKind::maxpool) {
      add<MaxPoolForward, MaxPoolBackward>(head.pool(batch_));
    }
    if (stage.dropout != 0) add<Dropout>(DropoutShape{batch_, stage.output.size(), stage.dropout});
  }

  void taken_apart(const Stage& stage) {
    if (!stage.pooled) return;
    const ImageShape output = stage.head.output;
    add_layer<Conv2dForward, Conv2dWeightGradient, Conv2dInputGradient>(stage.head.conv(batch_));
    add<ReluForward, ReluBackward>(ElementwiseShape{batch_ * output.size()});
    add<MaxPoolForward, MaxPoolBackward>(Pool2dShape{batch_, output.channels, output.extent()});
  }

  void add_streaming() {
    constexpr int kSizeInL2s = 8;
    // Rows that are a multiple of 16 bytes, then the even and the odd ones of `keras`.
    for (const ImageShape image : {ImageShape{64, 24, 24}, {32, 26, 26}, {64, 11, 11}}) {
      begin("streaming", kSizeInL2s * rig_.l2_bytes() / sizeof(float) / image.size() + 1);
      if (image.rows == 24) add<ReluForward, ReluBackward>(ElementwiseShape{batch_ * image.size()});
      add<MaxPoolForward, MaxPoolBackward>(Pool2dShape{batch_, image.channels, image.extent()});
    }
  }

  void add_others() {
    constexpr int kBatch = 128;
    begin("other", kBatch);
    for (const Conv2dShape& shape : std::initializer_list<Conv2dShape>{
             {kBatch, 3, {32, 32}, 64, {3, 3}, {1, 1}, {1, 1}},
             {kBatch, 128, {16, 16}, 128, {3, 3}, {1, 1}, {1, 1}},
             {kBatch, 3, {96, 96}, 32, {7, 7}, {2, 2}, {3, 3}},
             {kBatch, 64, {14, 14}, 128, {1, 1}},
             {kBatch, 13, {19, 23}, 27, {3, 5}},
         }) {
      add_every_op(shape);
    }
    add_every_op(Pool2dShape{kBatch, 64, {32, 32}, {3, 3}, {2, 2}, {1, 1}});
    add_every_op(ElementwiseShape{kBatch * 10'007});
    add_every_op(DenseShape{kBatch, 4096, 1024});
    add_every_op(DenseShape{kBatch, 1001, 77});
    add_every_op(DenseSoftmaxShape{kBatch, 512, 100});
    add_every_op(LossShape{kBatch, 1000});
  }

  void add_tiny() {
    constexpr int kBatch = 3;
    begin("tiny", kBatch);
    add_every_op(Conv2dShape{kBatch, 1, {7, 6}, 2, {3, 3}});
    add_every_op(Pool2dShape{kBatch, 2, {5, 4}});
    add_every_op(ElementwiseShape{kBatch * 7});
    add_every_op(DropoutShape{kBatch, 7});
    add_every_op(DenseShape{kBatch, 7, 5});
    add_every_op(DenseSoftmaxShape{kBatch, 7, 5});
    add_every_op(LossShape{kBatch, 5});
  }

 private:
  void begin(const char* group, int batch) {
    group_ = group;
    batch_ = batch;
    layer_.clear();
  }

  // Presets that share a layer share its case.
  void insert(Case made) {
    const auto same = std::ranges::find_if(cases_, [&](const Case& other) {
      return other.op == made.op && other.shape == made.shape;
    });
    if (same != cases_.end()) {
      if (same->group == group_) same->layers += " " + layer_;
      return;
    }
    made.group = group_;
    made.batch = batch_;
    made.layers = layer_;
    cases_.push_back(std::move(made));
  }

  template <class... Ops>
  void add(const auto& shape) {
    (insert(make_op_case<Ops>(rig_, shape)), ...);
  }

  template <class WeightGradient, class InputGradient>
  void add_gradients(const auto& shape) {
    add<WeightGradient>(shape);
    if (needs_input_gradient_) add<InputGradient>(shape);
  }

  template <class Forward, class WeightGradient, class InputGradient>
  void add_layer(const auto& shape) {
    add<Forward>(shape);
    add_gradients<WeightGradient, InputGradient>(shape);
  }

  template <class Shape>
  void add_every_op(const Shape& shape) {
    const auto add_if_fitting = [&]<class Op>(const Op&) {
      if constexpr (std::is_same_v<typename Op::Shape, Shape>) add<Op>(shape);
    };
    std::apply([&](const auto&... ops) { (add_if_fitting(ops), ...); }, AllOps{});
  }

  const Rig& rig_;
  std::vector<Case> cases_;
  // Of what is being added.
  std::string group_;
  int batch_ = 1;
  std::string layer_;
  bool needs_input_gradient_ = true;
  bool last_ = false;
};

}  // namespace

std::vector<Case> op_cases(const Rig& rig) {
  Catalogue all(rig);
  for (const int batch : {128, 1024}) all.add_presets("preset", batch, &Catalogue::as_trained);
  all.add_streaming();
  for (const int batch : {1, 8192}) all.add_presets("preset", batch, &Catalogue::as_trained);
  all.add_others();
  for (const int batch : {128, 1024, 1, 8192}) {
    all.add_presets("unfused", batch, &Catalogue::taken_apart);
  }
  return all.take();
}

std::vector<Case> tiny_cases(const Rig& rig) {
  Catalogue tiny(rig);
  tiny.add_tiny();
  return tiny.take();
}

}  // namespace flashcnn::bench
