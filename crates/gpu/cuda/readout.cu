// Reading real values from the final state, and seeding the backward pass from their cotangent.
// Here each block is a contiguous run of the state. A density matrix has its row in the high bits.

// Loads an amplitude of psi, from shared memory if `is_resident` and it is in this thread block.
INLINE Amplitude load_psi(const ThreadBlock& t, Word index, bool is_resident) {
    if (is_resident && index >> t.a.block_bits == t.block) return t.get(t.psi, index & (t.size - 1));
    const Real* address = t.a.psi + (((t.row << t.a.state_bits) + index) << t.a.complex);
    return {address[0], t.a.complex ? address[1] : 0};
}

// Whether an entry of a density matrix has a row and a column that differ by `flips`.
INLINE bool on_diagonal(const ThreadBlock& t, Word index, Word flips) {
    return ((index >> t.a.density_qubits ^ index ^ flips) & ((1ull << t.a.density_qubits) - 1)) == 0;
}

// The factor that multiplies the amplitude at `position` in the value of Pauli strings with these `flips`.
INLINE Amplitude load_partner(const ThreadBlock& t, Index position, Word flips, bool imaginary) {
    const Word index = (Word)t.block << t.a.block_bits | position;
    const Amplitude other =
        t.a.density_qubits ? Amplitude{(Real)on_diagonal(t, index, flips), 0} : load_psi(t, index ^ flips, true);
    return imaginary ? Amplitude{-other.im, other.re} : other;
}

// Operands: flips, imaginary, gradient slot, terms.
INLINE void accumulate_expectations(const ThreadBlock& t, const Word* code) {
    Real table[AMPLITUDES_PER_THREAD];
#pragma unroll
    for (int k = 0; k < AMPLITUDES_PER_THREAD; k++) {
        const Index position = t.thread + k * t.threads;
        table[k] = 0;
        if (position >= t.size) continue;
        table[k] = complex_multiply(conjugate(load_partner(t, position, code[0], code[1])), t.get(t.psi, position)).re;
    }
    analyze(t, Terms{code + 3}, table, code[2]);
}

// Operands: flips, imaginary, terms whose sources are outputs. It adds to lambda.
INLINE void seed_expectations(const ThreadBlock& t, const Word* code) {
    const double* cotangent = (const double*)t.a.cotangent + t.row * t.a.width;
    Real table[AMPLITUDES_PER_THREAD];
    synthesize(t, Terms{code + 2}, table,
        [cotangent](const Word* term) { return (Real)cotangent[term[1]] * decode_real(term[2]); });
#pragma unroll
    for (int k = 0; k < AMPLITUDES_PER_THREAD; k++) {
        const Index position = t.thread + k * t.threads;
        if (position >= t.size) break;
        const Amplitude other = load_partner(t, position, code[0], code[1]), old = t.get(t.lambda, position);
        t.set(t.lambda, position, {old.re + table[k] * other.re, old.im + table[k] * other.im});
    }
}

// Operands: is_resident, the bits of an item, the bits that it sums over, and three bases: of an item's first index,
// of the offset of its partial sum, and of the indices that it sums over.
INLINE void accumulate_probabilities(const ThreadBlock& t, const Word* code) {
    const Word item_bits = code[1], *first_indices = code + 3, *partial_offsets = first_indices + item_bits,
        *summed = partial_offsets + item_bits;
    for (Word item = (Word)t.block * t.threads + t.thread; item >> item_bits == 0;
        item += (Word)t.threads << t.a.grid_bits) {
        const Word first = combine(first_indices, item);
        double sum = 0;
        for (Word k = 0; k >> code[2] == 0; k++) {
            const Amplitude z = load_psi(t, first ^ combine(summed, k), code[0]);
            // As on the CPU, negative diagonal entries of the size of rounding errors are clamped to 0.
            const bool is_rounding = z.re < 0 && z.re > (sizeof(Real) == 4 ? -1e-5 : -1e-11);
            sum += t.a.density_qubits ? (is_rounding ? 0 : z.re) : z.re * z.re + z.im * z.im;
        }
        t.a.partials[t.row * t.a.n_partials + combine(partial_offsets, item)] = sum;
    }
}

// Operands: the outcome bit of each bit of an index.
INLINE void seed_probabilities(const ThreadBlock& t, const Word* code) {
    const double* cotangent = (const double*)t.a.cotangent + t.row * t.a.width;
    for (Index position = t.thread; position < t.size; position += t.threads) {
        const Word outcome = combine(code, (Word)t.block << t.a.block_bits | position);
        const Real factor = cotangent[outcome] * (t.a.density_qubits ? 1 : 2);
        const Amplitude amplitude = load_partner(t, position, 0, false);
        t.set(t.lambda, position, {factor * amplitude.re, factor * amplitude.im});
    }
}

// Operands: the number of sums, the partial sums of each, and the offset of the first in the row's sums, or NONE for
// its values.
INLINE void reduce_partials(const ThreadBlock& t, const Word* code) {
    const Arguments& a = t.a;
    const Word count = code[0], parts = code[1];
    const double* partials = a.partials + t.row * a.n_partials;
    double* totals = code[2] == NONE ? (double*)a.values + t.row * a.width : a.sums + t.row * a.n_sums + code[2];
    // A long sum is reduced by a warp, and a short one by a thread.
    const Word lanes = parts > WARP ? WARP : 1, worker = (Word)t.block * t.threads + t.thread;
    for (Word gradient_slot = worker / lanes; gradient_slot < count;
        gradient_slot += ((Word)t.threads << a.grid_bits) / lanes) {
        double sum = 0;
#pragma unroll 8
        for (Word part = worker % lanes; part < parts; part += lanes) sum += partials[gradient_slot * parts + part];
        if (lanes == WARP) sum = warp_sum(sum);
        if (worker % lanes == 0) totals[gradient_slot] = sum;
    }
}
