// Allocations, copies, and the descriptors of bulk copies.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "absl/status/statusor.h"
#include "heddle/backends/cuda/sim/tensor_map.h"
#include "heddle/backends/cuda/sim_driver/errors.h"
#include "heddle/backends/cuda/sim_driver/simulation.h"

namespace heddle::cuda::sim_driver {
namespace {

// 0 for a type that a copy converts or unpacks.
int BytesOf(CUtensorMapDataType type) {
  switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_UINT8:
      return 1;
    case CU_TENSOR_MAP_DATA_TYPE_UINT16:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16:
      return 2;
    case CU_TENSOR_MAP_DATA_TYPE_UINT32:
    case CU_TENSOR_MAP_DATA_TYPE_INT32:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT32:
      return 4;
    case CU_TENSOR_MAP_DATA_TYPE_UINT64:
    case CU_TENSOR_MAP_DATA_TYPE_INT64:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64:
      return 8;
    default:
      return 0;
  }
}

CUresult NotWithin() {
  return Invalid("the bytes are not within one allocation");
}

}  // namespace

bool Simulation::Holds(CUdeviceptr address, size_t bytes) const {
  const std::optional<sim::Machine::Allocation> found = machine_.Find(address);
  return found && bytes <= found->address + found->size - address;
}

CUresult Simulation::MemAlloc(CUdeviceptr* address, size_t bytes) {
  if (bytes == 0) {
    return Invalid("an allocation cannot be empty");
  }
  const absl::StatusOr<uint64_t> made = machine_.Allocate(bytes);
  if (!made.ok()) {
    return Fail(CUDA_ERROR_OUT_OF_MEMORY, made.status().message());
  }
  owners_[*address = *made] = Current()->ordinal;
  return CUDA_SUCCESS;
}

CUresult Simulation::MemFree(CUdeviceptr address) {
  return owners_.erase(address) > 0 && machine_.Free(address).ok()
             ? CUDA_SUCCESS
             : Invalid("no allocation starts there");
}

CUresult Simulation::MemcpyHtoDAsync(CUdeviceptr to, const void* from,
                                     size_t bytes, CUstream stream) {
  if (from == nullptr || !Holds(to, bytes)) {
    return NotWithin();
  }
  return Enqueue(stream, [=, this] { return machine_.Write(to, from, bytes); });
}

CUresult Simulation::MemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes,
                                     CUstream stream) {
  if (to == nullptr || !Holds(from, bytes)) {
    return NotWithin();
  }
  return Enqueue(stream, [=, this] { return machine_.Read(to, from, bytes); });
}

// An address that is not the driver's is no error: all its values are zero.
CUresult Simulation::PointerGetAttributes(unsigned count,
                                          CUpointer_attribute* keys,
                                          void** values, CUdeviceptr address) {
  const auto [base, size] =
      machine_.Find(address).value_or(sim::Machine::Allocation());
  const auto owner = owners_.find(base);
  const bool is_ours = owner != owners_.end();
  for (unsigned i = 0; i < count; ++i) {
    const auto set = [&](auto value) {
      std::memcpy(values[i], &value, sizeof value);
    };
    switch (keys[i]) {
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        set(is_ours ? unsigned{CU_MEMORYTYPE_DEVICE} : 0U);
        break;
      case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        set(0U);
        break;
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        set(is_ours ? owner->second : 0);
        break;
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        set(base);
        break;
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        set(size);
        break;
      default:
        return Invalid("the simulator does not know the attribute");
    }
  }
  return CUDA_SUCCESS;
}

CUresult Simulation::TensorMapEncodeTiled(
    CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
    const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
    const cuuint32_t* steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
    CUtensorMapFloatOOBfill fill) {
  if (Current()->capability < 90) {
    return Fail(CUDA_ERROR_NOT_SUPPORTED, "tensor maps need sm_90 or later");
  }
  if (map == nullptr || std::bit_cast<uintptr_t>(map) % 64 != 0) {
    return Invalid("the map must be aligned to 64 bytes");
  }
  if (rank == 0 || rank > 5 || promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B) {
    return Invalid("the rank or the promotion is out of range");
  }
  if (BytesOf(type) == 0 || interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
      swizzle > CU_TENSOR_MAP_SWIZZLE_128B ||
      fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) {
    return Fail(CUDA_ERROR_NOT_SUPPORTED,
                "the simulator lacks that type, interleave, swizzle or fill");
  }
  const absl::StatusOr<sim::TensorMap> encoded = sim::EncodeTensorMap(
      {.address = std::bit_cast<uint64_t>(address),
       .element_bytes = BytesOf(type),
       .extents = {extents, extents + rank},
       .strides = {strides, strides + rank - 1},
       .box = {box, box + rank},
       .element_strides = {steps, steps + rank},
       .swizzle_bytes =
           swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ? 0 : 16 << swizzle});
  if (!encoded.ok()) {
    return Invalid(encoded.status().message());
  }
  *map = std::bit_cast<CUtensorMap>(*encoded);
  return CUDA_SUCCESS;
}

}  // namespace heddle::cuda::sim_driver
