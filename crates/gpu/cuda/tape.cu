// Angles from inputs and weights, and gradients back to them. Each row has a value and an adjoint for each node.

// The variants of `Operator` and then those of `Function`, in their order.
enum Operation { ADD, SUB, MUL, DIV, POW, SIN, COS, TAN, ASIN, ACOS, ATAN, TANH, EXP, LOG, SQRT, ABS, SIGN };

// The pseudo-operation of a constant node, and of an edge from a sum.
constexpr Word LEAF = 255;

// The pseudo-operation of an edge from the gradient of the initial state.
constexpr Word START = 254;

INLINE double sign_of(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }

// Returns the value, and the derivative with respect to the first or the `second` operand.
__device__ __noinline__ double2 apply_operation(Word operation, double x, double z, bool second) {
    double y;
    switch (operation) {
        case ADD: return {x + z, 1};
        case SUB: return {x - z, second ? -1.0 : 1.0};
        case MUL: return {x * z, second ? x : z};
        case DIV: y = x / z; return {y, second ? -y / z : 1 / z};
        case POW:
            y = pow(x, z);
            return {y, second ? (y == 0 ? 0 : y * log(x)) : (z == 0 ? 0 : z * pow(x, z - 1))};
        case SIN: return {sin(x), cos(x)};
        case COS: return {cos(x), -sin(x)};
        case TAN: y = tan(x); return {y, 1 + y * y};
        case ASIN: return {asin(x), 1 / sqrt(1 - x * x)};
        case ACOS: return {acos(x), -1 / sqrt(1 - x * x)};
        case ATAN: return {atan(x), 1 / (1 + x * x)};
        case TANH: y = tanh(x); return {y, 1 - y * y};
        case EXP: y = exp(x); return {y, y};
        case LOG: return {log(x), 1 / x};
        case SQRT: y = sqrt(x); return {y, 0.5 / y};
        case ABS: return {fabs(x), sign_of(x)};
        default: return {sign_of(x), 0};
    }
}

// The first nodes are the row's inputs and then the weights.
INLINE void read_symbols(const ThreadBlock& t) {
    const Arguments& a = t.a;
    for (Word k = t.thread; k < a.n_inputs + a.n_weights; k += t.threads) {
        double value = k < a.n_inputs ? a.inputs[t.row * a.n_inputs + k] : a.weights[k - a.n_inputs];
        a.nodes[t.row * a.n_nodes + k] = value;
    }
}

// Operands: count, and for each node: index, operation, two operands.
INLINE void evaluate_nodes(const ThreadBlock& t, const Word* code) {
    double* nodes = t.a.nodes + t.row * t.a.n_nodes;
    for (Word k = t.thread; k < code[0]; k += t.threads) {
        const Word* node = code + 1 + 4 * k;
        nodes[node[0]] = node[1] == LEAF ? __longlong_as_double((long long)node[2])
                                         : apply_operation(node[1], nodes[node[2]], nodes[node[3]], false).x;
    }
}

// Operands: the node of each slot. A slot gets the cosine and sine of its half angle, and the half angle in units of
// pi.
INLINE void compute_trigonometry(const ThreadBlock& t, const Word* code) {
    for (Word slot = t.thread; slot < t.a.n_slots; slot += t.threads) {
        double sine, cosine;
        sincos(t.a.nodes[t.row * t.a.n_nodes + code[slot]] / 2, &sine, &cosine);
        Real* trig = t.a.trig + 3 * (t.row * t.a.n_slots + slot);
        trig[0] = cosine;
        trig[1] = sine;
        trig[2] = atan2(sine, cosine) * 0.318309886183790671537767526745;
    }
}

// Writes one entry of the row's matrix at `offset`, and the matching entry of its adjoint, which follows it.
INLINE void store_entry(const ThreadBlock& t, Word offset, Word dimension, Word entry, double re, double im) {
    Amplitude* matrix = (Amplitude*)t.a.unitaries + t.row * t.a.unitary_stride + offset;
    matrix[entry] = {(Real)re, (Real)im};
    matrix[(dimension + entry % dimension) * dimension + entry / dimension] = {(Real)re, (Real)-im};
}

// Operands: dimension, offset, and for each entry: the nodes of its real and imaginary parts.
INLINE void assemble_matrix(const ThreadBlock& t, const Word* code) {
    const double* nodes = t.a.nodes + t.row * t.a.n_nodes;
    for (Word entry = t.thread; entry < code[0] * code[0]; entry += t.threads) {
        store_entry(t, code[1], code[0], entry, nodes[code[2 + 2 * entry]], nodes[code[3 + 2 * entry]]);
    }
}

// Operands: whether the targets are values or adjoints, count, and for each: target, first edge, end of edges. Then
// for each edge: operation with the operand index in bit 8, node, two operands; or LEAF, sum, factor; or START, index.
INLINE void gather_edges(const ThreadBlock& t, const Word* code) {
    const Arguments& a = t.a;
    const Word count = code[1], *edges = code + 2 + 3 * count, first = t.row * a.n_nodes;
    for (Word k = t.thread; k < count; k += t.threads) {
        const Word* item = code + 2 + 3 * k;
        double sum = 0;
        for (const Word* edge = edges + 4 * item[1]; edge < edges + 4 * item[2]; edge += 4) {
            if (edge[0] == LEAF) {
                sum += a.sums[t.row * a.n_sums + edge[1]] * __longlong_as_double((long long)edge[2]);
            } else if (edge[0] == START) {
                sum += get_initial_state(t, a.initial_gradients)[edge[1]].re;
            } else if (double adjoint = a.adjoints[first + edge[1]]; adjoint != 0) {
                // A zero adjoint propagates as zero, even if the derivative is infinite.
                sum += adjoint * apply_operation(edge[0] & 255, a.nodes[first + edge[2]], a.nodes[first + edge[3]],
                    edge[0] >> 8).y;
            }
        }
        if (code[0]) {
            ((double*)a.values)[t.row * a.width + item[0]] = sum;
        } else {
            a.adjoints[first + item[0]] = sum;
            if (item[0] < a.n_inputs) a.input_gradients[t.row * a.n_inputs + item[0]] = sum;
        }
    }
}

// Adds each row's weight gradient to the total. Rows are summed in order, so the result is bitwise independent of the
// chunk size.
KERNEL void NAMED(sum_rows)(Arguments a) {
    Word weight = (Word)blockIdx.x * blockDim.x + threadIdx.x;
    if (weight >= a.n_weights) return;
    double sum = a.weight_gradients[weight];
#pragma unroll 16
    for (Word row = 0; row < a.rows; row++) sum += a.adjoints[row * a.n_nodes + a.n_inputs + weight];
    a.weight_gradients[weight] = sum;
}
