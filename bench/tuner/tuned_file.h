// The perf-db that the tuner writes to.

#ifndef KILN_BENCH_TUNER_TUNED_FILE_H_
#define KILN_BENCH_TUNER_TUNED_FILE_H_

#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tables/key.h"

namespace kiln::bench {

// The keys that have a KilnTuned entry. A file that is not there has none.
// Fails if the file is no perf-db in UTF-8, or its folder cannot be written.
absl::StatusOr<std::set<tables::Key>> ReadTunedKeys(const std::string& path);

// Sets one key's KilnTuned entry, and keeps all else that the file holds. The
// file is replaced in one step, so after any failure it is as it was. Several
// processes may do this at once.
absl::Status WriteTuned(const std::string& path, const tables::Key& key,
                        std::string_view value);

}  // namespace kiln::bench

#endif  // KILN_BENCH_TUNER_TUNED_FILE_H_
