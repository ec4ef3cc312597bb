#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kiln/extensions.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/call.h"
#include "miopen/miopen.h"

namespace kiln::c_api {
namespace {

constexpr int kAny = std::numeric_limits<int>::max();

absl::Status Init(miopenConvolutionDescriptor& conv, int axes, const int* pads,
                  const int* strides, const int* dilations, int mode) {
  KILN_RETURN_IF_ERROR(CheckBetween("axes", axes, 1, 3));
  KILN_RETURN_IF_ERROR(
      CheckBetween("mode", mode, miopenConvolution, miopenDepthwise));
  Geometry geometry = {.transposed = mode == miopenTranspose ? 1 : 0,
                       .axes = axes};
  for (int i = 0; i < axes; ++i) {
    KILN_RETURN_IF_ERROR(
        CheckBetween("a pad", geometry.pad[i] = pads[i], 0, kAny));
    KILN_RETURN_IF_ERROR(
        CheckBetween("a stride", geometry.stride[i] = strides[i], 1, kAny));
    KILN_RETURN_IF_ERROR(CheckBetween(
        "a dilation", geometry.dilation[i] = dilations[i], 1, kAny));
  }
  conv = {geometry};
  return absl::OkStatus();
}

absl::Status CheckPads(const Geometry& geometry, int axes, const int* pads) {
  if (axes != geometry.axes) {
    return BadParameter("there are ", axes, " pads, but the convolution has ",
                        geometry.axes, " axes");
  }
  for (int i = 0; i < axes; ++i) {
    KILN_RETURN_IF_ERROR(CheckBetween("a pad", pads[i], 0, kAny));
  }
  return absl::OkStatus();
}

absl::Status SetOutputPadding(Geometry& geometry, int axes, const int* pads) {
  KILN_RETURN_IF_ERROR(CheckPads(geometry, axes, pads));
  std::copy_n(pads, axes, geometry.output_pad.begin());
  return absl::OkStatus();
}

absl::Status CheckTwoAxes(const Geometry& geometry) {
  if (geometry.axes == 2) return absl::OkStatus();
  return absl::UnknownError(absl::StrCat("the convolution has ", geometry.axes,
                                         " axes; use the Nd function"));
}

miopenConvolutionMode_t ModeOf(const Geometry& geometry) {
  return geometry.transposed != 0 ? miopenTranspose : miopenConvolution;
}

absl::Status SetFindMode(miopenConvolutionDescriptor& conv, int mode) {
  KILN_RETURN_IF_ERROR(CheckBetween("mode", mode,
                                    miopenConvolutionFindModeNormal,
                                    miopenConvolutionFindModeTrustVerifyFull));
  conv.find_mode = static_cast<miopenConvolutionFindMode_t>(mode);
  return absl::OkStatus();
}

absl::Status CheckAttribute(int attribute) {
  return CheckBetween("attribute", attribute, 0,
                      MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE);
}

absl::Status GetOutput(const miopenConvolutionDescriptor& conv,
                       const miopenTensorDescriptor& x,
                       const miopenTensorDescriptor& w, int* lengths) {
  const absl::StatusOr<miopenTensorDescriptor> y = ForwardOutput(conv, x, w);
  return y.ok() ? CopyAsInts(y->lengths, y->rank, lengths) : y.status();
}

}  // namespace
}  // namespace kiln::c_api

namespace api = kiln::c_api;

miopenStatus_t miopenCreateConvolutionDescriptor(
    miopenConvolutionDescriptor_t* conv) {
  return KILN_CALL(conv).Do([&] { *conv = new miopenConvolutionDescriptor; });
}

miopenStatus_t miopenDestroyConvolutionDescriptor(
    miopenConvolutionDescriptor_t conv) {
  delete conv;
  return miopenStatusSuccess;
}

miopenStatus_t miopenInitConvolutionDescriptor(
    miopenConvolutionDescriptor_t conv, miopenConvolutionMode_t mode, int pad_h,
    int pad_w, int stride_h, int stride_w, int dilation_h, int dilation_w) {
  const int pads[] = {pad_h, pad_w};
  const int strides[] = {stride_h, stride_w};
  const int dilations[] = {dilation_h, dilation_w};
  return KILN_CALL(conv).Do(
      [&] { return api::Init(*conv, 2, pads, strides, dilations, mode); });
}

miopenStatus_t miopenInitConvolutionNdDescriptor(
    miopenConvolutionDescriptor_t conv, int axes, const int* pads,
    const int* strides, const int* dilations, miopenConvolutionMode_t mode) {
  return KILN_CALL(conv, pads, strides, dilations).Do([&] {
    return api::Init(*conv, axes, pads, strides, dilations, mode);
  });
}

miopenStatus_t miopenGetConvolutionDescriptor(
    miopenConvolutionDescriptor_t conv, miopenConvolutionMode_t* mode,
    int* pad_h, int* pad_w, int* stride_h, int* stride_w, int* dilation_h,
    int* dilation_w) {
  return KILN_CALL(conv, mode, pad_h, pad_w, stride_h, stride_w, dilation_h,
                   dilation_w)
      .Do([&] {
        const api::Geometry& geometry = conv->geometry;
        KILN_RETURN_IF_ERROR(api::CheckTwoAxes(geometry));
        *mode = api::ModeOf(geometry);
        for (const auto& [values, h, w] :
             {std::tuple(geometry.pad, pad_h, pad_w),
              {geometry.stride, stride_h, stride_w},
              {geometry.dilation, dilation_h, dilation_w}}) {
          *h = static_cast<int>(values[0]);
          *w = static_cast<int>(values[1]);
        }
        return absl::OkStatus();
      });
}

