// Sums of terms that each depend on one parity of the position.
//
// A thread has the positions `thread + k * threads`. Terms are sorted by their mask on `k`, so that one transform
// in registers serves all of the thread's positions.

// Encoding: AMPLITUDES_PER_THREAD + 1 offsets of the runs of terms, and for each term: its parity without `k`, a
// source, a factor.
struct Terms {
    const Word* code;

    INLINE Word begin(int mask) const { return code[mask]; }
    INLINE const Word* operator[](Word term) const { return code + AMPLITUDES_PER_THREAD + 1 + 3 * term; }
};

INLINE void apply_walsh_transform(Real (&table)[AMPLITUDES_PER_THREAD]) {
#pragma unroll
    for (int half = 1; half < AMPLITUDES_PER_THREAD; half *= 2) {
#pragma unroll
        for (int k = 0; k < AMPLITUDES_PER_THREAD; k++) {
            if (k & half) continue;
            Real even = table[k], odd = table[k + half];
            table[k] = even + odd;
            table[k + half] = even - odd;
        }
    }
}

// Writes the sum of each term's sign times `coefficient(term)`, for each of this thread's positions.
template <class Coefficient>
INLINE void synthesize(const ThreadBlock& t, Terms terms, Real (&table)[AMPLITUDES_PER_THREAD],
    Coefficient coefficient) {
#pragma unroll
    for (int mask = 0; mask < AMPLITUDES_PER_THREAD; mask++) {
        Real sum = 0;
#pragma unroll 1
        for (Word term = terms.begin(mask), end = terms.begin(mask + 1); term < end; term++) {
            Real value = coefficient(terms[term]);
            sum += t.is_odd(terms[term][0], t.thread) ? -value : value;
        }
        table[mask] = sum;
    }
    apply_walsh_transform(table);
}

// Sums `table` over the block against each term's sign, into the gradient slots from `gradient_slot` on. It overwrites
// `table`.
INLINE void analyze(const ThreadBlock& t, Terms terms, Real (&table)[AMPLITUDES_PER_THREAD], Word gradient_slot) {
    const Index lane = t.thread % WARP;
    apply_walsh_transform(table);
#pragma unroll
    for (int mask = 0; mask < AMPLITUDES_PER_THREAD; mask++) {
        Word term = terms.begin(mask), end = terms.begin(mask + 1);
        if (term == end) continue;
        // The transform continues across the warp, after which each lane has the sum for the mask that equals its
        // index.
        Real sum = table[mask];
#pragma unroll
        for (Index step = 1; step < WARP; step *= 2) {
            Real other = __shfl_xor_sync(~0u, sum, step);
            sum = lane & step ? other - sum : other + sum;
        }
#pragma unroll 1
        for (; term < end; term++) {
            Word parity = terms[term][0];
            if (parity % WARP == lane) t.partial(gradient_slot + term) = t.is_odd(parity, t.thread - lane) ? -sum : sum;
        }
    }
}
