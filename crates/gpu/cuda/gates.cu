// The steps of a plan, on the block in shared memory. With both states they also accumulate gradients.

// The positions at which some parities are 0. Encoding: a count, each parity with the XOR offset that corrects it, the
// dimension of the remaining subspace, and its basis.
struct Region {
    Index start, count, bits;
    const Word *basis, *end;

    INLINE Region(const ThreadBlock& t, const Word* code) : start(0) {
        bool empty = false;
        for (Word left = *code++; left; left--, code += 2) {
            if (!t.is_odd(code[0], start)) continue;
            start ^= code[1];
            empty |= code[1] == 0;
        }
        bits = code[0];
        count = empty ? 0 : 1u << bits;
        basis = code + 1;
        end = basis + bits;
    }

    INLINE Index operator[](Index item) const { return start ^ combine(basis, item); }
};

INLINE constexpr bool has_odd_bits(int j) { return (j ^ j >> 1 ^ j >> 2 ^ j >> 3) & 1; }

// Applies K commuting rotations to a group of reals. Each has one sine for the pairs whose first index has even
// parity, and one for the others.
template <int K>
INLINE void rotate_group(Real (&group)[1 << K], const Real (&cosines)[K], const Real (&sines)[K][2]) {
#pragma unroll
    for (int k = 0; k < K; k++) {
#pragma unroll
        for (int j = 0; j < 1 << K; j++) {
            if (j >> k & 1) continue;
            Real x = group[j], y = group[j | 1 << k], sine = sines[k][has_odd_bits(j)];
            group[j] = cosines[k] * x - sine * y;
            group[j | 1 << k] = cosines[k] * y + sine * x;
        }
    }
}

// Operands: states, inverse, gradient slot, twisted, K, and for each rotation: direction, role, slot. Then a region of
// reals.
template <int K>
INLINE void apply_rotations(const ThreadBlock& t, const Word* code) {
    const Word states = code[0], inverse = code[1], gradient_slot = code[2], twisted = code[3], *rotations = code + 5;
    const Region region(t, rotations + 3 * K);
    Index offsets[1 << K];
    Real cosines[K], sines[K][2], sums[K][2];
    offsets[0] = 0;
#pragma unroll
    for (int k = 0; k < K; k++) {
        const Index direction = swizzled(rotations[3 * k]);
#pragma unroll
        for (int j = 0; j < 1 << k; j++) offsets[j | 1 << k] = offsets[j] ^ direction;
        const Real* trig = t.a.trig + 3 * (t.row * t.a.n_slots + rotations[3 * k + 2]);
        cosines[k] = trig[0];
        sines[k][0] = t.is_odd(rotations[3 * k + 1], 0) != (bool)inverse ? -trig[1] : trig[1];
        sines[k][1] = twisted ? -sines[k][0] : sines[k][0];
        sums[k][0] = sums[k][1] = 0;
    }
    Real* state = t.state(states);
    const Index thread_offset = region[t.thread & ((1u << region.bits) - 1)];
    for (Index item = t.thread; item < region.count; item += t.threads) {
        const Index offset = swizzled(thread_offset ^ combine(region.basis, item - t.thread));
        Real group[1 << K];
#pragma unroll
        for (int j = 0; j < 1 << K; j++) group[j] = state[offset ^ offsets[j]];
        if (states == BOTH) {
            Real lambda[1 << K];
#pragma unroll
            for (int j = 0; j < 1 << K; j++) lambda[j] = t.lambda[offset ^ offsets[j]];
#pragma unroll
            for (int k = 0; k < K; k++) {
#pragma unroll
                for (int j = 0; j < 1 << K; j++) {
                    if (j >> k & 1) continue;
                    sums[k][has_odd_bits(j)] += lambda[j | 1 << k] * group[j];
                    sums[k][has_odd_bits(j)] -= lambda[j] * group[j | 1 << k];
                }
            }
            rotate_group<K>(lambda, cosines, sines);
#pragma unroll
            for (int j = 0; j < 1 << K; j++) t.lambda[offset ^ offsets[j]] = lambda[j];
        }
        rotate_group<K>(group, cosines, sines);
#pragma unroll
        for (int j = 0; j < 1 << K; j++) state[offset ^ offsets[j]] = group[j];
    }
    if (gradient_slot == NONE) return;
#pragma unroll
    for (int k = 0; k < K; k++) {
        Real sum = twisted ? sums[k][0] - sums[k][1] : sums[k][0] + sums[k][1];
        t.accumulate(gradient_slot + k, t.is_odd(rotations[3 * k + 1], 0) ? -sum : sum);
    }
}

