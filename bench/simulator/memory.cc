#include "bench/simulator/memory.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/simulator/findings.h"
#include "kiln/internal/type_table.h"
#include "kiln/problem.h"
#include "lib/core/tensor.h"

namespace kiln::simulator {

Region::Region(Description description) : description_(std::move(description)) {
  if (const Tensor* tensor = description_.tensor) {
    size_shift_ =
        std::countr_zero(static_cast<size_t>(internal::SizeOf(tensor->type())));
    has_gaps_ = internal::HasGaps(*tensor);
  }
  if (description_.use != Use::kInput) {
    const size_t elements = (description_.bytes.size() >> size_shift_) + 2;
    writers_ = reference::GuardedBuffer::Create(elements * sizeof(uint32_t),
                                                reference::Guard::kNone, true)
                   .value();
  }
}

uint64_t Region::address() const {
  return reinterpret_cast<uintptr_t>(description_.bytes.data());
}

bool Region::Covers(uint64_t begin, uint64_t bytes) const {
  const uint64_t size = description_.bytes.size();
  return bytes <= size && begin - address() <= size - bytes;
}

Fault Region::Blame(FaultKind kind, int64_t offset, int bytes,
                    std::string_view what) const {
  return {kind, absl::StrFormat("%d bytes at byte %d of %s: %s", bytes, offset,
                                description_.name, what)};
}

uint32_t& Region::WriterOf(int64_t offset) const {
  // The workspace may have any alignment, but the kernels' words in it are
  // aligned.
  const int64_t skew = static_cast<int64_t>(address() % (1 << size_shift_));
  const int64_t element = (offset + skew) >> size_shift_;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): inputs have no writes.
  return reinterpret_cast<uint32_t*>(writers_->data())[element];
}

std::optional<Fault> Region::Touch(int64_t offset, int bytes) {
  const int64_t first = offset >> size_shift_;
  const int64_t last = (offset + bytes - 1) >> size_shift_;
  const Tensor* const tensor = description_.tensor;
  if (tensor != nullptr && (offset | bytes) % (1 << size_shift_) != 0) {
    return Blame(FaultKind::kGap, offset, bytes, "they are not whole elements");
  }
  for (int64_t i = first; tensor != nullptr && has_gaps_ && i <= last; ++i) {
    if (!reference::IndexAt(*tensor, i).has_value()) {
      return Blame(FaultKind::kGap, offset, bytes, "some are in a gap");
    }
  }
  std::erase_if(untouched_, [&](int64_t i) { return first <= i && i <= last; });
  return std::nullopt;
}

std::optional<Fault> Region::Load(const Actor& actor, int64_t offset, int bytes,
                                  void* to) {
  if (description_.use == Use::kOutput) {
    return Blame(FaultKind::kWrongWay, offset, bytes, "an output is read");
  }
  if (auto fault = Touch(offset, bytes)) return fault;
  for (int i = 0; writers_.has_value() && i < bytes; i += 1 << size_shift_) {
    const uint32_t writer = WriterOf(offset + i);
    if (writer == 0 && description_.use == Use::kWorkspace) {
      return Blame(FaultKind::kUnwrittenRead, offset, bytes,
                   "nothing wrote them");
    }
    if (writer >= actor.first_of_launch && writer != actor.workgroup) {
      return Blame(FaultKind::kTwoWorkgroups, offset, bytes,
                   "another workgroup of this launch writes them");
    }
  }
  if (description_.pattern != nullptr) {
    description_.pattern->Copy(offset >> size_shift_, bytes >> size_shift_, to);
  } else {
    std::memcpy(to, &description_.bytes[offset], bytes);
  }
  return std::nullopt;
}

std::optional<Fault> Region::Store(const Actor& actor, int64_t offset,
                                   int bytes, const void* from) {
  if (description_.use == Use::kInput) {
    return Blame(FaultKind::kWrongWay, offset, bytes, "an input is written");
  }
  if (auto fault = Touch(offset, bytes)) return fault;
  // Only an output is written once and for all.
  const uint32_t first_rival =
      description_.use == Use::kOutput ? 1 : actor.first_of_launch;
  for (int i = 0; i < bytes; i += 1 << size_shift_) {
    const uint32_t writer =
        std::exchange(WriterOf(offset + i), actor.workgroup);
    if (writer >= first_rival && writer != actor.workgroup) {
      return Blame(FaultKind::kTwoWorkgroups, offset, bytes,
                   "another workgroup writes them too");
    }
    if (is_recording_) written_.push_back((offset + i) >> size_shift_);
  }
  std::memcpy(&description_.bytes[offset], from, bytes);
  return std::nullopt;
}

std::optional<Fault> Region::CheckAllWritten() const {
  std::optional<Fault> fault;
  reference::ForEachRange(
      *description_.tensor, [&](int64_t first, int64_t count) {
        for (int64_t i = first; i < first + count && !fault.has_value(); ++i) {
          if (WriterOf(i << size_shift_) != 0) continue;
          fault = Blame(FaultKind::kUnwrittenOutput, i << size_shift_,
                        1 << size_shift_, "nothing wrote them");
        }
      });
  return fault;
}

void Region::Record(std::vector<int64_t> watched) {
  is_recording_ = true;
  untouched_ = std::move(watched);
}

}  // namespace kiln::simulator
