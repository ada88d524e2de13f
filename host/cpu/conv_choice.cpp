#include "host/cpu/conv_choice.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace flashcnn::cpu {
namespace {

enum class Backward : std::uint8_t { direct, sparse, small_tiles, large_tiles };

bool can_tile(const Convolution& conv) {
  return winograd_fits(conv.shape) && conv.input_pitch % conv.kernels.lanes == 0;
}

Backward fastest_backward(const Convolution& conv, BackwardLoad load) {
  const auto tiled = [&](int tile_size) {
    return can_tile(conv) ? WinogradBackward::cycles(conv, load, tile_size)
                          : std::numeric_limits<double>::infinity();
  };
  const std::array cycles = {DirectBackward::cycles(conv, load), SparseBackward::cycles(conv, load),
                             tiled(2), tiled(4)};
  return static_cast<Backward>(std::ranges::min_element(cycles) - cycles.begin());
}

}  // namespace

ConvMethods fastest_methods(const Convolution& conv, const ReceptiveFields& fields,
                            std::optional<BackwardLoad> load, Arena& arena) {
  ConvMethods methods;
  bool needs_every_pixel = false;  // Whether the forward pass must save every pixel.
  if (load) {
    const Backward method = fastest_backward(conv, *load);
    if (method == Backward::direct) {
      methods.backward = std::make_unique<DirectBackward>(conv, fields, arena);
      methods.copies = DirectBackward::reads(conv);
    } else if (method == Backward::sparse) {
      methods.backward = std::make_unique<SparseBackward>(conv, fields, arena, load->density);
      methods.copies = SparseBackward::reads(conv);
    } else {
      const int tile_size = method == Backward::small_tiles ? 2 : 4;
      methods.backward = std::make_unique<WinogradBackward>(conv, fields, arena, tile_size);
      methods.copies = WinogradBackward::reads(conv, tile_size);
      needs_every_pixel = conv.pooled();
    }
    if (!load->input_gradient) methods.copies = {};
    arena.reuse_scratch();
  }

  const ReceptiveFields& skipped = needs_every_pixel ? ReceptiveFields() : fields;
  if (can_tile(conv) && WinogradForward::cycles(conv) < DirectForward::cycles(conv)) {
    methods.forward = std::make_unique<WinogradForward>(conv, skipped, arena);
    methods.copies.winograd = WinogradForward::reads(conv).winograd;
  } else {
    methods.forward = std::make_unique<DirectForward>(conv, skipped, arena);
  }
  return methods;
}

}  // namespace flashcnn::cpu
