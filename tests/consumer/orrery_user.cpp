#include <cstdio>
#include <orrery/backend/sycl_device.hpp>

int main() {
  const auto gpu = orrery::backend::discover_gpu_device();
  std::puts(gpu ? orrery::backend::to_string(*gpu).c_str() : "no GPU");
}
