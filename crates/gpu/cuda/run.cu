// The bytecode interpreter kernel. Each instruction is its opcode, its length in words, and its operands.

// Mirrors `Opcode` in `bytecode/writer.rs`, and `Array` in `bytecode/transfers.rs`.
enum Opcode {
    END, SYMBOLS, EVALUATE, TRIGONOMETRY, GATHER, LOAD, STORE, ROTATE, PHASES, MULTIPLY, CROSS,
    EXPECT, SEED, PROBABILITIES, SEED_PROBABILITIES, REDUCE_PARTIALS, CLEAR_INITIAL_STATE, ENCODE,
    PULL_BACK_DENSITY, EXPONENTIATE,
    ASSEMBLE_MATRIX,
};
enum Array { BASIS_STATE, INITIAL, INITIAL_GRADIENTS, VALUES, COTANGENT, PSI_BUFFER, LAMBDA_BUFFER, CHECKPOINTS };

// Operands: one state, an array, the first index, a basis for the block index, and a basis for the position.
//
// The caller's arrays are always complex. BASIS_STATE is a virtual array that is 1 at index 0.
template <bool STORING>
INLINE void transfer_block(const ThreadBlock& t, const Word* code) {
    const Arguments& a = t.a;
    const Word array = code[1], complex = array < PSI_BUFFER || a.complex, *inner = code + 3 + a.grid_bits;
    const Word row = array < CHECKPOINTS ? t.row : (array - CHECKPOINTS) * a.rows + t.row;
    Real* memory = array == INITIAL_GRADIENTS  ? a.initial_gradients
                   : array == VALUES    ? (Real*)a.values
                   : array == COTANGENT ? (Real*)a.cotangent
                   : array == PSI_BUFFER    ? a.psi
                   : array == LAMBDA_BUFFER ? a.lambda
                                        : a.checkpoints;
    Real* state = t.state(code[0]);
    if (t.thread >= t.size) return;
    const Word thread_offset = code[2] ^ combine(code + 3, t.block) ^ combine(inner, t.thread);
    // Issue all loads before waiting for the first.
    Amplitude loaded[AMPLITUDES_PER_THREAD];
#pragma unroll
    for (int k = 0; k < AMPLITUDES_PER_THREAD; k++) {
        const Index position = t.thread + k * t.threads;
        if (position >= t.size) break;
        const Word index = thread_offset ^ combine(inner + t.thread_bits, k),
            offset = ((row << a.state_bits) + index) << complex;
        if (STORING) {
            const Amplitude value = t.get(state, position);
            if (complex) *(Amplitude*)(memory + offset) = value;
            else memory[offset] = value.re;
        } else if (array == BASIS_STATE) {
            loaded[k] = {(Real)(index == 0), 0};
        } else if (array == INITIAL) {
            loaded[k] = load_initial_entry(t, index);
        } else if (complex) {
            loaded[k] = *(const Amplitude*)(memory + offset);
        } else {
            loaded[k] = {memory[offset], 0};
        }
    }
#pragma unroll
    for (int k = 0; k < AMPLITUDES_PER_THREAD; k++) {
        if (!STORING && t.thread + k * t.threads < t.size) t.set(state, t.thread + k * t.threads, loaded[k]);
    }
}

KERNEL void NAMED(run)(Arguments a) {
    SHARED_MEMORY(shared);
    const Index size = 1u << a.block_bits, block = blockIdx.x & ((1u << a.grid_bits) - 1);
    const Index thread_bits = __ffsll(blockDim.x) - 1;
    const ThreadBlock t{a, blockIdx.x >> a.grid_bits, block, size, threadIdx.x, blockDim.x, thread_bits, shared,
        shared + (size << a.complex)};
    for (const Word* instruction = a.code; instruction[0] != END; instruction += instruction[1]) {
        const Word* code = instruction + 2;
        switch (instruction[0]) {
            case SYMBOLS: read_symbols(t); break;
            case EVALUATE: evaluate_nodes(t, code); break;
            case TRIGONOMETRY: compute_trigonometry(t, code); break;
            case GATHER: gather_edges(t, code); break;
            case LOAD: transfer_block<false>(t, code); break;
            case STORE: transfer_block<true>(t, code); break;
            case ROTATE:
                if (code[4] == 1) apply_rotations<1>(t, code);
                else if (code[4] == 2) apply_rotations<2>(t, code);
                else if (code[4] == 3) apply_rotations<3>(t, code);
                else apply_rotations<4>(t, code);
                break;
            case PHASES: apply_phases(t, code); break;
            case MULTIPLY: apply_matrix(t, code); break;
            case CROSS: accumulate_cross(t, code); break;
            case EXPECT: accumulate_expectations(t, code); break;
            case SEED: seed_expectations(t, code); break;
            case PROBABILITIES: accumulate_probabilities(t, code); break;
            case SEED_PROBABILITIES: seed_probabilities(t, code); break;
            case REDUCE_PARTIALS: reduce_partials(t, code); break;
            case CLEAR_INITIAL_STATE: clear_initial_state(t); break;
            case ENCODE: encode_amplitudes(t, code); break;
            case PULL_BACK_DENSITY: pull_back_density(t); break;
            case EXPONENTIATE: exponentiate(t, code); break;
            case ASSEMBLE_MATRIX: assemble_matrix(t, code); break;
        }
        __syncthreads();
    }
}
