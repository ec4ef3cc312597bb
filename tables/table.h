// Perf-db records as constant data, and the lookup.
//
// The generated arrays hold integers only and refer to each other by index, so
// they need neither relocations nor start-up code. Table is a view of them,
// made where it is used.

#ifndef KILN_TABLES_TABLE_H_
#define KILN_TABLES_TABLE_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "tables/ck_instance.h"
#include "tables/key.h"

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

// What the perf-dbs say of one problem on one architecture. In each field after
// the key, 0 means that they say nothing.
struct Record {
  uint64_t architecture = 0;
  Key key;
  // `n_groups` of MIOpen's two Winograd solvers.
  int32_t winograd_f2x3_groups = 0;
  int32_t winograd_f3x2_groups = 0;
  // See Table::ck_instance.
  uint32_t ck_index = 0;
  // The parts that the sum is cut into; -1 leaves the choice to the kernel.
  int32_t ck_split = 0;
  // See Table::tuned.
  uint32_t tuned_offset = 0;
};

constexpr uint64_t Hash(uint64_t architecture, const Key& key) {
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
  return (hash ^ hash >> 32) * kGolden >> 32;
}

struct Table {
  // Returns null if there is no such record.
  constexpr const Record* Find(uint64_t architecture, const Key& key) const {
    if (slots.empty()) return nullptr;
    for (size_t slot = Hash(architecture, key);; ++slot) {
      const uint32_t number = slots[slot & (slots.size() - 1)];
      if (number == 0) return nullptr;
      const Record& record = records[number - 1];
      if (record.architecture == architecture && record.key == key) {
        return &record;
      }
    }
  }

  // The family is kNone if the record has no such entry.
  constexpr const CkInstance& ck_instance(const Record& record) const {
    return ck_instances[record.ck_index];
  }

  // The tuner's winner as "solver,field=value,...", or empty.
  constexpr std::string_view tuned(const Record& record) const {
    return text + record.tuned_offset;
  }

  std::span<const Record> records;
  // A linearly probed hash table of record indexes plus one. Its size is a
  // power of two, and at least half of it is 0.
  std::span<const uint32_t> slots;
  std::span<const CkInstance> ck_instances;
  // Null-terminated strings, the first of them empty.
  const char* text = "";
};

}  // namespace kiln::tables

#endif  // KILN_TABLES_TABLE_H_