miopenStatus_t miopenGetConvolutionNdDescriptor(
    miopenConvolutionDescriptor_t conv, int wanted, int* axes, int* pads,
    int* strides, int* dilations, miopenConvolutionMode_t* mode) {
  return (wanted > 0 ? KILN_CALL(conv, pads, strides, dilations)
                     : KILN_CALL(conv))
      .Do([&] {
        const api::Geometry& geometry = conv->geometry;
        KILN_RETURN_IF_ERROR(
            api::CheckBetween("wanted", wanted, 0, geometry.axes));
        if (axes != nullptr) *axes = static_cast<int>(geometry.axes);
        if (mode != nullptr) *mode = api::ModeOf(geometry);
        for (int i = 0; i < wanted; ++i) {
          pads[i] = static_cast<int>(geometry.pad[i]);
          strides[i] = static_cast<int>(geometry.stride[i]);
          dilations[i] = static_cast<int>(geometry.dilation[i]);
        }
        return absl::OkStatus();
      });
}

miopenStatus_t miopenGetConvolutionSpatialDim(
    miopenConvolutionDescriptor_t conv, int* axes) {
  return KILN_CALL(conv, axes).Do([&] {
    *axes = static_cast<int>(conv->geometry.axes);
  });
}

miopenStatus_t miopenSetConvolutionGroupCount(
    miopenConvolutionDescriptor_t conv, int groups) {
  return KILN_CALL(conv).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBetween("groups", groups, 1, api::kAny));
    conv->geometry.groups = groups;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetConvolutionGroupCount(
    miopenConvolutionDescriptor_t conv, int* groups) {
  return KILN_CALL(conv, groups).Do([&] {
    *groups = static_cast<int>(conv->geometry.groups);
  });
}

miopenStatus_t miopenSetTransposeConvOutputPadding(
    miopenConvolutionDescriptor_t conv, int pad_h, int pad_w) {
  const int pads[] = {pad_h, pad_w};
  return KILN_CALL(conv).Do(
      [&] { return api::SetOutputPadding(conv->geometry, 2, pads); });
}

miopenStatus_t miopenSetTransposeConvNdOutputPadding(
    miopenConvolutionDescriptor_t conv, int axes, const int* pads) {
  return KILN_CALL(conv, pads).Do([&] {
    return api::SetOutputPadding(conv->geometry, axes, pads);
  });
}

miopenStatus_t kilnSetConvolutionEndPadding(miopenConvolutionDescriptor_t conv,
                                            int axes, const int* pads) {
  return KILN_CALL(conv, pads).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckPads(conv->geometry, axes, pads));
    std::copy_n(pads, axes, conv->pad_end.emplace().begin());
    return absl::OkStatus();
  });
}

miopenStatus_t miopenSetConvolutionAttribute(
    miopenConvolutionDescriptor_t conv, miopenConvolutionAttrib_t attribute,
    int value) {
  return KILN_CALL(conv).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckAttribute(attribute));
    const int least =
        attribute == MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL ? -1 : 0;
    KILN_RETURN_IF_ERROR(api::CheckBetween("value", value, least, 1));
    conv->attributes[attribute] = value;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetConvolutionAttribute(
    miopenConvolutionDescriptor_t conv, miopenConvolutionAttrib_t attribute,
    int* value) {
  return KILN_CALL(conv, value).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckAttribute(attribute));
    *value = conv->attributes[attribute];
    return absl::OkStatus();
  });
}

miopenStatus_t miopenSetConvolutionFindMode(miopenConvolutionDescriptor_t conv,
                                            miopenConvolutionFindMode_t mode) {
  return KILN_CALL(conv).Do([&] { return api::SetFindMode(*conv, mode); });
}

// It is in no header: MIGraphX declares it for itself.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" miopenStatus_t miopenHiddenSetConvolutionFindMode(
    miopenConvolutionDescriptor_t conv, int mode) {
  return KILN_CALL(conv).Do([&] { return api::SetFindMode(*conv, mode); });
}

miopenStatus_t miopenGetConvolutionFindMode(miopenConvolutionDescriptor_t conv,
                                            miopenConvolutionFindMode_t* mode) {
  return KILN_CALL(conv, mode).Do([&] { *mode = conv->find_mode; });
}

miopenStatus_t miopenGetConvolutionForwardOutputDim(
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t x_desc,
    miopenTensorDescriptor_t w_desc, int* n, int* c, int* h, int* w) {
  return KILN_CALL(conv, x_desc, w_desc, n, c, h, w).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckTwoAxes(conv->geometry));
    std::array<int, 4> lengths = {};
    KILN_RETURN_IF_ERROR(
        api::GetOutput(*conv, *x_desc, *w_desc, lengths.data()));
    std::tie(*n, *c, *h, *w) = std::tuple_cat(lengths);
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetConvolutionNdForwardOutputDim(
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t x_desc,
    miopenTensorDescriptor_t w_desc, int* rank, int* lengths) {
  return KILN_CALL(conv, x_desc, w_desc, rank, lengths).Do([&] {
    KILN_RETURN_IF_ERROR(api::GetOutput(*conv, *x_desc, *w_desc, lengths));
    *rank = static_cast<int>(x_desc->rank);
    return absl::OkStatus();
  });
}
