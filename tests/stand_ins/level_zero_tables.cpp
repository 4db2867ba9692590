// Old loaders refuse a driver that lacks any of these table getters. The tables may stay empty.

#include "script.hpp"

#define TABLE(api, name) \
  STAND_IN_EXPORT int api##Get##name##ProcAddrTable(int /*version*/, void* /*table*/) { return 0; }

// clang-format off
TABLE(ze, CommandQueue) TABLE(ze, Fence) TABLE(ze, Image) TABLE(ze, PhysicalMem) TABLE(ze, Sampler)
TABLE(ze, VirtualMem) TABLE(zet, Device)
TABLE(zet, Context) TABLE(zet, CommandList) TABLE(zet, Kernel) TABLE(zet, Module) TABLE(zet, Debug)
TABLE(zet, Metric) TABLE(zet, MetricGroup) TABLE(zet, MetricQuery) TABLE(zet, MetricQueryPool)
TABLE(zet, MetricStreamer) TABLE(zet, TracerExp) TABLE(zes, Driver) TABLE(zes, Device)
TABLE(zes, Diagnostics) TABLE(zes, Engine) TABLE(zes, FabricPort) TABLE(zes, Fan) TABLE(zes, Firmware)
TABLE(zes, Frequency) TABLE(zes, Led) TABLE(zes, Memory) TABLE(zes, PerformanceFactor) TABLE(zes, Power)
TABLE(zes, Psu) TABLE(zes, Ras) TABLE(zes, Scheduler) TABLE(zes, Standby) TABLE(zes, Temperature)
    // clang-format on
