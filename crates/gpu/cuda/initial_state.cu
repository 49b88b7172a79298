// Initial states: encoding them, and propagating a gradient from a density matrix back to its state vector.

// The number of qubits of an initial state.
INLINE Word count_initial_qubits(const Arguments& a) { return a.density_qubits ? a.density_qubits : a.state_bits; }

INLINE Amplitude* get_initial_state(const ThreadBlock& t, Real* states) {
    return (Amplitude*)states + (t.row << count_initial_qubits(t.a));
}

// An entry of the row's initial state, or of its density matrix.
INLINE Amplitude load_initial_entry(const ThreadBlock& t, Word index) {
    const Amplitude* state = get_initial_state(t, t.a.initial);
    const Word qubits = t.a.density_qubits;
    return qubits ? complex_multiply(state[index >> qubits], conjugate(state[index & ((1ull << qubits) - 1)]))
        : state[index];
}

INLINE void clear_initial_state(const ThreadBlock& t) {
    for (Word index = t.thread; index >> count_initial_qubits(t.a) == 0; index += t.threads) {
        get_initial_state(t, t.a.initial)[index] = {0, 0};
    }
}

// Operands: count, and for each amplitude: index, node.
INLINE void encode_amplitudes(const ThreadBlock& t, const Word* code) {
    for (Word k = t.thread; k < code[0]; k += t.threads) {
        get_initial_state(t, t.a.initial)[code[1 + 2 * k]].re = t.a.nodes[t.row * t.a.n_nodes + code[2 + 2 * k]];
    }
}

// Computes the gradient of the initial state from that of its density matrix, which is stored in the psi buffer.
INLINE void pull_back_density(const ThreadBlock& t) {
    const Arguments& a = t.a;
    const Word dimension = 1ull << a.density_qubits;
    const Amplitude *state = get_initial_state(t, a.initial),
        *cotangent = (const Amplitude*)a.psi + (t.row << a.state_bits);
    for (Word i = (Word)t.block * t.threads + t.thread; i < dimension; i += (Word)t.threads << a.grid_bits) {
        Amplitude sum{0, 0};
        for (Word j = 0; j < dimension; j++) {
            const Amplitude entry = cotangent[i * dimension + j], mirrored = cotangent[j * dimension + i];
            const Amplitude term = complex_multiply({entry.re + mirrored.re, entry.im - mirrored.im}, state[j]);
            sum = {sum.re + term.re, sum.im + term.im};
        }
        get_initial_state(t, a.initial_gradients)[i] = sum;
    }
}
