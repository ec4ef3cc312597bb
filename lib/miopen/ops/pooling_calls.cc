#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/data_type.h"
#include "kiln/operation.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "lib/miopen/ops/tensors.h"
#include "miopen/miopen.h"

// NOLINTNEXTLINE(readability-identifier-naming): the tag is MIOpen's.
struct miopenPoolingDescriptor {
  miopenPoolingMode_t mode = miopenPoolingMax;
  int axes = 0;  // Until it is set. Each list uses this many values.
  std::array<int, 3> windows = {};
  std::array<int, 3> pads = {};
  std::array<int, 3> strides = {};
  miopenIndexType_t index_type = miopenIndexUint8;
  miopenPoolingWorkspaceIndexMode_t index_mode =
      miopenPoolingWorkspaceIndexMask;
};

namespace {

namespace api = kiln::c_api;
using kiln::DataType;
using kiln::Operation;

absl::Status Set(miopenPoolingDescriptor& pool, miopenPoolingMode_t mode,
                 int axes, const int* windows, const int* pads,
                 const int* strides) {
  constexpr int kMost = std::numeric_limits<int>::max();
  KILN_RETURN_IF_ERROR(
      api::CheckBetween("mode", mode, 0, miopenPoolingAverageInclusive));
  KILN_RETURN_IF_ERROR(api::CheckBetween("axes", axes, 1, 3));
  miopenPoolingDescriptor result = {.mode = mode, .axes = axes};
  if (axes == 3) result.index_mode = miopenPoolingWorkspaceIndexImage;
  for (int i = 0; i < axes; ++i) {
    KILN_RETURN_IF_ERROR(api::CheckBetween("a window", windows[i], 1, kMost));
    KILN_RETURN_IF_ERROR(api::CheckBetween("a pad", pads[i], 0, kMost));
    KILN_RETURN_IF_ERROR(api::CheckBetween("a stride", strides[i], 1, kMost));
    result.windows[i] = windows[i];
    result.pads[i] = pads[i];
    result.strides[i] = strides[i];
  }
  pool = result;
  return absl::OkStatus();
}

absl::Status CheckRank(const miopenPoolingDescriptor& pool,
                       const miopenTensorDescriptor& tensor) {
  if (pool.axes == 0) return api::BadParameter("the pooling is not set");
  if (tensor.rank == pool.axes + 2) return absl::OkStatus();
  return api::BadParameter("a tensor is ", tensor.LengthsText(),
                           ", but this pooling needs ", pool.axes + 2,
                           " dimensions");
}

// Writes the first `wanted` of y's lengths.
absl::Status GetOutputLengths(const miopenPoolingDescriptor& pool,
                              const miopenTensorDescriptor& x, int wanted,
                              int* lengths) {
  KILN_RETURN_IF_ERROR(CheckRank(pool, x));
  KILN_RETURN_IF_ERROR(api::CheckBetween("wanted", wanted, 0, x.rank));
  api::PerDimension y = x.lengths;
  for (int i = 0; i < pool.axes; ++i) {
    const int64_t room = y[2 + i] + int64_t{2} * pool.pads[i] - pool.windows[i];
    y[2 + i] = std::max<int64_t>(room, 0) / pool.strides[i] + 1;
  }
  return api::CopyAsInts(y, wanted, lengths);
}

// The far padding is whatever makes y's last window end with it.
absl::StatusOr<kiln::Pooling> PoolingOf(const miopenPoolingDescriptor& pool,
                                        const miopenTensorDescriptor& x,
                                        const miopenTensorDescriptor& y) {
  static_assert(int{miopenPoolingAverageInclusive} ==
                int{kiln::Pooling::kAverageWithPadding});
  KILN_RETURN_IF_ERROR(CheckRank(pool, x));
  KILN_RETURN_IF_ERROR(CheckRank(pool, y));
  const auto list = [&](const std::array<int, 3>& values) {
    return kiln::Dims(values.begin(), values.begin() + pool.axes);
  };
  kiln::Pooling pooling = {
      .kind = static_cast<kiln::Pooling::Kind>(pool.mode),
      .window = list(pool.windows),
      .stride = list(pool.strides),
      .pad = list(pool.pads),
      .indexes_are_in_window =
          pool.index_mode == miopenPoolingWorkspaceIndexMask};
  for (int i = 0; i < pool.axes; ++i) {
    // Any longer y is refused all the same, and this cannot overflow.
    const int64_t outputs = std::min(y.lengths[2 + i], int64_t{1} << 31);
    pooling.pad_end.push_back((outputs - 1) * pool.strides[i] +
                              pool.windows[i] - pool.pads[i] -
                              x.lengths[2 + i]);
  }
  return pooling;
}

size_t WorkspaceBytes(const miopenPoolingDescriptor& pool,
                      const miopenTensorDescriptor& y) {
  if (pool.mode != miopenPoolingMax) return 0;
  return static_cast<size_t>(y.ElementCount()) << pool.index_type;
}

// Every index is below 2^31, so a 64-bit one is an int32 and then a zero.
kiln::OutputTensor IndexesIn(void* workspace,
                             const miopenPoolingDescriptor& pool,
                             const miopenTensorDescriptor& y) {
  constexpr DataType kTypes[] = {DataType::kUint8, DataType::kUint16,
                                 DataType::kInt32, DataType::kInt32};
  return {workspace, api::LengthsOf(y), kTypes[pool.index_type],
          api::PackedLike(y, pool.index_type == miopenIndexUint64 ? 2 : 1)};
}

}  // namespace

