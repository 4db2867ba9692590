#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "os/descriptor.hpp"
#include "sextant/result.hpp"

namespace sextant::os {

/// Memory that a caller shares with the workers that it starts, as their stdin. It starts as zeros.
class SharedMemory {
 public:
  [[nodiscard]] static Result<SharedMemory> create(std::size_t bytes);
  [[nodiscard]] static Result<SharedMemory> from_stdin();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }

  template <class T>
  [[nodiscard]] std::span<T> span(std::size_t offset, std::size_t count) const {
    return {reinterpret_cast<T*>(static_cast<std::byte*>(start_.get()) + offset), count};
  }

 private:
  [[nodiscard]] static Result<SharedMemory> map(Descriptor file, std::size_t bytes);

  Descriptor file_;
  std::size_t size_ = 0;
  std::shared_ptr<void> start_;
};

}  // namespace sextant::os
