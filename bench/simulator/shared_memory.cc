#include "bench/simulator/shared_memory.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/simulator/findings.h"

namespace kiln::simulator {

void SharedMemory::Reset(int bytes) {
  words_.assign(bytes / 4, 0);
  writers_.assign(words_.size(), 0);
  readers_.assign(words_.size(), 0);
}

Fault SharedMemory::Explain(int thread, int address, int width,
                            bool writes) const {
  const auto blame = [&](FaultKind kind, std::string_view what) {
    return Fault{kind, absl::StrFormat("%s of %d bytes at %d of %d in LDS: %s",
                                       writes ? "a write" : "a read", width,
                                       address, bytes(), what)};
  };
  if (address < 0 || address > bytes() - width || address % width != 0) {
    return blame(FaultKind::kLdsBounds, "it is outside or misaligned");
  }
  for (int i = address / 4; i < (address + width) / 4; ++i) {
    if (!writes && writers_[i] == 0) {
      return blame(FaultKind::kUnwrittenLdsRead, "nothing wrote there");
    }
    if (IsOther(writers_[i], epoch_ + thread)) {
      return blame(FaultKind::kLdsRace,
                   "another lane writes there, with no barrier");
    }
  }
  return blame(FaultKind::kLdsRace,
               "another lane reads there, with no barrier");
}

int BankCounter::TurnOf(const Access& access) const {
  const int turn = access.lane / (4 * banks_ / access.width);
  if (!is_cdna4_ || access.writes || access.width != 16) return turn;
  // Lanes 4 to 11 of each 16 trade places with those of the neighbouring 16.
  const int place = access.lane % 16;
  return place >= 4 && place < 12 ? turn ^ 1 : turn;
}

void BankCounter::Flush(Counters& counters) {
  std::map<std::pair<const void*, int>, int> seen;  // By site and lane.
  std::map<std::tuple<const void*, int, int>, std::set<int>> turns;
  for (const Access& access : accesses_) {
    const auto [site, lane, address, width, writes] = access;
    std::set<int>& words = turns[{site, seen[{site, lane}]++, TurnOf(access)}];
    for (int i = 0; i < width; i += 4) words.insert((address + i) / 4);
  }
  for (const auto& [turn, words] : turns) {
    std::vector<int> loads(banks_);
    for (const int word : words) ++loads[word % banks_];
    const int clocks = std::ranges::max(loads);
    counters.lds_clocks += clocks;
    counters.lds_conflict_clocks += clocks - 1;
  }
  accesses_.clear();
}

}  // namespace kiln::simulator
