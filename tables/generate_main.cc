// Usage: generate NAME OUTPUT PERF_DB...
//
// The build tool behind `perf_db_table`. See generator.h.

#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tables/generator.h"
#include "tables/text_file.h"

namespace kiln::tables {
namespace {

absl::Status Generate(const std::string& name, const std::string& output,
                      std::vector<std::string> paths) {
  // As in MIOpen, a user's perf-db wins over a system one.
  std::ranges::stable_sort(paths, {}, [](const std::string& path) {
    return !path.ends_with(".udb.txt");
  });
  Generator generator;
  for (const std::string& path : paths) {
    const absl::StatusOr<std::vector<Line>> lines = ReadLines(path);
    if (!lines.ok()) return lines.status();
    const absl::StatusOr<std::string> report = generator.Add(path, *lines);
    if (!report.ok()) return report.status();
    if (!report->empty()) std::cerr << *report << "\n";
  }
  std::ofstream file(output);
  file << generator.Header(name);
  file.close();
  return file ? absl::OkStatus()
              : absl::DataLossError("cannot write " + output);
}

}  // namespace
}  // namespace kiln::tables

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: generate NAME OUTPUT PERF_DB...\n";
    return 2;
  }
  const absl::Status status =
      kiln::tables::Generate(argv[1], argv[2], {argv + 3, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
