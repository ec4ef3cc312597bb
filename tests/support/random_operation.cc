#include "tests/support/random_operation.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>

#include "bench/reference/operations/data.h"
#include "bench/reference/operations/spec.h"
#include "kernels/epilogue.h"
#include "kiln/kiln.h"
#include "tests/support/random_problem.h"

namespace kiln::test {
namespace {

using reference::OperationKind;
using reference::OperationSpec;
using enum OperationKind;

float Tenths(Random& random, int64_t min, int64_t max) {
  return static_cast<float>(random.Between(min, max)) / 10;
}

DataType RandomType(Random& random) {
  return static_cast<DataType>(random.OneOf({0, 0, 1, 2}));
}

Dims Shuffled(Random& random, size_t count) {
  Dims order(count);
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = count; i > 1; --i) {
    std::swap(order[i - 1],
              order[random.Between(1, static_cast<int64_t>(i)) - 1]);
  }
  return order;
}

// The first dimensions to be drawn may take all of the room.
Dims RandomLengths(Random& random, size_t rank, int64_t most) {
  Dims lengths(rank);
  for (const int64_t dimension : Shuffled(random, rank)) {
    const int64_t limit =
        std::min(most, random.OneOf({1, 4, 9, 9, 40, 40, 300, 5000}));
    most /= lengths[dimension] = random.Between((limit + 3) / 4, limit);
  }
  return lengths;
}

Dims SomeDimensions(Random& random, size_t rank) {
  Dims dimensions = Shuffled(random, rank);
  dimensions.resize(random.Between(1, static_cast<int64_t>(rank)));
  return dimensions;
}

Layout RandomLayout(Random& random, const Dims& lengths, bool may_repeat) {
  if (random.OneIn(3)) return static_cast<Packed>(random.Between(0, 1));
  Dims strides(lengths.size());
  int64_t stride = random.OneIn(5) ? 2 : 1;
  for (const int64_t dimension : Shuffled(random, lengths.size())) {
    if (may_repeat && random.OneIn(10)) continue;
    strides[dimension] = stride;
    stride = stride * lengths[dimension] + random.OneOf({0, 0, 1, 4});
  }
  return strides;
}

Pooling RandomPooling(Random& random, const Dims& lengths) {
  Pooling pooling = {
      .kind = static_cast<Pooling::Kind>(random.OneOf({0, 0, 1, 2})),
      .stride = {},
      .pad = {},
      .indexes_are_in_window = random.OneIn(2)};
  const bool is_large = random.OneIn(5);
  const bool is_padded = !random.OneIn(3);
  for (size_t i = 2; i < lengths.size(); ++i) {
    const int64_t window =
        is_large ? lengths[i] / random.Between(1, 2) + random.Between(0, 1)
                 : random.Between(1, 4);
    pooling.window.push_back(std::max<int64_t>(window, 1));
    pooling.stride.push_back(is_large ? window / 2 + 1 : random.Between(1, 3));
    pooling.pad.push_back(is_padded ? random.Between(0, 2) : 0);
    pooling.pad_end.push_back(is_padded ? random.Between(-1, 2) : 0);
  }
  return pooling;
}

void DrawParameters(Random& random, const Dims& lengths, OperationSpec& spec) {
  spec.value = Tenths(random, -30, 30);
  spec.combination = {
      static_cast<Combination::Kind>(random.Between(0, Combination::kMax)),
      Tenths(random, -15, 15), Tenths(random, -15, 15)};
  spec.function = {
      static_cast<Activation>(random.Between(0, kernels::kActivationCount - 1)),
      Tenths(random, 1, 9), Tenths(random, 10, 20), Tenths(random, 5, 20)};
  spec.reduction = {
      static_cast<Reduction::Kind>(random.Between(0, Reduction::kNorm2)),
      random.OneIn(2)};
  spec.pooling = RandomPooling(random, lengths);
  spec.response = {random.Between(1, 5), Tenths(random, 1, 20),
                   Tenths(random, 5, 10), Tenths(random, 10, 20),
                   random.OneIn(2)};
  spec.norm = {.epsilon = random.OneIn(2) ? 1e-5F : 0.1F,
               .per_activation = random.OneIn(4)};
  spec.softmax = {SomeDimensions(random, lengths.size()), random.OneIn(2)};
  spec.spread = static_cast<double>(random.OneOf({1, 4, 4, 30}));
  if (spec.kind == kReduce) {
    spec.reduced = SomeDimensions(random, lengths.size());
  }
  if (spec.kind == kReduce && spec.reduction.kind == Reduction::kProduct) {
    spec.mean = 1;  // So that a long product stays in range.
    spec.spread = 1.0 / 64;
  } else if (spec.kind >= kBatchNormInference && spec.kind <= kSoftmaxForward) {
    spec.mean = static_cast<double>(random.OneOf({0, 0, 5, -1000}));
  }
}

void DropOptionalTensors(Random& random, OperationSpec& spec) {
  for (const char* name : {"scale", "bias"}) {
    if (random.OneIn(4)) spec.inputs.erase(name);
  }
  for (const char* name :
       {"indexes", "mean", "inverse_deviation", "running_mean",
        "running_variance", "dscale", "dbias"}) {
    if (random.OneIn(3)) spec.outputs.erase(name);
  }
  if (spec.kind != kBatchNormBackward) return;
  if (spec.outputs.size() > 1 && random.OneIn(5)) spec.outputs.erase("dx");
  if (random.OneIn(2)) {
    spec.inputs.erase("mean");
    spec.inputs.erase("inverse_deviation");
  } else {
    spec.statistics_are_constant = random.OneIn(3);
  }
}

// Gives the indexes a narrow type, if they fit it.
void NarrowIndexes(const OperationSpec& spec, const Dims& x,
                   OutputTensor& indexes) {
  const bool in_window =
      spec.kind != kReduce && spec.pooling.indexes_are_in_window;
  int64_t positions = 1;
  for (const int64_t length : in_window ? spec.pooling.window : x) {
    positions *= length;
  }
  if (positions <= 65536) indexes.type = DataType::kUint16;
  if (positions <= 256) indexes.type = DataType::kUint8;
}

}  // namespace

