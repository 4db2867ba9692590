#include <array>
#include <functional>

#include "os/try.hpp"
#include "runtimes/backends.hpp"
#include "runtimes/cuda/launch_shapes.hpp"
#include "runtimes/cuda/probe.hpp"
#include "runtimes/embedded.hpp"

namespace sextant::cuda {
namespace {

using bench::Buffer;
using bench::Kernel;
using bench::Launch;

/// In the order of bench::Kernel, then the one for round trips.
constexpr std::array function_names{"fma32",       "fma64",      "read_words",
                                    "write_words", "copy_words", "count_launch"};

constexpr unsigned non_blocking_stream = 1;

/// Device memory, or pinned host memory.
struct Allocation final : Buffer {
  explicit Allocation(const Api& owner) : api(owner) {}
  ~Allocation() override {
    if (device != 0) api.free(device);
    if (host != nullptr) api.free_host(host);
  }
  [[nodiscard]] void* host_pointer() const override { return host; }

  const Api& api;
  Pointer device = 0;
  void* host = nullptr;
};

Pointer pointer_of(const Buffer* buffer) {
  return buffer != nullptr ? static_cast<const Allocation*>(buffer)->device : 0;
}

class CudaSession final : public bench::Session {
 public:
  CudaSession(const Api& api, unsigned multiprocessors)
      : api_(api), fma_blocks_(multiprocessors * fma_blocks_per_sm) {}

  /// The module, stream and events go with the context.
  ~CudaSession() override {
    if (context_ != nullptr) api_.release_context(device_);
  }

  Status open(const View& view) {
    SEXTANT_TRY(api_.check(api_.init(0), "cuInit"));
    SEXTANT_TRY(
        api_.check(api_.device(&device_, static_cast<int>(view.device_number.value_or(0))), "cuDeviceGet"));
    if (uuid_of(api_, device_) != view.uuid)
      return Error{"another GPU has this ordinal now: the masks or the machine changed"};
    SEXTANT_TRY(api_.check(api_.retain_context(&context_, device_), "cuDevicePrimaryCtxRetain"));
    SEXTANT_TRY(api_.check(api_.set_context(context_), "cuCtxSetCurrent"));
    SEXTANT_TRY(load_kernels());
    SEXTANT_TRY(api_.check(api_.create_stream(&stream_, non_blocking_stream), "cuStreamCreate"));
    SEXTANT_TRY(api_.check(api_.create_event(&start_, 0), "cuEventCreate"));
    return api_.check(api_.create_event(&end_, 0), "cuEventCreate");
  }

  Result<bench::Capacity> capacity() override {
    std::size_t free = 0;
    std::size_t total = 0;
    SEXTANT_TRY(api_.check(api_.memory_info(&free, &total), "cuMemGetInfo"));
    return bench::Capacity{.free_bytes = free};
  }

  Result<std::uint64_t> fma_elements(Kernel /*kernel*/) override {
    return std::uint64_t{fma_blocks_} * block_threads * fma_chains;
  }

  Result<std::unique_ptr<Buffer>> allocate(std::uint64_t bytes) override {
    auto allocation = std::make_unique<Allocation>(api_);
    SEXTANT_TRY(api_.check(api_.allocate(&allocation->device, bytes), "cuMemAlloc"));
    return std::unique_ptr<Buffer>(std::move(allocation));
  }

  Result<std::unique_ptr<Buffer>> allocate_pinned(std::uint64_t bytes) override {
    auto allocation = std::make_unique<Allocation>(api_);
    SEXTANT_TRY(api_.check(api_.allocate_host(&allocation->host, bytes), "cuMemAllocHost"));
    return std::unique_ptr<Buffer>(std::move(allocation));
  }

  Status upload(const Buffer& buffer, std::span<const std::byte> bytes) override {
    SEXTANT_TRY(to_device(pointer_of(&buffer), bytes.data(), bytes.size()));
    return finish();
  }

  Status download(const Buffer& buffer, std::uint64_t offset, std::span<std::byte> bytes) override {
    SEXTANT_TRY(to_host(bytes.data(), pointer_of(&buffer) + offset, bytes.size()));
    return finish();
  }

  Result<double> run(const Launch& launch, std::uint64_t repetitions) override {
    return timed(repetitions, [&] { return enqueue(launch); });
  }

  Result<double> transfer(bench::Direction direction, const Buffer& pinned, const Buffer& device,
                          std::uint64_t bytes, std::uint64_t repetitions) override {
    return timed(repetitions, [&] {
      return direction == bench::Direction::to_device
                 ? to_device(pointer_of(&device), pinned.host_pointer(), bytes)
                 : to_host(pinned.host_pointer(), pointer_of(&device), bytes);
    });
  }

