// Stands in for cudnn_peer.cpp in a build without cuDNN's headers.
#include <flashcnn/error.hpp>

#include "bench/kernels/peers.hpp"

namespace flashcnn::bench {

std::optional<std::string> cudnn_obstacle(const Rig&) { return "this build did not find cudnn.h"; }

Entry cudnn_peer(const Rig& rig, Precision, const CudnnWork&) {
  throw DeviceError(*cudnn_obstacle(rig));
}

}  // namespace flashcnn::bench