miopenStatus_t miopenCreatePoolingDescriptor(miopenPoolingDescriptor_t* pool) {
  return KILN_CALL(pool).Do([&] { *pool = new miopenPoolingDescriptor; });
}

miopenStatus_t miopenDestroyPoolingDescriptor(miopenPoolingDescriptor_t pool) {
  delete pool;
  return miopenStatusSuccess;
}

miopenStatus_t miopenSet2dPoolingDescriptor(miopenPoolingDescriptor_t pool,
                                            miopenPoolingMode_t mode,
                                            int window_h, int window_w,
                                            int pad_h, int pad_w, int stride_h,
                                            int stride_w) {
  const int windows[] = {window_h, window_w};
  const int pads[] = {pad_h, pad_w};
  const int strides[] = {stride_h, stride_w};
  return KILN_CALL(pool).Do(
      [&] { return Set(*pool, mode, 2, windows, pads, strides); });
}

miopenStatus_t miopenSetNdPoolingDescriptor(miopenPoolingDescriptor_t pool,
                                            miopenPoolingMode_t mode, int axes,
                                            const int* windows, const int* pads,
                                            const int* strides) {
  return KILN_CALL(pool, windows, pads, strides).Do([&] {
    return Set(*pool, mode, axes, windows, pads, strides);
  });
}

miopenStatus_t miopenGet2dPoolingDescriptor(miopenPoolingDescriptor_t pool,
                                            miopenPoolingMode_t* mode,
                                            int* window_h, int* window_w,
                                            int* pad_h, int* pad_w,
                                            int* stride_h, int* stride_w) {
  return KILN_CALL(pool, mode, window_h, window_w, pad_h, pad_w, stride_h,
                   stride_w)
      .Do([&] {
        KILN_RETURN_IF_ERROR(
            api::CheckBetween("its count of axes", pool->axes, 2, 2));
        *mode = pool->mode;
        *window_h = pool->windows[0];
        *window_w = pool->windows[1];
        *pad_h = pool->pads[0];
        *pad_w = pool->pads[1];
        *stride_h = pool->strides[0];
        *stride_w = pool->strides[1];
        return absl::OkStatus();
      });
}

miopenStatus_t miopenGetNdPoolingDescriptor(miopenPoolingDescriptor_t pool,
                                            int wanted,
                                            miopenPoolingMode_t* mode,
                                            int* axes, int* windows, int* pads,
                                            int* strides) {
  return KILN_CALL(pool).Do([&] {
    const int count = std::clamp(wanted, 0, pool->axes);
    if (mode != nullptr) *mode = pool->mode;
    if (axes != nullptr) *axes = pool->axes;
    if (windows != nullptr) std::copy_n(pool->windows.begin(), count, windows);
    if (pads != nullptr) std::copy_n(pool->pads.begin(), count, pads);
    if (strides != nullptr) std::copy_n(pool->strides.begin(), count, strides);
  });
}

miopenStatus_t miopenSetPoolingIndexType(miopenPoolingDescriptor_t pool,
                                         miopenIndexType_t type) {
  return KILN_CALL(pool).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBetween("type", type, 0, miopenIndexUint64));
    pool->index_type = type;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetPoolingIndexType(miopenPoolingDescriptor_t pool,
                                         miopenIndexType_t* type) {
  return KILN_CALL(pool, type).Do([&] { *type = pool->index_type; });
}

