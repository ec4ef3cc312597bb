#include "lib/miopen/handle/log_text.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/dispatch/dispatch.h"

namespace kiln::c_api {
namespace {

// `flags` are for the depth, the height and the width.
void AppendAxes(const Dims& values, const std::string_view (&flags)[3],
                std::string& text) {
  for (size_t i = 0; i < values.size(); ++i) {
    absl::StrAppend(&text, " ", flags[3 - values.size() + i], " ", values[i]);
  }
}

// Of the orders that fit the strides, prefers the two usual ones.
void AppendLayout(std::string_view flag, const Tensor& tensor,
                  std::string& text) {
  const std::string spatial =
      std::string("DHW").substr(5 - tensor.lengths().size());
  const std::string letters = "NC" + spatial;
  const auto is_slower = [&](char a, char b) {
    return tensor.strides()[letters.find(a)] >
           tensor.strides()[letters.find(b)];
  };
  const auto fits = [&](std::string order) {
    std::erase_if(
        order, [&](char c) { return tensor.lengths()[letters.find(c)] == 1; });
    return std::ranges::is_sorted(order, is_slower);
  };
  if (fits(letters)) return;
  std::string order = "N" + spatial + "C";
  if (!fits(order)) std::ranges::sort(order, is_slower);
  absl::StrAppend(&text, " ", flag, " ", order);
}

}  // namespace

std::string CommandText(const Convolution& convolution, const Problem& problem,
                        const Fusion& fusion) {
  constexpr char kTypes[][6] = {"", "fp16", "bfp16", "int8"};
  const bool activates = fusion.activation != Activation::kIdentity;
  const bool has_bias = fusion.bias != nullptr;
  std::string text =
      absl::StrCat("MIOpenDriver ", activates ? "CBAInfer" : "conv",
                   kTypes[static_cast<size_t>(convolution.type)], " -n ",
                   convolution.batch, " -c ", convolution.in_channels);
  AppendAxes(convolution.input, {"--in_d", "-H", "-W"}, text);
  absl::StrAppend(&text, " -k ", convolution.out_channels);
  AppendAxes(convolution.filter, {"--fil_d", "-y", "-x"}, text);
  AppendAxes(convolution.pad, {"--pad_d", "-p", "-q"}, text);
  AppendAxes(convolution.stride, {"--conv_stride_d", "-u", "-v"}, text);
  AppendAxes(convolution.dilation, {"--dilation_d", "-l", "-j"}, text);
  if (convolution.input.size() != 2) {
    absl::StrAppend(&text, " --spatial_dim ", convolution.input.size());
  }
  AppendLayout("--in_layout", problem.x(), text);
  AppendLayout("--fil_layout", problem.w(), text);
  AppendLayout("--out_layout", problem.y(), text);
  if (convolution.transposed) {
    text += " --mode trans";
    AppendAxes(convolution.output_pad,
               {"--trans_output_pad_d", "--trans_output_pad_h",
                "--trans_output_pad_w"},
               text);
  }
  absl::StrAppend(&text, " -g ", convolution.groups);
  if (activates) {
    absl::StrAppend(&text, " --fusion_mode ", has_bias ? 4 : 5, " -m ",
                    static_cast<int>(fusion.activation), " -A ", fusion.a,
                    " -B ", fusion.b, " -G ", fusion.g);
  } else {
    absl::StrAppend(&text, " -F ", 1 << static_cast<int>(convolution.direction),
                    has_bias ? " -b 1" : "");
  }
  return text + " -t 1";
}

std::string PlanText(const Plan& plan) {
  return absl::StrCat(plan.solver(), " ", plan.config(), " on ",
                      plan.target().architecture(), " (",
                      internal::Name(internal::Access::ChoiceOf(plan).source),
                      "), workspace ", plan.workspace_size());
}

}  // namespace kiln::c_api