INLINE Amplitude cis_pi(float angle) {
    float sine, cosine;
    sincospif(angle, &sine, &cosine);
    return {(Real)cosine, (Real)sine};
}

INLINE Amplitude cis_pi(double angle) {
    double sine, cosine;
    sincospi(angle, &sine, &cosine);
    return {(Real)cosine, (Real)sine};
}

// Operands: states, inverse, gradient slot, terms whose sources are slots.
INLINE void apply_phases(const ThreadBlock& t, const Word* code) {
    const Word states = code[0], inverse = code[1], gradient_slot = code[2];
    const Terms terms{code + 3};
    const Real* trig = t.a.trig + 3 * t.row * t.a.n_slots;
    Real* state = t.state(states);
    Real table[AMPLITUDES_PER_THREAD];
    synthesize(t, terms, table, [trig](const Word* term) { return trig[3 * term[1] + 2]; });
#pragma unroll
    for (int k = 0; k < AMPLITUDES_PER_THREAD; k++) {
        const Index position = t.thread + k * t.threads;
        const Real angle = inverse ? table[k] : -table[k];
        table[k] = 0;
        if (position >= t.size) continue;
        const Amplitude phase = cis_pi(angle), amplitude = t.get(state, position);
        t.set(state, position, complex_multiply(amplitude, phase));
        if (states != BOTH) continue;
        const Amplitude lambda = t.get(t.lambda, position);
        t.set(t.lambda, position, complex_multiply(lambda, phase));
        table[k] = complex_multiply(conjugate(lambda), amplitude).im;
    }
    if (gradient_slot != NONE) analyze(t, terms, table, gradient_slot);
}

// Operands: one state, the offset of its entries in the row's unitaries or NONE, the number of rows, a region, and for
// each row: its offset, first entry, end of entries. Then for each entry: its column's offset, real and imaginary
// part.
INLINE void apply_matrix(const ThreadBlock& t, const Word* code) {
    Real* state = t.state(code[0]);
    const Region region(t, code + 3);
    const Word *rows = region.end, *entries = rows + 3 * code[2];
    const Real* runtime_entries = code[1] == NONE ? nullptr
        : t.a.unitaries + 2 * (t.row * t.a.unitary_stride + code[1]);
    const Index items = code[2] * region.count;
    Amplitude results[AMPLITUDES_PER_THREAD];
    Index positions[AMPLITUDES_PER_THREAD];
#pragma unroll
    for (int k = 0; k < AMPLITUDES_PER_THREAD; k++) {
        const Index item = t.thread + k * t.threads;
        if (item >= items) break;
        const Word* row = rows + 3 * (item >> region.bits);
        const Index group = region[item & (region.count - 1)];
        Amplitude sum{0, 0};
#pragma unroll 1
        for (Word e = row[1]; e < row[2]; e++) {
            const Word* entry = entries + 3 * e;
            Amplitude value = runtime_entries ? Amplitude{runtime_entries[2 * e], runtime_entries[2 * e + 1]}
                : Amplitude{decode_real(entry[1]), decode_real(entry[2])};
            value = complex_multiply(value, t.get(state, group ^ entry[0]));
            sum = {sum.re + value.re, sum.im + value.im};
        }
        results[k] = sum;
        positions[k] = group ^ row[0];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < AMPLITUDES_PER_THREAD; k++) {
        if (t.thread + k * t.threads < items) t.set(state, positions[k], results[k]);
    }
}

// Operands: gradient slot, dimension, a region, each column's offset. Entry (a, b) sums conj(lambda[a]) psi[b].
INLINE void accumulate_cross(const ThreadBlock& t, const Word* code) {
    const Region region(t, code + 2);
    const Word dimension = code[1], *offsets = region.end;
    for (Word entry = 0; entry < dimension * dimension; entry++) {
        Amplitude sum{0, 0};
        for (Index item = t.thread; item < region.count; item += t.threads) {
            const Index group = region[item];
            const Amplitude left = conjugate(t.get(t.lambda, group ^ offsets[entry / dimension]));
            const Amplitude term = complex_multiply(left, t.get(t.psi, group ^ offsets[entry % dimension]));
            sum = {sum.re + term.re, sum.im + term.im};
        }
        t.accumulate(code[0] + 2 * entry, sum.re);
        t.accumulate(code[0] + 2 * entry + 1, sum.im);
    }
}
