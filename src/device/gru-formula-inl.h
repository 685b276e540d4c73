// The GRU cell as cuDNN and PyTorch have it, where the reset gate acts after the recurrent product.
// Included as lstm-formula-inl.h is.

template <typename T>
struct GruGates {
  T r, z, n;
};

/// Turns `gates` from the input's share of the net inputs into activations, and returns the output.
/// `recurrent` is the previous output's share.
template <typename T>
OSSICLE_FORMULA T GruCell(const GruGates<T>& recurrent, T previous_output, GruGates<T>& gates) {
  gates.r = Sigmoid(gates.r + recurrent.r);
  gates.z = Sigmoid(gates.z + recurrent.z);
  gates.n = Tanh(gates.n + gates.r * recurrent.n);
  return gates.n + gates.z * (previous_output - gates.n);
}

template <typename T>
struct GruGradients {
  GruGates<T> recurrent;  ///< the input's share has the same r and z
  T input_n;
  T previous_output;  ///< but for what passes through the recurrent product
};

template <typename T>
OSSICLE_FORMULA GruGradients<T> GruCellBackward(const GruGates<T>& gates, T recurrent_n,
                                                T previous_output, T d_output) {
  const T one = Splat<T>(1);
  const T d_n = d_output * (one - gates.z) * (one - gates.n * gates.n);
  const T d_z = d_output * (previous_output - gates.n) * gates.z * (one - gates.z);
  const T d_r = d_n * recurrent_n * gates.r * (one - gates.r);
  return {{d_r, d_z, d_n * gates.r}, d_n, d_output * gates.z};
}
