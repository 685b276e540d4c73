#pragma once

// Activation functions over arrays: single-threaded, and vectorised as vector-ops.h's loops are.

#include <cstddef>

#include "device/operands.h"

namespace ossicle::cpu {

void Activate(Activation activation, const float* input, float* output, size_t count);

/// `known` is the activation's input or its output, as IsDifferentiatedFromInput says.
void ActivateBackward(Activation activation, const float* known, const float* output_gradient,
                      float* input_gradient, size_t count);

/// One row of Device::Glu, with `count` outputs.
void GluRow(const float* input, float* output, size_t count);
void GluRowBackward(const float* input, const float* output_gradient, float* input_gradient,
                    size_t count);

}  // namespace ossicle::cpu
