#pragma once

#include <cstddef>
#include <cstdint>

// Between the worker and libsextant-sycl.so, which another compiler builds with another C++ library. So only
// plain data crosses. A call returns null, or a message that stays until the next call.
namespace sextant::sycl {

/// One property of a device, under SYCL's name for it. It is a number if `text` is null.
using Answer = void (*)(void* listener, std::uint32_t device, const char* name, const char* text,
                        std::uint64_t number);

struct Shape {
  std::uint32_t device;
  std::uint32_t real_bytes;
  std::uint32_t group_size;
  std::uint32_t tile_bodies;
  std::uint32_t sub_group_size;  ///< Zero leaves it to the compiler.
};

inline constexpr std::uint32_t targets_per_work_item = 2;

/// The plugin holds one problem at a time.
struct Plugin {
  const char* (*describe)(Answer answer, void* listener);
  /// `count` packed bodies are a multiple of a group's targets.
  const char* (*load)(const Shape* shape, const void* bodies, std::size_t count, double softening_squared,
                      std::uint32_t* compiled_sub_group_size);
  const char* (*run)(std::uint64_t repetitions, double* seconds);
  /// All x, then all y, then all z.
  const void* (*sums)();
};

}  // namespace sextant::sycl

extern "C" __attribute__((visibility("default"))) const sextant::sycl::Plugin* sextant_sycl_plugin();