  Status round_trip(const Buffer& counter) override {
    SEXTANT_TRY(enqueue(functions_.back(), 1, 1, pointer_of(&counter)));
    return finish();
  }

  Properties conditions(Kernel /*kernel*/) override { return {{"compiler", compiler_}}; }

 private:
  /// nvcc's image leaves out GPUs and drivers older than its toolkit. clang's PTX suits all since Maxwell.
  Status load_kernels() {
    Handle module = nullptr;
    Status status = Error{"this build has no CUDA kernels: build with clang or nvcc", ErrorCode::unsupported};
    for (const auto& [compiler, image] :
         {std::pair{"nvcc", embedded::cuda_fatbin}, std::pair{"clang", embedded::cuda_ptx}}) {
      if (status || image.empty()) continue;
      status = api_.check(api_.load_module(&module, image.data()), "cuModuleLoadData");
      compiler_ = compiler;
    }
    for (std::size_t i = 0; status && i < functions_.size(); ++i) {
      status = api_.check(api_.module_function(&functions_.at(i), module, function_names.at(i)),
                          "cuModuleGetFunction");
    }
    return status;
  }

  template <class... Arguments>
  Status enqueue(Handle function, std::uint64_t blocks, unsigned threads, Arguments... arguments) {
    std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
    return api_.check(api_.launch(function, static_cast<unsigned>(blocks), 1, 1, threads, 1, 1, 0, stream_,
                                  pointers.data(), nullptr),
                      "cuLaunchKernel");
  }

  Status enqueue(const Launch& launch) {
    Handle function = functions_.at(static_cast<std::size_t>(launch.kernel));
    const Pointer source = pointer_of(launch.source);
    const Pointer target = pointer_of(launch.target);
    const std::uint64_t rows = launch.bytes / 16 / block_threads;
    switch (launch.kernel) {
      case Kernel::fma32:
        return enqueue(function, fma_blocks_, block_threads, source, target, launch.steps,
                       static_cast<float>(launch.factor), static_cast<float>(launch.addend));
      case Kernel::fma64:
        return enqueue(function, fma_blocks_, block_threads, source, target, launch.steps, launch.factor,
                       launch.addend);
      case Kernel::read:
        return enqueue(function, rows / read_accesses, block_threads, source, target);
      case Kernel::write:
        return enqueue(function, rows / write_accesses, block_threads, target, launch.seed);
      case Kernel::copy:
        break;
    }
    return enqueue(function, rows / copy_accesses, block_threads, source, target);
  }

  Status to_device(Pointer target, const void* source, std::size_t bytes) {
    return api_.check(api_.copy_to_device(target, source, bytes, stream_), "cuMemcpyHtoDAsync");
  }

  Status to_host(void* target, Pointer source, std::size_t bytes) {
    return api_.check(api_.copy_to_host(target, source, bytes, stream_), "cuMemcpyDtoHAsync");
  }

  Status finish() { return api_.check(api_.synchronize(stream_), "cuStreamSynchronize"); }

  Result<double> timed(std::uint64_t repetitions, const std::function<Status()>& enqueue_once) {
    SEXTANT_TRY(api_.check(api_.record_event(start_, stream_), "cuEventRecord"));
    for (std::uint64_t i = 0; i < repetitions; ++i) SEXTANT_TRY(enqueue_once());
    SEXTANT_TRY(api_.check(api_.record_event(end_, stream_), "cuEventRecord"));
    SEXTANT_TRY(finish());
    float milliseconds = 0;
    SEXTANT_TRY(api_.check(api_.elapsed_time(&milliseconds, start_, end_), "cuEventElapsedTime"));
    return static_cast<double>(milliseconds) / 1000;
  }

  Api api_;
  unsigned fma_blocks_;
  Ordinal device_ = 0;
  Handle context_ = nullptr;
  Handle stream_ = nullptr;
  Handle start_ = nullptr;
  Handle end_ = nullptr;
  std::array<Handle, function_names.size()> functions_{};
  std::string compiler_;
};

}  // namespace

Opened open(const MeasureRequest& request) {
  const auto api = Api::load(true);
  if (!api) return Error{api.error().message};
  auto session = std::make_unique<CudaSession>(*api, request.view.compute_units.value_or(1));
  SEXTANT_TRY(session->open(request.view));
  return std::unique_ptr<bench::Session>(std::move(session));
}

}  // namespace sextant::cuda
