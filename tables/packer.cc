#include "tables/packer.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "tables/perf_db.h"
#include "tables/record.h"
#include "tables/table.h"

namespace kiln::tables {
namespace {

template <typename T>
std::string BytesOf(const T& value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {bytes.begin(), bytes.end()};
}

// Bytes in which each distinct item is stored once.
class Pool {
 public:
  // Returns the item's offset.
  size_t Add(const std::string& item) {
    const auto [place, is_new] = offsets_.try_emplace(item, bytes_.size());
    if (is_new) bytes_ += item;
    return place->second;
  }

  // Returns the index of `value`, in a pool that holds only its type.
  template <typename T>
  uint32_t AddElement(const T& value) {
    return static_cast<uint32_t>(Add(BytesOf(value)) / sizeof(T));
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
  std::unordered_map<std::string, size_t> offsets_;
};

Record RecordOf(const ParsedRecord& parsed, Pool& text) {
  Record record = {
      .winograd_f2x3_groups = parsed.winograd_f2x3_groups.value_or(0),
      .winograd_f3x2_groups = parsed.winograd_f3x2_groups.value_or(0),
      .tuned_offset =
          static_cast<uint32_t>(text.Add(parsed.tuned.value_or("") + '\0'))};
  for (size_t kind = 0; kind < kGemmKindCount; ++kind) {
    record.gemm[kind] = parsed.gemm[kind].value_or(GemmEntry());
  }
  return record;
}

}  // namespace

PackedTable Pack(const RecordMap& records) {
  PackedTable table;
  Pool forms;
  Pool distinct_records;
  Pool text;
  text.Add(std::string(1, '\0'));
  std::vector<uint32_t> slots(2 * records.size() + 1);
  uint32_t row_count = 0;
  for (const auto& [id, parsed] : records) {
    const auto& [architecture, key] = id;
    table.rows += BytesOf(
        Row{.sizes = SizesOf(key),
            .form = forms.AddElement(FormOf(architecture, key)),
            .record = distinct_records.AddElement(RecordOf(parsed, text))});
    size_t slot = FirstSlot(architecture, key, slots.size());
    while (slots[slot] != 0) slot = NextSlot(slot, slots.size());
    slots[slot] = ++row_count;
  }
  for (const uint32_t slot : slots) table.slots += BytesOf(slot);
  table.forms = forms.bytes();
  table.records = distinct_records.bytes();
  table.text = text.bytes();
  return table;
}

}  // namespace kiln::tables
