#include <array>
#include <functional>
#include <map>

#include "os/text.hpp"
#include "os/try.hpp"
#include "runtimes/answers.hpp"
#include "runtimes/backends.hpp"
#include "runtimes/embedded.hpp"
#include "runtimes/opencl/launch_shapes.hpp"
#include "runtimes/opencl/queries.hpp"
#include "runtimes/opencl/translate.hpp"

namespace sextant::opencl {
namespace {

using bench::Buffer;
using bench::Kernel;
using bench::Launch;

/// In the order of bench::Kernel.
constexpr std::array kernel_names{"multiply_add", "multiply_add", "read_words", "write_words", "copy_words"};

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

template <class Handle>
Owned<Handle> own(Handle handle, cl_int (*release)(Handle)) {
  return handle != nullptr ? Owned<Handle>(handle, release) : nullptr;
}

struct Allocation final : Buffer {
  [[nodiscard]] void* host_pointer() const override { return mapping.get(); }

  Owned<cl_mem> memory;
  std::shared_ptr<void> mapping;  ///< Of a pinned buffer, which stays mapped.
};

cl_mem memory_of(const Buffer* buffer) {
  return buffer != nullptr ? static_cast<const Allocation*>(buffer)->memory.get() : nullptr;
}

class OpenclSession final : public bench::Session {
 public:
  OpenclSession(const Platform& platform, cl_device_id device, View view)
      : cl_(platform), device_(device), view_(std::move(view)), shapes_(view_) {}

  Status open() {
    const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                          reinterpret_cast<cl_context_properties>(cl_.id), 0};
    cl_int code = CL_SUCCESS;
    context_ = own(cl_.clCreateContext(properties.data(), 1, &device_, nullptr, nullptr, &code),
                   cl_.clReleaseContext);
    SEXTANT_TRY(check(code, "clCreateContext"));
    for (const auto& [queue, flags] :
         {std::pair{&queue_, CL_QUEUE_PROFILING_ENABLE}, std::pair{&plain_queue_, 0}}) {
      *queue = own(cl_.clCreateCommandQueue(context_.get(), device_, static_cast<cl_bitfield>(flags), &code),
                   cl_.clReleaseCommandQueue);
      SEXTANT_TRY(check(code, "clCreateCommandQueue"));
    }
    return {};
  }

  /// OpenCL does not say what is free.
  Result<bench::Capacity> capacity() override {
    return bench::Capacity{view_.global_memory_bytes.value_or(0),
                           view_.max_allocation_bytes.value_or(UINT64_MAX)};
  }

  Result<std::uint64_t> fma_elements(Kernel kernel) override {
    if (kernel == Kernel::fma64 && view_.supports_double_precision != true) {
      return Error{"the device has no double precision", ErrorCode::unsupported};
    }
    return shapes_.fma_elements(kernel);
  }

  Result<std::unique_ptr<Buffer>> allocate(std::uint64_t bytes) override {
    return create_buffer(bytes, false);
  }
  Result<std::unique_ptr<Buffer>> allocate_pinned(std::uint64_t bytes) override {
    return create_buffer(bytes, true);
  }

  Status upload(const Buffer& buffer, std::span<const std::byte> bytes) override {
    SEXTANT_TRY(to_device(buffer, bytes.data(), bytes.size(), nullptr));
    return finish(queue_);
  }

  Status download(const Buffer& buffer, std::uint64_t offset, std::span<std::byte> bytes) override {
    SEXTANT_TRY(to_host(buffer, offset, bytes.data(), bytes.size(), nullptr));
    return finish(queue_);
  }

  Result<double> run(const Launch& launch, std::uint64_t repetitions) override {
    const auto kernel = find_kernel(launch.kernel, kernel_names.at(static_cast<std::size_t>(launch.kernel)));
    SEXTANT_TRY(kernel);
    SEXTANT_TRY(set_arguments_for(launch, *kernel));
    return timed(repetitions, [&](cl_event* event) {
      return enqueue(queue_, *kernel, shapes_.work_items(launch), shapes_.group(), event);
    });
  }

