#include "bench/cli/tensor_files.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <ios>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"

namespace kiln::bench {

using reference::Role;

absl::Status LoadInputs(const Flags& flags,
                        const reference::Operands& operands) {
  // A bias gradient's x must stay all ones, so no file replaces it.
  const bool has_x = !operands.options().bias_gradient;
  // By buffer. The workspace, the residual and the scales have no flag.
  const std::array<std::string, reference::kBufferCount> paths = {
      has_x ? flags.in_data : "",
      flags.weights,
      flags.dout_data,
      "",
      "",
      flags.in_bias,
      ""};
  for (size_t buffer = 0; buffer < paths.size(); ++buffer) {
    const std::string& path = paths[buffer];
    const std::span<std::byte> bytes = operands.bytes(buffer);
    if (buffer == operands.output() || path.empty() || bytes.empty()) continue;
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(path, error);
    if (error) {
      return absl::NotFoundError(absl::StrCat(path, ": ", error.message()));
    }
    if (size != bytes.size()) {
      return absl::InvalidArgumentError(absl::StrCat(
          path, " has ", size, " bytes, but its tensor has ", bytes.size()));
    }
    if (!std::ifstream(path, std::ios::binary)
             .read(reinterpret_cast<char*>(bytes.data()),
                   static_cast<std::streamsize>(size))) {
      return absl::DataLossError(absl::StrCat("could not read ", path));
    }
  }
  return absl::OkStatus();
}

absl::Status DumpTensors(const reference::Operands& operands) {
  constexpr std::array<std::string_view, 3> kInputs = {"in", "wei", "dout"};
  constexpr std::array<std::string_view, 3> kOutputs = {
      "bwd_din_gpu", "bwd_dwei_gpu", "fwd_out_gpu"};
  for (const Role role : reference::kRoles) {
    std::string_view name =
        (role == operands.output() ? kOutputs : kInputs)[role];
    if (operands.options().bias_gradient) {
      if (role != operands.output()) continue;
      name = "bwd_db_gpu";
    }
    const std::string path = absl::StrCat("dump_", name, ".bin");
    const std::string partial = path + ".partial";
    const std::span<std::byte> bytes = operands.bytes(role);
    std::ofstream file(partial, std::ios::binary);
    file.write(reinterpret_cast<const char*>(bytes.data()),
               static_cast<std::streamsize>(bytes.size()));
    file.close();
    std::error_code error;
    if (file) std::filesystem::rename(partial, path, error);
    if (!file || error) {
      std::filesystem::remove(partial, error);
      return absl::DataLossError(absl::StrCat("could not write ", path));
    }
  }
  return absl::OkStatus();
}

}  // namespace kiln::bench
