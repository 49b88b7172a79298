// The trainable unitary U = exp(A), with A = i sum a_P P, by scaling and squaring in float64.
//
// The CPU diagonalizes A, which does not suit a thread block. Here each matrix carries its derivative along one
// direction. For a cross matrix C the gradient with respect to a_P is Re tr(dU C^T), which is Re tr(i P D) with D the
// derivative of exp along C^T. So one derivative gives every gradient.

// The number of Taylor terms that reaches float64 precision for a norm of at most 1/2.
constexpr int TAYLOR_TERMS = 14;

struct Complex64 {
    double re, im;
};

struct Dual {
    Complex64 value, derivative;
};

INLINE void add_product(Complex64& sum, Complex64 a, Complex64 b) {
    sum = {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

// The non-zero entry of i P in a column. A word is the X mask, the Z mask, and the node of its coefficient.
INLINE Complex64 get_generator_entry(const Word* word, Word column) {
    const int power_of_i = 1 + __popcll(word[0] & word[1]) + 2 * __popcll(column & word[1]);
    const double sign = power_of_i & 2 ? -1 : 1;
    return power_of_i & 1 ? Complex64{0, sign} : Complex64{sign, 0};
}

// Operands: dimension, cross, target, count, words. Without a cross matrix it writes U and its adjoint to the
// unitaries at offset `target`. With one, which is in the sums, it writes the gradients to the sums at `target`. It
// uses the partial sums as scratch.
INLINE void exponentiate(const ThreadBlock& t, const Word* code) {
    const Arguments& a = t.a;
    const Word dimension = code[0], cross = code[1], target = code[2], count = code[3], *words = code + 4,
        entries = dimension * dimension;
    const double* nodes = a.nodes + t.row * a.n_nodes;
    double *sums = a.sums + t.row * a.n_sums, bound = 0;
    for (Word k = 0; k < count; k++) bound += fabs(nodes[words[3 * k + 2]]);
    const int squarings = bound > 0.5 && bound - bound == 0 ? ilogb(bound) + 2 : 0;
    const double scale = ldexp(1.0, -squarings);

    Dual *base = (Dual*)(a.partials + t.row * a.n_partials), *from = base + entries, *to = from + entries;
    for (Word entry = t.thread; entry < entries; entry += t.threads) {
        const Word row = entry / dimension, column = entry % dimension,
            mirrored = cross + 2 * (column * dimension + row);
        Dual generator_entry{{0, 0}, {0, 0}};
        for (const Word* word = words; word < words + 3 * count; word += 3) {
            if (word[0] == (row ^ column)) {
                add_product(generator_entry.value, get_generator_entry(word, column), {scale * nodes[word[2]], 0});
            }
        }
        if (cross != NONE) generator_entry.derivative = {scale * sums[mirrored], scale * sums[mirrored + 1]};
        base[entry] = generator_entry;
        from[entry] = {{(double)(row == column), 0}, {0, 0}};
    }
    // Horner's rule while the step is positive, and then the squarings.
    for (int step = TAYLOR_TERMS;; step--) {
        __syncthreads();
        if (step == -squarings) break;
        const double factor = step > 0 ? 1.0 / step : 1;
        for (Word entry = t.thread; entry < entries; entry += t.threads) {
            const Word row = entry / dimension, column = entry % dimension;
            Complex64 value{0, 0}, derivative{0, 0};
            for (Word k = 0; k < dimension; k++) {
                const Dual left = (step > 0 ? base : from)[row * dimension + k], right = from[k * dimension + column];
                add_product(value, left.value, right.value);
                add_product(derivative, left.value, right.derivative);
                add_product(derivative, left.derivative, right.value);
            }
            to[entry] = {{factor * value.re + (step > 0 && row == column), factor * value.im},
                {factor * derivative.re, factor * derivative.im}};
        }
        Dual* const finished = to;
        to = from;
        from = finished;
    }

    if (cross == NONE) {
        for (Word entry = t.thread; entry < entries; entry += t.threads) {
            store_entry(t, target, dimension, entry, from[entry].value.re, from[entry].value.im);
        }
        return;
    }
    for (Word k = t.thread; k < count; k += t.threads) {
        const Word* word = words + 3 * k;
        Complex64 trace{0, 0};
        for (Word j = 0; j < dimension; j++) {
            add_product(trace, get_generator_entry(word, j), from[j * dimension + (j ^ word[0])].derivative);
        }
        sums[target + k] = trace.re;
    }
}
