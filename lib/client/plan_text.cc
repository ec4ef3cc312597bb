#include "lib/client/plan_text.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "kernels/check.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/dispatch/dispatch.h"

namespace kiln::client {
namespace {

// Appends a flag and its value for each of the convolution's `axes`. `flags`
// are for D, H and W. `values` may have just one for all axes.
void AppendAxes(size_t axes, const Dims& values,
                const std::string_view (&flags)[3], std::string& text) {
  KILN_DCHECK(values.size() == 1 || values.size() == axes);
  for (size_t i = 0; i < axes; ++i) {
    absl::StrAppend(&text, " ", flags[3 - axes + i], " ",
                    values[values.size() == 1 ? 0 : i]);
  }
}

// The driver reads a --pad_end of -1 as "the same as at the beginning", so a
// negative padding is written as a padding of 0 and a crop.
void AppendEndPadding(size_t axes, Dims pads, std::string& text) {
  Dims crops;
  for (int64_t& pad : pads) {
    crops.push_back(std::max<int64_t>(-pad, 0));
    pad += crops.back();
  }
  AppendAxes(axes, pads, {"--pad_end_d", "--pad_end_h", "--pad_end_w"}, text);
  if (std::ranges::max(crops) == 0) return;
  AppendAxes(axes, crops, {"--crop_end_d", "--crop_end_h", "--crop_end_w"},
             text);
}

// Appends the order of the tensor's dimensions in memory, slowest first, unless
// it is the driver's default of channels first. A dimension of length 1 fits
// anywhere, so several orders may be right; the usual two are preferred. Thus
// strides 12,1,4,1 for lengths 2x1x3x4 count as NCHW, and append nothing.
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
  const size_t axes = convolution.input.size();
  KILN_DCHECK(problem.x().lengths().size() == 2 + axes);
  const bool activates = fusion.activation != Activation::kIdentity;
  const bool has_bias = fusion.bias != nullptr;
  std::string text =
      absl::StrCat("MIOpenDriver ", activates ? "CBAInfer" : "conv",
                   internal::InfoOf(convolution.type).command_suffix, " -n ",
                   convolution.batch, " -c ", convolution.in_channels);
  AppendAxes(axes, convolution.input, {"--in_d", "-H", "-W"}, text);
  absl::StrAppend(&text, " -k ", convolution.out_channels);
  AppendAxes(axes, convolution.filter, {"--fil_d", "-y", "-x"}, text);
  AppendAxes(axes, convolution.pad, {"--pad_d", "-p", "-q"}, text);
  if (!convolution.pad_end.empty() && convolution.pad_end != convolution.pad) {
    AppendEndPadding(axes, convolution.pad_end, text);
  }
  AppendAxes(axes, convolution.stride, {"--conv_stride_d", "-u", "-v"}, text);
  AppendAxes(axes, convolution.dilation, {"--dilation_d", "-l", "-j"}, text);
  if (axes != 2) {
    absl::StrAppend(&text, " --spatial_dim ", axes);
  }
  AppendLayout("--in_layout", problem.x(), text);
  AppendLayout("--fil_layout", problem.w(), text);
  AppendLayout("--out_layout", problem.y(), text);
  if (convolution.transposed) {
    text += " --mode trans";
    AppendAxes(axes, convolution.output_pad,
               {"--trans_output_pad_d", "--trans_output_pad_h",
                "--trans_output_pad_w"},
               text);
  }
  absl::StrAppend(&text, " -g ", convolution.groups);
  if (const Quantization& int8 = convolution.quantization;
      int8 != Quantization()) {
    absl::StrAppend(&text, " --in_type ", internal::Name(int8.x_type),
                    " --in_zero_point ", int8.x_zero_point, " --out_type ",
                    internal::Name(int8.y_type));
  }
  if (activates) {
    // The mode is 4 for a bias and an activation, and 5 for an activation
    // alone.
    absl::StrAppend(&text, " --fusion_mode ", has_bias ? 4 : 5, " -m ",
                    static_cast<int>(fusion.activation), " -A ", fusion.a,
                    " -B ", fusion.b, " -G ", fusion.g);
  } else {
    // -F has a bit for each direction.
    absl::StrAppend(&text, " -F ", 1 << static_cast<int>(convolution.direction),
                    has_bias ? " -b 1" : "");
  }
  return text + " -t 1";
}

std::string PlanText(const Plan& plan) {
  return absl::StrCat(plan.solver(), " ", plan.config(), " on ",
                      plan.target().architecture(), " (", SourceName(plan),
                      "), workspace ", plan.workspace_size());
}

std::string_view SourceName(const Plan& plan) {
  return internal::Name(internal::Access::ChoiceOf(plan).source);
}

std::string TargetName(const Target& target) {
  return target.is_gpu()
             ? absl::StrCat(target.architecture(), "@", target.compute_units())
             : std::string(target.architecture());
}

}  // namespace kiln::client