  Result<double> transfer(bench::Direction direction, const Buffer& pinned, const Buffer& device,
                          std::uint64_t bytes, std::uint64_t repetitions) override {
    return timed(repetitions, [&](cl_event* event) {
      return direction == bench::Direction::to_device
                 ? to_device(device, pinned.host_pointer(), bytes, event)
                 : to_host(device, 0, pinned.host_pointer(), bytes, event);
    });
  }

  /// On a queue without profiling, which would add to every launch.
  Status round_trip(const Buffer& counter) override {
    if (count_launch_ == nullptr) {
      const auto kernel = find_kernel(Kernel::copy, "count_launch");
      SEXTANT_TRY(kernel);
      count_launch_ = *kernel;
    }
    SEXTANT_TRY(set_arguments(count_launch_, memory_of(&counter)));
    SEXTANT_TRY(enqueue(plain_queue_, count_launch_, 1, 1, nullptr));
    return finish(plain_queue_);
  }

 private:
  Result<std::unique_ptr<Buffer>> create_buffer(std::uint64_t bytes, bool pinned) {
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (pinned ? CL_MEM_ALLOC_HOST_PTR : 0);
    auto allocation = std::make_unique<Allocation>();
    cl_int code = CL_SUCCESS;
    allocation->memory =
        own(cl_.clCreateBuffer(context_.get(), flags, bytes, nullptr, &code), cl_.clReleaseMemObject);
    SEXTANT_TRY(check(code, "clCreateBuffer"));
    if (pinned) {
      cl_mem memory = allocation->memory.get();
      void* pointer = cl_.clEnqueueMapBuffer(queue_.get(), memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                             bytes, 0, nullptr, nullptr, &code);
      SEXTANT_TRY(check(code, "clEnqueueMapBuffer"));
      allocation->mapping = {pointer, [this, memory](void* mapped) {
                               cl_.clEnqueueUnmapMemObject(queue_.get(), memory, mapped, 0, nullptr, nullptr);
                               cl_.clFinish(queue_.get());
                             }};
    }
    return std::unique_ptr<Buffer>(std::move(allocation));
  }

