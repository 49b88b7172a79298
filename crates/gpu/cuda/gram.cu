// The matrix of inner products of two sets of vectors. For complex vectors it gives the squared modulus.

// Mirrors `Arguments` in `gram.rs`. A vector has `length` entries.
struct Products {
    const Real *left, *right;
    double* out;
    Word rows, columns, length, complex;
};

// A block of 16 x 16 threads computes a tile of 64 x 64 products, and loads 16 entries of each vector at a time.
constexpr Index THREADS_PER_AXIS = 16, OUTPUTS_PER_AXIS = 4, TILE = THREADS_PER_AXIS * OUTPUTS_PER_AXIS, DEPTH = 16;

// A float32 sum would lose the small terms of a long vector, so it is flushed to float64 after this many terms.
constexpr Word FLUSH_INTERVAL = 256;

KERNEL void NAMED(products)(Products p) {
    SHARED_MEMORY(shared);
    // One entry of padding, so that neither rows nor columns of a slab fall in one bank.
    auto slab = (Amplitude(*)[DEPTH][TILE + 1])shared;
    const Word tiles_per_row = (p.columns + TILE - 1) / TILE, first_row = blockIdx.x / tiles_per_row * TILE,
        first_column = blockIdx.x % tiles_per_row * TILE;
    const Index x = threadIdx.x % THREADS_PER_AXIS, y = threadIdx.x / THREADS_PER_AXIS;
    auto fetch = [&](const Real* vectors, Word count, Word vector, Word entry) -> Amplitude {
        if (vector >= count || entry >= p.length) return {0, 0};
        const Word offset = vector * p.length + entry;
        return p.complex ? ((const Amplitude*)vectors)[offset] : Amplitude{vectors[offset], 0};
    };
    Amplitude sums[OUTPUTS_PER_AXIS][OUTPUTS_PER_AXIS] = {};
    double totals[OUTPUTS_PER_AXIS * OUTPUTS_PER_AXIS][2] = {};
    for (Word first = 0; first < p.length; first += DEPTH) {
        for (Index k = y; k < TILE; k += THREADS_PER_AXIS) {
            slab[0][x][k] = fetch(p.left, p.rows, first_row + k, first + x);
            slab[1][x][k] = fetch(p.right, p.columns, first_column + k, first + x);
        }
        __syncthreads();
        for (Index depth = 0; depth < DEPTH; depth++) {
#pragma unroll
            for (Index k = 0; k < OUTPUTS_PER_AXIS * OUTPUTS_PER_AXIS; k++) {
                const Amplitude a = slab[0][depth][y + k / OUTPUTS_PER_AXIS * THREADS_PER_AXIS],
                    b = slab[1][depth][x + k % OUTPUTS_PER_AXIS * THREADS_PER_AXIS];
                Amplitude& sum = sums[k / OUTPUTS_PER_AXIS][k % OUTPUTS_PER_AXIS];
                sum.re = sum.re + a.re * b.re + a.im * b.im;
                sum.im = sum.im + a.re * b.im - a.im * b.re;
            }
        }
        __syncthreads();
        if ((first + DEPTH) % FLUSH_INTERVAL != 0 && first + DEPTH < p.length) continue;
#pragma unroll
        for (Index k = 0; k < OUTPUTS_PER_AXIS * OUTPUTS_PER_AXIS; k++) {
            Amplitude& sum = sums[k / OUTPUTS_PER_AXIS][k % OUTPUTS_PER_AXIS];
            totals[k][0] += sum.re;
            totals[k][1] += sum.im;
            sum = {0, 0};
        }
    }
#pragma unroll
    for (Index k = 0; k < OUTPUTS_PER_AXIS * OUTPUTS_PER_AXIS; k++) {
        const Word row = first_row + y + k / OUTPUTS_PER_AXIS * THREADS_PER_AXIS,
            column = first_column + x + k % OUTPUTS_PER_AXIS * THREADS_PER_AXIS;
        const double re = totals[k][0], im = totals[k][1];
        if (row < p.rows && column < p.columns) p.out[row * p.columns + column] = p.complex ? re * re + im * im : re;
    }
}
