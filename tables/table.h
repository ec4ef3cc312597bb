// Perf-db records as constant data, and the lookup.
//
// A whole key and its record take 132 bytes, but most of that repeats from one
// problem to the next. So each problem has a Row of 32 bytes, with the six
// sizes that vary most, and the indexes of two things that rows share: a Form,
// which is the rest of the key, and a Record. Take these lines for gfx942:
//
//   64 to 96 channels, 40x40, batch 1, 3x3 filter, fp32: n_groups 36
//   64 to 96 channels, 40x40, batch 8, 3x3 filter, fp32: n_groups 304
//   32 to 32 channels, 20x20, batch 8, 3x3 filter, fp32: n_groups 36
//
// They become three rows, one form (gfx942, 3x3, fp32) and two records. A
// lookup goes from the key's hash to a slot, and from there to a row.
//
// The arrays refer to each other by index, so they need neither relocations nor
// start-up code. Table is a view of them, made where it is used.

#ifndef KILN_TABLES_TABLE_H_
#define KILN_TABLES_TABLE_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "tables/key.h"
#include "tables/record.h"

namespace kiln::tables {

// A number that stands for the name of an architecture. A name of up to 8 ASCII
// characters, such as "gfx1151" or "avx2", is packed into it. A longer one is
// hashed (FNV-1a), and gets the top bit, which no packed name has.
constexpr uint64_t ArchitectureCode(std::string_view name) {
  if (name.size() <= sizeof(uint64_t)) {
    uint64_t code = 0;
    for (const char c : name) code = code << 8 | static_cast<uint8_t>(c);
    return code;
  }
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : name) {
    hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  }
  return hash | uint64_t{1} << 63;
}

constexpr uint32_t Hash(uint64_t architecture, const Key& key) {
  // A sum of products with powers of an odd constant: unlike a chained hash,
  // its multiplications do not wait for each other.
  constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
  constexpr auto kFactors = [] {
    std::array<uint64_t, sizeof(Key) / sizeof(uint64_t)> powers = {};
    uint64_t power = 1;
    for (uint64_t& factor : powers) factor = power *= kGolden;
    return powers;
  }();
  const auto words = std::bit_cast<decltype(kFactors)>(key);
  uint64_t hash = architecture;
  for (size_t i = 0; i < words.size(); ++i) {
    hash += (words[i] ^ words[i] >> 32) * kFactors[i];
  }
  return static_cast<uint32_t>((hash ^ hash >> 32) * kGolden >> 32);
}

// The part of a key that each row holds for itself.
using Sizes = std::array<int32_t, 6>;

constexpr Sizes SizesOf(const Key& key) {
  return {key.in_channels, key.input[0],     key.input[1],
          key.input[2],    key.out_channels, key.batch};
}

// The part that rows share.
struct Form {
  friend constexpr bool operator==(const Form&, const Form&) = default;

  uint64_t architecture = 0;
  Key key;  // With 0 for each of its Sizes.
};

constexpr Form FormOf(uint64_t architecture, Key key) {
  key.in_channels = key.out_channels = key.batch = 0;
  key.input = {};
  return {architecture, key};
}

struct Row {
  Sizes sizes = {};
  uint32_t form = 0;
  uint32_t record = 0;
};

// An array that is stored as bytes, at any alignment. The generator writes it
// as a string literal, which a compiler reads in a small fraction of the time
// and memory that it needs for a list of numbers.
template <typename T>
struct ByteArray {
  static_assert(std::has_unique_object_representations_v<T>,
                "padding would make the generator's output vary");
  static_assert(std::endian::native == std::endian::little,
                "the generator and the library must agree on the byte order");

  constexpr size_t size() const { return bytes.size() / sizeof(T); }

  constexpr T operator[](size_t index) const {
    std::array<char, sizeof(T)> element = {};
    std::copy_n(bytes.data() + index * sizeof(T), sizeof(T), element.data());
    return std::bit_cast<T>(element);
  }

  std::string_view bytes;
};

// A key's search starts at the slot that its hash scales to, and goes on to the
// next, wrapping around, until it meets the key or an empty slot.
constexpr size_t FirstSlot(uint64_t architecture, const Key& key,
                           size_t slot_count) {
  return uint64_t{Hash(architecture, key)} * slot_count >> 32;
}

constexpr size_t NextSlot(size_t slot, size_t slot_count) {
  return slot + 1 == slot_count ? 0 : slot + 1;
}

struct Table {
  constexpr std::optional<Record> Find(uint64_t architecture,
                                       const Key& key) const {
    if (slots.size() == 0) return std::nullopt;
    for (size_t slot = FirstSlot(architecture, key, slots.size());
         slots[slot] != 0; slot = NextSlot(slot, slots.size())) {
      const Row row = rows[slots[slot] - 1];
      if (row.sizes == SizesOf(key) &&
          forms[row.form] == FormOf(architecture, key)) {
        return records[row.record];
      }
    }
    return std::nullopt;
  }

  // The tuner's winner as "solver,field=value,...", or empty.
  constexpr std::string_view Tuned(const Record& record) const {
    return text.data() + record.tuned_offset;
  }

  // Each is a row's index plus one, or 0 if it is empty. Over half are empty.
  ByteArray<uint32_t> slots;
  ByteArray<Row> rows;
  ByteArray<Form> forms;
  ByteArray<Record> records;
  // Null-terminated strings, the first of them empty.
  std::string_view text;
};

}  // namespace kiln::tables

#endif  // KILN_TABLES_TABLE_H_
