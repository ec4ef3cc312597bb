#include "bench/reference/operations/data.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/elements.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operations/exact.h"
#include "bench/reference/operations/spec.h"
#include "bench/reference/pattern.h"
#include "kiln/internal/type_table.h"
#include "kiln/operation.h"
#include "kiln/problem.h"
#include "lib/core/tensor.h"

namespace kiln::reference {
namespace {

std::vector<int64_t> OffsetsIn(const Tensor& tensor) {
  return OffsetsOf(tensor.lengths(), tensor.strides());
}

void Write(const OperationData::Buffer& buffer, const Values& values) {
  const std::vector<int64_t> offsets = OffsetsIn(buffer.tensor);
  for (size_t i = 0; i < offsets.size(); ++i) {
    WriteElement(buffer.tensor.type(), values[i], buffer.memory.data(),
                 offsets[i]);
  }
}

}  // namespace

std::vector<int64_t> OffsetsOf(std::span<const int64_t> lengths,
                               std::span<const int64_t> strides) {
  std::vector<int64_t> offsets = {0};
  for (size_t dimension = 0; dimension < lengths.size(); ++dimension) {
    std::vector<int64_t> longer;
    longer.reserve(offsets.size() * lengths[dimension]);
    for (const int64_t first : offsets) {
      for (int64_t i = 0; i < lengths[dimension]; ++i) {
        longer.push_back(first + i * strides[dimension]);
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

absl::StatusOr<OperationData> OperationData::Create(const OperationSpec& spec,
                                                    const Options& options) {
  absl::Status status = spec.Check();
  OperationData data(spec, options);
  for (const auto* tensors : {&spec.inputs, &spec.outputs}) {
    for (const auto& [name, tensor] : *tensors) {
      if (status.ok()) {
        status = data.Add(name, tensor, tensors == &spec.outputs);
      }
    }
  }
  if (!status.ok()) return status;
  for (const Buffer& buffer : data.buffers_) {
    if (buffer.is_read) data.Set(buffer.name, data.Draw(buffer));
  }
  data.Reset();
  return data;
}

absl::Status OperationData::Add(const std::string& name,
                                const OutputTensor& tensor, bool is_written) {
  if (is_written && !spec_.overwritten.empty() &&
      (name == "y" || name == "dx")) {
    numbers_[name] = numbers_.at(spec_.overwritten);
    buffers_[numbers_[name]].is_written = true;
    return absl::OkStatus();
  }
  Tensor built = internal::TensorBuilder::Empty();
  absl::Status status = internal::TensorBuilder::Build(
      name, tensor.type, tensor.lengths, tensor.layout, is_written, built);
  if (!status.ok()) return status;
  absl::StatusOr<GuardedBuffer> memory =
      GuardedBuffer::Create(built.bytes(), options_.guard, options_.sparse);
  if (!memory.ok()) return memory.status();
  numbers_[name] = buffers_.size();
  buffers_.push_back({name, built, *std::move(memory),
                      !is_written || tensor.beta != 0, is_written});
  return absl::OkStatus();
}

Values OperationData::Draw(const Buffer& buffer) const {
  const std::string& name = buffer.name;
  if (name == "indexes") return SomeIndexes(spec_);
  const Pattern pattern(DataType::kFp32,
                        Scramble(options_.seed * 16 + numbers_.at(name)), 24,
                        /*small_integers=*/false);
  Values values;
  for (const int64_t offset : OffsetsIn(buffer.tensor)) {
    double value = pattern.ValueAt(offset);
    if (name == "x" || name == "mean") {
      value = spec_.mean + spec_.spread * value;
    }
    if (name == "variance" || name == "inverse_deviation") {
      value = std::abs(value);
    }
    values.push_back(value);
  }
  return values;
}

Operation OperationData::At(std::span<std::byte* const> addresses) const {
  return spec_
      .At([&](const std::string& name) { return addresses[numbers_.at(name)]; })
      .value();
}

Operation OperationData::operation() const {
  return spec_
      .At([&](const std::string& name) { return buffer(name).memory.data(); })
      .value();
}

Values OperationData::Read(const std::string& name) const {
  const Buffer& from = buffer(name);
  Values values;
  for (const int64_t offset : OffsetsIn(from.tensor)) {
    values.push_back(
        ReadElement(from.tensor.type(), from.memory.data(), offset));
  }
  return values;
}

void OperationData::Set(const std::string& name, const Values& values) {
  Buffer& to = buffers_[numbers_.at(name)];
  if (!options_.sparse) std::ranges::fill(to.memory.bytes(), kPoison);
  Write(to, values);
  to.before = Read(name);
}

void OperationData::Reset() const {
  for (const Buffer& buffer : buffers_) {
    if (!buffer.is_written) continue;
    if (!options_.sparse) std::ranges::fill(buffer.memory.bytes(), kPoison);
    if (buffer.is_read) Write(buffer, buffer.before);
  }
}

int64_t OperationData::Traffic() const {
  int64_t sum = 0;
  for (const Buffer& buffer : buffers_) {
    int64_t bytes = internal::SizeOf(buffer.tensor.type());
    for (const int64_t length : buffer.tensor.lengths()) bytes *= length;
    sum += (buffer.is_read ? bytes : 0) + (buffer.is_written ? bytes : 0);
  }
  return sum;
}

}  // namespace kiln::reference
