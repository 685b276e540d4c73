#pragma once

// The measurements behind Device::MeasurePeakRate.

#include <functional>

namespace ossicle {

class Device;

/// Runs some work, and returns the seconds that it took.
using Stopwatch = std::function<double(const std::function<void()>& work)>;

double WallSeconds(const std::function<void()>& work);

/// The operations a second of the fastest of several runs of `work`, which does `operations`.
double FastestRate(double operations, const std::function<void()>& work,
                   const Stopwatch& stopwatch = WallSeconds);

/// The operations a second that Affine reaches on a product that is large enough to keep `device`
/// busy. If memory runs out, the largest product that fits gives the rate.
double MeasureGemmRate(Device& device, const Stopwatch& stopwatch = WallSeconds);

}  // namespace ossicle
