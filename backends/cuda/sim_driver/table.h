// The simulator behind CUDA's driver API.
//
// It takes every freedom that the API's manual allows, so that a program which
// relies on more is caught: no command runs until something waits for it, and
// freeing waits for nothing. Unlike a GPU it goes on after a kernel's fault,
// which cuGetErrorString then describes.

#ifndef HEDDLE_BACKENDS_CUDA_SIM_DRIVER_TABLE_H_
#define HEDDLE_BACKENDS_CUDA_SIM_DRIVER_TABLE_H_

#include "heddle/backends/cuda/api.h"

namespace heddle::cuda::sim_driver {

inline constexpr char kTarget[] = "cuda-sim";

// Its GPUs are one of each architecture from sm_80 on, in rising order.
const Api& SimulatedApi();

}  // namespace heddle::cuda::sim_driver

#endif  // HEDDLE_BACKENDS_CUDA_SIM_DRIVER_TABLE_H_
