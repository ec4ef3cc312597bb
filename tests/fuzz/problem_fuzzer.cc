// Validation and dispatch, on a description made straight from the bytes.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/cpu/instruction_sets.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "tests/fuzz/fuzz.h"

namespace kiln::fuzz {
namespace {

// Gives 1 once the bytes run out.
class Numbers {
 public:
  explicit Numbers(std::string_view bytes) : bytes_(bytes) {}

  uint8_t Byte() {
    if (bytes_.empty()) return 1;
    const auto byte = static_cast<uint8_t>(bytes_.front());
    bytes_.remove_prefix(1);
    return byte;
  }

  // A small number, or one near a power of two, which may be negative.
  int64_t Next() {
    const uint8_t byte = Byte();
    if (byte < 192) return byte;
    return static_cast<int64_t>((uint64_t{1} << (byte - 192)) +
                                static_cast<int8_t>(Byte()));
  }

  Dims List(size_t count) {
    Dims values(count);
    for (int64_t& value : values) value = Next();
    return values;
  }

 private:
  std::string_view bytes_;
};

}  // namespace

bool Fuzz(std::string_view input) {
  constexpr const char* kGpus[] = {"gfx90a",  "gfx942",  "gfx950@1",
                                   "gfx1030", "gfx1151", "gfx1201"};
  Numbers numbers(input);
  constexpr size_t kCpus = cpu::kInstructionSetCount;
  const size_t index = numbers.Byte() % (kCpus + std::size(kGpus));
  const Target target =
      Target::Parse(index < kCpus ? cpu::kInstructionSets[index].name
                                  : kGpus[index - kCpus])
          .value();
  const uint8_t flags = numbers.Byte();
  const size_t rank = numbers.Byte() % 5;
  Convolution c = {.direction = static_cast<Direction>(numbers.Byte() % 4),
                   .type = static_cast<DataType>(numbers.Byte() %
                                                 (internal::kTypeCount + 1)),
                   .batch = numbers.Next(),
                   .in_channels = numbers.Next(),
                   .out_channels = numbers.Next(),
                   .groups = numbers.Next(),
                   .input = numbers.List(rank),
                   .filter = numbers.List(rank),
                   .stride = numbers.List(rank),
                   .dilation = numbers.List(rank),
                   .pad = numbers.List(rank),
                   .pad_end = numbers.List(rank)};
  c.transposed = (flags & 1) != 0;
  if ((flags & 2) != 0) c.output_pad = numbers.List(rank);
  for (Layout* layout : {&c.x_layout, &c.w_layout, &c.y_layout}) {
    const uint8_t kind = numbers.Byte() % 3;
    *layout = kind < 2 ? Layout(static_cast<Packed>(kind))
                       : Layout(numbers.List(rank + 2));
  }
  return Plans(
      c, target,
      {.workspace_limit = (flags & 4) != 0 ? 0 : Policy().workspace_limit,
       .winograd = (flags & 8) != 0 ? Winograd::kRoundedTransforms
                                    : Winograd::kFp32Transforms,
       .batch_invariant = (flags & 16) != 0});
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const char target : {'\1', '\4', '\7'}) {
    for (const char direction : {'\0', '\1', '\2'}) {
      seeds.push_back({target, 8, 2, direction, 1, 2, 16, 32, 4, 20, 30, 3,
                       3,      2, 1, 1,         2, 1, 1,  1,  0, 0,  1,  0});
    }
  }
  return seeds;
}

}  // namespace kiln::fuzz
