// The LSTM cell, for any back end. T is a float or a vector of floats. There is no include guard:
// a back end includes this inside its own namespace, once for each instruction set, after defining
// OSSICLE_FORMULA (function attributes), Splat<T>, Sigmoid and Tanh.

template <typename T>
struct LstmGates {
  T g, i, f, o;
};

template <typename T>
struct LstmPeepholes {
  T i, f, o;
};

/// Turns `gates` from net inputs into activations, advances `cell`, and returns the output.
template <typename T>
OSSICLE_FORMULA T LstmCell(const LstmPeepholes<T>& peep, LstmGates<T>& gates, T& cell) {
  gates.g = Tanh(gates.g);
  gates.i = Sigmoid(gates.i + peep.i * cell);
  gates.f = Sigmoid(gates.f + peep.f * cell);
  cell = gates.f * cell + gates.i * gates.g;
  gates.o = Sigmoid(gates.o + peep.o * cell);
  return gates.o * Tanh(cell);
}

/// Returns the gradient of the net inputs, and takes `d_cell` from this cell to the previous one.
template <typename T>
OSSICLE_FORMULA LstmGates<T> LstmCellBackward(const LstmPeepholes<T>& peep,
                                              const LstmGates<T>& gates, T previous_cell, T cell,
                                              T d_output, T& d_cell) {
  const T one = Splat<T>(1);
  const T squashed = Tanh(cell);
  const T d_o = d_output * squashed * gates.o * (one - gates.o);
  const T d_c = d_cell + d_output * gates.o * (one - squashed * squashed) + peep.o * d_o;
  const T d_g = d_c * gates.i * (one - gates.g * gates.g);
  const T d_i = d_c * gates.g * gates.i * (one - gates.i);
  const T d_f = d_c * previous_cell * gates.f * (one - gates.f);
  d_cell = d_c * gates.f + peep.i * d_i + peep.f * d_f;
  return {d_g, d_i, d_f, d_o};
}