OperationSpec RandomOperation(Random& random, OperationKind kind,
                              int64_t most) {
  const bool slides =
      kind == kPool || kind == kPoolBackward || kind == kLocalResponseNorm;
  const int64_t least_rank = slides ? 3 : kind > kLocalResponseNorm ? 2 : 1;
  const Dims lengths =
      RandomLengths(random, random.Between(least_rank, 5), most);
  OperationSpec spec = {kind};
  DrawParameters(random, lengths, spec);
  spec.AddTensors({nullptr, lengths, RandomType(random),
                   static_cast<Packed>(random.Between(0, 1))});
  DropOptionalTensors(random, spec);

  const bool is_unusual = random.OneIn(2);
  for (auto* tensors : {&spec.inputs, &spec.outputs}) {
    const bool are_read = tensors == &spec.inputs;
    for (auto& [name, tensor] : *tensors) {
      for (int64_t& length : tensor.lengths) {
        if (kind == kCombine && are_read && random.OneIn(4)) length = 1;
      }
      if (name == "indexes" && random.OneIn(2)) {
        NarrowIndexes(spec, lengths, tensor);
      }
      if (!is_unusual) continue;
      tensor.layout =
          RandomLayout(random, tensor.lengths, are_read && name != "indexes");
      if (name == "indexes") continue;
      tensor.type = RandomType(random);
      if (!are_read && random.OneIn(2)) tensor.alpha = Tenths(random, 1, 15);
      if (!are_read && random.OneIn(2)) tensor.beta = Tenths(random, -15, 15);
    }
  }
  const char* first = spec.inputs.contains("dy") ? "dy" : "x";
  if (!is_unusual && !slides && kind != kReduce &&
      spec.inputs.contains(first) && random.OneIn(3)) {
    spec.overwritten = first;
  }
  return spec;
}

std::string OutputBytes(const reference::OperationData& data) {
  std::string bytes;
  for (const reference::OperationData::Buffer& buffer : data.buffers()) {
    if (!buffer.is_written) continue;
    bytes.append(reinterpret_cast<const char*>(buffer.memory.data()),
                 buffer.memory.bytes().size());
  }
  return bytes;
}

}  // namespace kiln::test
