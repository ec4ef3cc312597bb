#include "bench/inspect/built_objects.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "bench/inspect/code_object_reader.h"
#include "kernels/gpu/family.h"
#include "kiln/target.h"

namespace kiln::bench {
namespace {

std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

absl::StatusOr<const BuiltObject::Kernels*> BuiltObject::Read() const {
  if (kernels.empty()) {
    auto read = ReadCodeObject(path, Variable("READOBJ"), Variable("OBJDUMP"));
    if (!read.ok()) return read.status();
    kernels = *std::move(read);
  }
  return &kernels;
}

std::vector<BuiltObject> BuiltObjects() {
  constexpr std::string_view kTypes[] = {"fp32", "fp16", "bf16", "int8"};
  std::vector<BuiltObject> objects;
  for (const std::string_view path :
       absl::StrSplit(Variable("CODE_OBJECTS"), ' ', absl::SkipEmpty())) {
    const auto [target, type] = std::pair<std::string, std::string>(
        absl::StrSplit(std::filesystem::path(path).stem().string(), '_'));
    objects.push_back(
        {std::string(path), Target::Parse(target).value(),
         static_cast<DataType>(std::ranges::find(kTypes, type) - kTypes)});
  }
  return objects;
}

}  // namespace kiln::bench
