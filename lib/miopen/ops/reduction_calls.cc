#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "kiln/data_type.h"
#include "kiln/operation.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "lib/miopen/ops/tensors.h"
#include "miopen/miopen.h"

// NOLINTNEXTLINE(readability-identifier-naming): the tag is MIOpen's.
struct miopenReduceTensorDescriptor {
  // 0 if there are no indexes.
  size_t IndexBytes(const miopenTensorDescriptor& c) const {
    const bool has_indexes =
        indexes == MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES &&
        operation >= MIOPEN_REDUCE_TENSOR_MIN &&
        operation <= MIOPEN_REDUCE_TENSOR_AMAX;
    return has_indexes ? c.ElementCount() * sizeof(int32_t) : 0;
  }

  miopenReduceTensorOp_t operation = MIOPEN_REDUCE_TENSOR_ADD;
  miopenDataType_t sum_type = miopenFloat;
  miopenNanPropagation_t nan = MIOPEN_NOT_PROPAGATE_NAN;
  miopenReduceTensorIndices_t indexes = MIOPEN_REDUCE_TENSOR_NO_INDICES;
  miopenIndicesType_t index_type = MIOPEN_32BIT_INDICES;
};

namespace {

namespace api = kiln::c_api;

absl::Status CheckReducesTo(const miopenTensorDescriptor& a,
                            const miopenTensorDescriptor& c) {
  bool fits = a.rank == c.rank && a.rank > 0;
  for (int64_t i = 0; i < a.rank; ++i) {
    fits = fits && (c.lengths[i] == 1 || c.lengths[i] == a.lengths[i]);
  }
  if (fits) return absl::OkStatus();
  return api::BadParameter("a is ", a.LengthsText(), " and c is ",
                           c.LengthsText(),
                           "; each of c's lengths must be a's or 1");
}

}  // namespace

miopenStatus_t miopenCreateReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t* reduction) {
  return KILN_CALL(reduction).Do(
      [&] { *reduction = new miopenReduceTensorDescriptor; });
}

miopenStatus_t miopenDestroyReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t reduction) {
  delete reduction;
  return miopenStatusSuccess;
}

miopenStatus_t miopenSetReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t reduction, miopenReduceTensorOp_t operation,
    miopenDataType_t sum_type, miopenNanPropagation_t nan,
    miopenReduceTensorIndices_t indexes, miopenIndicesType_t index_type) {
  return KILN_CALL(reduction).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBetween("operation", operation, 0,
                                           MIOPEN_REDUCE_TENSOR_NORM2));
    KILN_RETURN_IF_ERROR(
        api::CheckBetween("nan", nan, 0, MIOPEN_PROPAGATE_NAN));
    KILN_RETURN_IF_ERROR(api::CheckBetween(
        "indexes", indexes, 0, MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES));
    if (indexes != MIOPEN_REDUCE_TENSOR_NO_INDICES &&
        index_type != MIOPEN_32BIT_INDICES) {
      return absl::UnimplementedError(
          "a reduction's indexes must have 32 bits");
    }
    *reduction = {operation, sum_type, nan, indexes, index_type};
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t reduction, miopenReduceTensorOp_t* operation,
    miopenDataType_t* sum_type, miopenNanPropagation_t* nan,
    miopenReduceTensorIndices_t* indexes, miopenIndicesType_t* index_type) {
  return KILN_CALL(reduction, operation, sum_type, nan, indexes, index_type)
      .Do([&] {
        *operation = reduction->operation;
        *sum_type = reduction->sum_type;
        *nan = reduction->nan;
        *indexes = reduction->indexes;
        *index_type = reduction->index_type;
      });
}

miopenStatus_t miopenGetReductionIndicesSize(
    miopenHandle_t handle, miopenReduceTensorDescriptor_t reduction,
    miopenTensorDescriptor_t a_desc, miopenTensorDescriptor_t c_desc,
    size_t* bytes) {
  return KILN_CALL(handle, reduction, a_desc, c_desc, bytes).Do([&] {
    KILN_RETURN_IF_ERROR(CheckReducesTo(*a_desc, *c_desc));
    *bytes = reduction->IndexBytes(*c_desc);
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetReductionWorkspaceSize(
    miopenHandle_t handle, miopenReduceTensorDescriptor_t reduction,
    miopenTensorDescriptor_t a_desc, miopenTensorDescriptor_t c_desc,
    size_t* bytes) {
  return KILN_CALL(handle, reduction, a_desc, c_desc, bytes).Do([&] {
    *bytes = 0;
    return CheckReducesTo(*a_desc, *c_desc);
  });
}

miopenStatus_t miopenReduceTensor(miopenHandle_t handle,
                                  miopenReduceTensorDescriptor_t reduction,
                                  void* indexes, size_t indexes_size,
                                  void* /*workspace*/,
                                  size_t /*workspace_size*/, const void* alpha,
                                  miopenTensorDescriptor_t a_desc,
                                  const void* a, const void* beta,
                                  miopenTensorDescriptor_t c_desc, void* c) {
  static_assert(int{MIOPEN_REDUCE_TENSOR_NORM2} ==
                int{kiln::Reduction::kNorm2});
  return KILN_CALL(handle, reduction, alpha, a_desc, a, beta, c_desc, c)
      .Do([&] {
        KILN_RETURN_IF_ERROR(CheckReducesTo(*a_desc, *c_desc));
        const size_t index_bytes = reduction->IndexBytes(*c_desc);
        if (indexes_size < index_bytes) {
          return api::BadParameter("indexes_size is ", indexes_size,
                                   ", but the indexes need ", index_bytes);
        }
        kiln::OutputTensor found;
        if (index_bytes > 0) {
          found = {indexes, api::LengthsOf(*c_desc), kiln::DataType::kInt32,
                   api::PackedLike(*c_desc)};
        }
        api::Tensors t;
        return t.Run(
            *handle,
            kiln::Operation::Reduce(
                {static_cast<kiln::Reduction::Kind>(reduction->operation),
                 reduction->nan == MIOPEN_NOT_PROPAGATE_NAN},
                t.Input("a", a_desc, a),
                t.Output("c", c_desc, c, api::Scalar(alpha), api::Scalar(beta)),
                found));
      });
}