miopenStatus_t miopenSetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t pool, miopenPoolingWorkspaceIndexMode_t mode) {
  return KILN_CALL(pool).Do([&] {
    KILN_RETURN_IF_ERROR(
        api::CheckBetween("mode", mode, 0, miopenPoolingWorkspaceIndexImage));
    pool->index_mode = mode;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t pool, miopenPoolingWorkspaceIndexMode_t* mode) {
  return KILN_CALL(pool, mode).Do([&] { *mode = pool->index_mode; });
}

miopenStatus_t miopenGetPoolingForwardOutputDim(miopenPoolingDescriptor_t pool,
                                                miopenTensorDescriptor_t x_desc,
                                                int* n, int* c, int* h,
                                                int* w) {
  return KILN_CALL(pool, x_desc, n, c, h, w).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBetween("x's rank", x_desc->rank, 4, 4));
    std::array<int, 4> lengths = {};
    KILN_RETURN_IF_ERROR(GetOutputLengths(*pool, *x_desc, 4, lengths.data()));
    std::tie(*n, *c, *h, *w) = std::tuple_cat(lengths);
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetPoolingNdForwardOutputDim(
    miopenPoolingDescriptor_t pool, miopenTensorDescriptor_t x_desc, int wanted,
    int* lengths) {
  return KILN_CALL(pool, x_desc, lengths).Do([&] {
    return GetOutputLengths(*pool, *x_desc, wanted, lengths);
  });
}

miopenStatus_t miopenPoolingGetWorkSpaceSize(miopenTensorDescriptor_t y_desc,
                                             size_t* bytes) {
  return KILN_CALL(y_desc, bytes).Do([&] {
    *bytes = WorkspaceBytes({}, *y_desc);
  });
}

miopenStatus_t miopenPoolingGetWorkSpaceSizeV2(miopenPoolingDescriptor_t pool,
                                               miopenTensorDescriptor_t y_desc,
                                               size_t* bytes) {
  return KILN_CALL(pool, y_desc, bytes).Do([&] {
    *bytes = WorkspaceBytes(*pool, *y_desc);
  });
}

miopenStatus_t miopenPoolingForward(
    miopenHandle_t handle, miopenPoolingDescriptor_t pool, const void* alpha,
    miopenTensorDescriptor_t x_desc, const void* x, const void* beta,
    miopenTensorDescriptor_t y_desc, void* y, bool saves_indexes,
    void* workspace, size_t workspace_size) {
  return KILN_CALL(handle, pool, alpha, x_desc, x, beta, y_desc, y).Do([&] {
    const auto pooling = PoolingOf(*pool, *x_desc, *y_desc);
    if (!pooling.ok()) return pooling.status();
    const size_t bytes = saves_indexes ? WorkspaceBytes(*pool, *y_desc) : 0;
    if (workspace_size < bytes) {
      return api::BadParameter("the workspace has ", workspace_size,
                               " bytes, but the indexes need ", bytes);
    }
    api::Tensors t;
    const auto operation = Operation::Pool(
        *pooling, t.Input("x", x_desc, x),
        t.Output("y", y_desc, y, api::Scalar(alpha), api::Scalar(beta)),
        bytes > 0 ? IndexesIn(workspace, *pool, *y_desc)
                  : kiln::OutputTensor());
    KILN_RETURN_IF_ERROR(t.Check(operation));
    if (bytes > 0 && pool->index_type == miopenIndexUint64) {
      KILN_RETURN_IF_ERROR(
          t.Run(*handle,
                Operation::Fill(0, {workspace, {2 * y_desc->ElementCount()}})));
    }
    return t.Run(*handle, operation);
  });
}

miopenStatus_t miopenPoolingBackward(
    miopenHandle_t handle, miopenPoolingDescriptor_t pool, const void* alpha,
    miopenTensorDescriptor_t y_desc, const void* /*y*/,
    miopenTensorDescriptor_t dy_desc, const void* dy,
    miopenTensorDescriptor_t /*x_desc*/, const void* /*x*/, const void* beta,
    miopenTensorDescriptor_t dx_desc, void* dx, void* workspace) {
  return KILN_CALL(handle, pool, alpha, y_desc, dy_desc, dy, beta, dx_desc, dx)
      .Do([&] {
        const auto pooling = PoolingOf(*pool, *dx_desc, *dy_desc);
        if (!pooling.ok()) return pooling.status();
        api::Tensors t;
        return t.Run(*handle,
                     Operation::PoolBackward(
                         *pooling, t.Input("dy", dy_desc, dy),
                         t.Output("dx", dx_desc, dx, api::Scalar(alpha),
                                  api::Scalar(beta)),
                         pool->mode == miopenPoolingMax
                             ? IndexesIn(workspace, *pool, *y_desc)
                             : kiln::OutputTensor()));
      });
}