  Result<cl_program> find_program(const std::string& options) {
    if (const auto built = programs_.find(options); built != programs_.end()) return built->second.get();
    const char* source = embedded::opencl_source.data();
    const std::size_t length = embedded::opencl_source.size();
    cl_int code = CL_SUCCESS;
    const auto program =
        own(cl_.clCreateProgramWithSource(context_.get(), 1, &source, &length, &code), cl_.clReleaseProgram);
    SEXTANT_TRY(check(code, "clCreateProgramWithSource"));
    if (const Status built =
            check(cl_.clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr),
                  "clBuildProgram");
        !built) {
      std::vector<char> log(std::size_t{1} << 20U);
      cl_.clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                                nullptr);
      return Error{built.error().message + ": " + join(split(text_in(log).substr(0, 400), "\n"), " / ")};
    }
    return (programs_[options] = program).get();
  }

  /// Builds on first use, so that a kernel that does not compile costs only its own metrics.
  Result<cl_kernel> find_kernel(Kernel in_program_of, const char* name) {
    const std::string options = shapes_.options(in_program_of);
    Owned<cl_kernel>& kernel = kernels_[options + name];
    if (!kernel) {
      const auto program = find_program(options);
      SEXTANT_TRY(program);
      cl_int code = CL_SUCCESS;
      kernel = own(cl_.clCreateKernel(*program, name, &code), cl_.clReleaseKernel);
      SEXTANT_TRY(check(code, "clCreateKernel"));
    }
    return kernel.get();
  }

  template <class... Arguments>
  Status set_arguments(cl_kernel kernel, const Arguments&... arguments) {
    cl_int code = CL_SUCCESS;
    cl_uint index = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
    ((code = code == CL_SUCCESS ? cl_.clSetKernelArg(kernel, index++, sizeof(arguments),
                                                     static_cast<const void*>(&arguments))
                                : code),
     ...);
    return check(code, "clSetKernelArg");
  }

  Status set_arguments_for(const Launch& launch, cl_kernel kernel) {
    cl_mem source = memory_of(launch.source);
    cl_mem target = memory_of(launch.target);
    if (launch.kernel == Kernel::fma32) {
      return set_arguments(kernel, source, target, launch.steps, static_cast<float>(launch.factor),
                           static_cast<float>(launch.addend));
    }
    if (launch.kernel == Kernel::fma64)
      return set_arguments(kernel, source, target, launch.steps, launch.factor, launch.addend);
    return launch.kernel == Kernel::write ? set_arguments(kernel, target, launch.seed)
                                          : set_arguments(kernel, source, target);
  }

  Status enqueue(const Owned<cl_command_queue>& queue, cl_kernel kernel, std::size_t items, std::size_t group,
                 cl_event* event) const {
    return check(
        cl_.clEnqueueNDRangeKernel(queue.get(), kernel, 1, nullptr, &items, &group, 0, nullptr, event),
        "clEnqueueNDRangeKernel");
  }

  Status to_device(const Buffer& target, const void* source, std::size_t bytes, cl_event* event) {
    return check(cl_.clEnqueueWriteBuffer(queue_.get(), memory_of(&target), CL_FALSE, 0, bytes, source, 0,
                                          nullptr, event),
                 "clEnqueueWriteBuffer");
  }

  Status to_host(const Buffer& source, std::size_t offset, void* target, std::size_t bytes, cl_event* event) {
    return check(cl_.clEnqueueReadBuffer(queue_.get(), memory_of(&source), CL_FALSE, offset, bytes, target, 0,
                                         nullptr, event),
                 "clEnqueueReadBuffer");
  }

  [[nodiscard]] Status finish(const Owned<cl_command_queue>& queue) const {
    return check(cl_.clFinish(queue.get()), "clFinish");
  }

  /// From the start of the first command to the end of the last.
  Result<double> timed(std::uint64_t repetitions, const std::function<Status(cl_event*)>& enqueue_once) {
    Owned<cl_event> first;
    Owned<cl_event> last;
    for (std::uint64_t i = 0; i < repetitions; ++i) {
      cl_event event = nullptr;
      SEXTANT_TRY(enqueue_once(i == 0 || i + 1 == repetitions ? &event : nullptr));
      last = own(event, cl_.clReleaseEvent);
      if (i == 0) first = last;
    }
    SEXTANT_TRY(finish(queue_));
    cl_ulong start = 0;
    cl_ulong end = 0;
    SEXTANT_TRY(check(
        cl_.clGetEventProfilingInfo(first.get(), CL_PROFILING_COMMAND_START, sizeof(start), &start, nullptr),
        "clGetEventProfilingInfo"));
    SEXTANT_TRY(
        check(cl_.clGetEventProfilingInfo(last.get(), CL_PROFILING_COMMAND_END, sizeof(end), &end, nullptr),
              "clGetEventProfilingInfo"));
    return static_cast<double>(static_cast<std::int64_t>(end - start)) * 1e-9;
  }

  Platform cl_;
  cl_device_id device_;
  View view_;
  LaunchShapes shapes_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  Owned<cl_command_queue> plain_queue_;
  std::map<std::string, Owned<cl_program>> programs_;
  std::map<std::string, Owned<cl_kernel>> kernels_;
  cl_kernel count_launch_ = nullptr;
};

}  // namespace

Opened open(const MeasureRequest& request) {
  const View& wanted = request.view;
  const Error moved{"the driver lists another device in this place now: the masks or the machine changed"};
  const auto icd = Icd::load(wanted.driver.value_or(""));
  if (!icd) return Error{icd.error().message};
  if (wanted.platform.value_or(0) >= icd->platforms.size()) return moved;
  const Platform& platform = icd->platforms[wanted.platform.value_or(0)];
  const auto devices = platform.devices();
  SEXTANT_TRY(devices);
  if (wanted.device_number.value_or(0) >= devices->size()) return moved;
  cl_device_id device = (*devices)[wanted.device_number.value_or(0)];
  auto answers = query_device(platform, device);
  SEXTANT_TRY(answers);
  Report found;
  found.views.push_back(translate(*std::move(answers)));
  drop_nonsense(found);
  View& view = found.views.front().view;
  if (view.uuid != wanted.uuid || view.pci_address != wanted.pci_address) return moved;

  SEXTANT_TRY(platform.can_run_work());
  auto session = std::make_unique<OpenclSession>(platform, device, std::move(view));
  SEXTANT_TRY(session->open());
  return std::unique_ptr<bench::Session>(std::move(session));
}

}  // namespace sextant::opencl
