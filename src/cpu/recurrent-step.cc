#include "cpu/recurrent-step.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/recurrent-step.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ossicle::cpu::HWY_NAMESPACE {

template <typename D>
HWY_INLINE LstmGates<hn::Vec<D>> LoadGates(D d, const float* from, size_t cells) {
  return {hn::LoadU(d, from), hn::LoadU(d, from + cells), hn::LoadU(d, from + 2 * cells),
          hn::LoadU(d, from + 3 * cells)};
}

template <typename D>
HWY_INLINE void StoreGates(const LstmGates<hn::Vec<D>>& gates, D d, float* to, size_t cells) {
  hn::StoreU(gates.g, d, to);
  hn::StoreU(gates.i, d, to + cells);
  hn::StoreU(gates.f, d, to + 2 * cells);
  hn::StoreU(gates.o, d, to + 3 * cells);
}

template <typename D>
HWY_INLINE LstmPeepholes<hn::Vec<D>> LoadPeepholes(D d, const RecurrentFrame& frame, size_t j) {
  if (frame.per_cell == nullptr) return {hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  const float* from = frame.per_cell + j;
  return {hn::LoadU(d, from), hn::LoadU(d, from + frame.num_cells),
          hn::LoadU(d, from + 2 * frame.num_cells)};
}

void LstmStep(RecurrentFrame frame, const float* recurrent_input, float* output) {
  const size_t cells = frame.num_cells;
  ForEachVector(cells, [&](auto d, size_t j) HWY_ATTR {
    const auto x = LoadGates(d, frame.gates + j, cells);
    const auto r = LoadGates(d, recurrent_input + j, cells);
    LstmGates<hn::Vec<decltype(d)>> gates = {x.g + r.g, x.i + r.i, x.f + r.f, x.o + r.o};
    auto cell = hn::LoadU(d, frame.previous + j);
    hn::StoreU(LstmCell(LoadPeepholes(d, frame, j), gates, cell), d, output + j);
    hn::StoreU(cell, d, frame.cell + j);
    StoreGates(gates, d, frame.gates + j, cells);
  });
}

void LstmStepBackward(RecurrentFrame frame, const float* from_above, const float* from_later,
                      float* cell_gradient, float* per_cell_gradient) {
  const size_t cells = frame.num_cells;
  ForEachVector(cells, [&](auto d, size_t j) HWY_ATTR {
    const auto previous_cell = hn::LoadU(d, frame.previous + j);
    const auto cell = hn::LoadU(d, frame.cell + j);
    auto d_cell = hn::LoadU(d, cell_gradient + j);
    const auto d_gates = LstmCellBackward(
        LoadPeepholes(d, frame, j), LoadGates(d, frame.gates + j, cells), previous_cell, cell,
        hn::LoadU(d, from_above + j) + hn::LoadU(d, from_later + j), d_cell);
    hn::StoreU(d_cell, d, cell_gradient + j);
    StoreGates(d_gates, d, frame.gates + j, cells);
    if (frame.per_cell == nullptr) return;

    float* sum = per_cell_gradient + j;
    hn::StoreU(hn::MulAdd(d_gates.i, previous_cell, hn::LoadU(d, sum)), d, sum);
    sum += cells;
    hn::StoreU(hn::MulAdd(d_gates.f, previous_cell, hn::LoadU(d, sum)), d, sum);
    sum += cells;
    hn::StoreU(hn::MulAdd(d_gates.o, cell, hn::LoadU(d, sum)), d, sum);
  });
}

template <typename D>
HWY_INLINE GruGates<hn::Vec<D>> LoadGruGates(D d, const float* from, size_t cells) {
  return {hn::LoadU(d, from), hn::LoadU(d, from + cells), hn::LoadU(d, from + 2 * cells)};
}

template <typename D>
HWY_INLINE void StoreGates(const GruGates<hn::Vec<D>>& gates, D d, float* to, size_t cells) {
  hn::StoreU(gates.r, d, to);
  hn::StoreU(gates.z, d, to + cells);
  hn::StoreU(gates.n, d, to + 2 * cells);
}

void GruStep(RecurrentFrame frame, const float* recurrent_input, float* output) {
  const size_t cells = frame.num_cells;
  ForEachVector(cells, [&](auto d, size_t j) HWY_ATTR {
    auto gates = LoadGruGates(d, frame.gates + j, cells);
    auto recurrent = LoadGruGates(d, recurrent_input + j, cells);
    recurrent.n = recurrent.n + hn::LoadU(d, frame.per_cell + j);
    hn::StoreU(GruCell(recurrent, hn::LoadU(d, frame.previous + j), gates), d, output + j);
    hn::StoreU(recurrent.n, d, frame.cell + j);
    StoreGates(gates, d, frame.gates + j, cells);
  });
}

void GruStepBackward(RecurrentFrame frame, const float* from_above, const float* from_later,
                     float* state_gradient, float* per_cell_gradient) {
  const size_t cells = frame.num_cells;
  ForEachVector(cells, [&](auto d, size_t j) HWY_ATTR {
    const auto d_output = hn::LoadU(d, from_above + j) + hn::LoadU(d, from_later + j) +
                          hn::LoadU(d, state_gradient + j);
    const auto gradients =
        GruCellBackward(LoadGruGates(d, frame.gates + j, cells), hn::LoadU(d, frame.cell + j),
                        hn::LoadU(d, frame.previous + j), d_output);
    StoreGates(gradients.recurrent, d, frame.gates + j, cells);
    hn::StoreU(gradients.input_n, d, frame.cell + j);
    hn::StoreU(gradients.previous_output, d, state_gradient + j);
    hn::StoreU(hn::LoadU(d, per_cell_gradient + j) + gradients.recurrent.n, d,
               per_cell_gradient + j);
  });
}

}  // namespace ossicle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ossicle::cpu {

HWY_EXPORT(LstmStep);
HWY_EXPORT(GruStep);
void StepForward(Cell cell, const RecurrentFrame& frame, const float* recurrent_input,
                 float* output) {
  const auto step =
      cell == Cell::kLstm ? HWY_DYNAMIC_DISPATCH(LstmStep) : HWY_DYNAMIC_DISPATCH(GruStep);
  step(frame, recurrent_input, output);
}

HWY_EXPORT(LstmStepBackward);
HWY_EXPORT(GruStepBackward);
void StepBackward(Cell cell, const RecurrentFrame& frame, const float* from_above,
                  const float* from_later, float* state_gradient, float* per_cell_gradient) {
  const auto step = cell == Cell::kLstm ? HWY_DYNAMIC_DISPATCH(LstmStepBackward)
                                        : HWY_DYNAMIC_DISPATCH(GruStepBackward);
  step(frame, from_above, from_later, state_gradient, per_cell_gradient);
}

}  // namespace ossicle::cpu
#endif
