#include "bench/suites/network_operations.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/reference/operations/spec.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"

namespace kiln::bench {
namespace {

using reference::OperationKind;
using reference::OperationSpec;
using enum OperationKind;

struct Layer {
  std::string_view name;
  Dims lengths;
  Pooling pooling = {};
};

std::vector<Layer> Poolings() {
  constexpr Pooling::Kind kMax = Pooling::kMax;
  constexpr Pooling::Kind kAverage = Pooling::kAverage;
  return {{"resnet_stem", {8, 64, 112, 112}, {kMax, {3}, {2}, {1}}},
          {"resnet_stem_batch_1", {1, 64, 112, 112}, {kMax, {3}, {2}, {1}}},
          {"vgg", {4, 256, 56, 56}, {kMax, {2}, {2}}},
          {"alexnet", {16, 192, 27, 27}, {kMax, {3}, {2}}},
          {"yolo_sppf", {4, 256, 20, 20}, {kMax, {5}, {1}, {2}}},
          {"unet_3d", {1, 32, 32, 48, 48}, {kMax, {2}, {2}}},
          {"inception",
           {8, 288, 35, 35},
           {Pooling::kAverageWithPadding, {3}, {1}, {1}}},
          {"densenet", {8, 256, 28, 28}, {kAverage, {2}, {2}}},
          {"resnet_head", {16, 2048, 7, 7}, {kAverage, {7}}},
          {"squeeze_excite", {8, 144, 28, 28}, {kAverage, {28}}},
          {"vocoder", {4, 128, 4096}, {kAverage, {4}, {2}, {2}}}};
}

std::vector<Layer> BatchNorms() {
  return {
      {"resnet_stem", {8, 64, 112, 112}}, {"resnet_56", {8, 256, 56, 56}},
      {"resnet_28", {8, 128, 28, 28}},    {"resnet_14", {16, 1024, 14, 14}},
      {"resnet_7", {32, 512, 7, 7}},      {"mobilenet_stem", {8, 16, 112, 112}},
      {"mobilenet_28", {8, 120, 28, 28}}, {"unet_batch_1", {1, 64, 128, 128}},
      {"video", {2, 64, 8, 56, 56}}};
}

// Each is over the channels.
std::vector<Layer> Softmaxes() {
  return {
      {"imagenet", {64, 1000, 1, 1}},    {"imagenet_batch_1", {1, 1000, 1, 1}},
      {"vocabulary", {16, 32000, 1, 1}}, {"attention", {2364, 197, 1, 1}},
      {"deeplab", {2, 21, 129, 129}},    {"ade20k", {1, 150, 128, 128}},
      {"ssd", {4, 81, 8732, 1}},         {"unet", {2, 2, 256, 256}}};
}

Dims Shrunk(Dims lengths, int64_t most) {
  const auto count = [&] {
    return std::reduce(lengths.begin(), lengths.end(), int64_t{1},
                       std::multiplies());
  };
  while (count() > most) {
    int64_t& length =
        lengths[0] > 1 ? lengths[0]
                       : *std::max_element(lengths.begin() + 2, lengths.end());
    length = (length + 1) / 2;
  }
  return lengths;
}

std::string Suffix(DataType type, Packed layout) {
  return absl::StrCat("/", internal::Name(type),
                      layout == Packed::kChannelsFirst ? "/nchw" : "/nhwc");
}

}  // namespace

std::vector<NetworkOperation> NetworkOperations(DataType type, Packed layout,
                                                int64_t most_elements) {
  std::vector<NetworkOperation> all;
  const auto add = [&](const char* group, const std::vector<Layer>& layers,
                       std::initializer_list<OperationKind> kinds) {
    for (const OperationKind kind : kinds) {
      for (const Layer& layer : layers) {
        OperationSpec spec = {
            .kind = kind, .pooling = layer.pooling, .spread = 4};
        spec.pooling.indexes_are_in_window = true;
        spec.AddTensors(
            {nullptr, Shrunk(layer.lengths, most_elements), type, layout});
        // As in inference, and with MIOpen's default type for training.
        if (kind == kPool) spec.outputs.erase("indexes");
        if (spec.inputs.contains("indexes")) {
          spec.inputs["indexes"].type = DataType::kUint8;
        }
        spec.outputs.erase("running_mean");
        spec.outputs.erase("running_variance");
        all.push_back(
            {absl::StrCat(NameOf(kind), "/", layer.name, Suffix(type, layout)),
             group, spec});
      }
    }
  };
  add("pooling", Poolings(), {kPool, kPoolBackward});
  add("batch norm", BatchNorms(),
      {kBatchNormInference, kBatchNormTraining, kBatchNormBackward});
  add("softmax", Softmaxes(), {kSoftmaxForward, kSoftmaxBackward});
  return all;
}

std::vector<NetworkOperation> EachOperation(const Dims& lengths, DataType type,
                                            Packed layout) {
  std::vector<NetworkOperation> all;
  for (int i = 0; i < reference::kOperationKindCount; ++i) {
    OperationSpec spec = {.kind = static_cast<OperationKind>(i),
                          .function = {Activation::kSilu},
                          .pooling = {Pooling::kMax, {3}, {2}, {1}}};
    if (spec.kind == kReduce) spec.reduced = {0, 2, 3};  // A bias gradient.
    spec.AddTensors({nullptr, lengths, type, layout});
    all.push_back(
        {absl::StrCat(NameOf(spec.kind), Suffix(type, layout)), "", spec});
  }
  return all;
}

}  // namespace kiln::bench
