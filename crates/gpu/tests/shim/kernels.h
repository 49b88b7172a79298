// The kernels' source, in the order of `compile.rs`. It is included once for each precision.
#include "../../cuda/thread_block.cu"
#include "../../cuda/initial_state.cu"
#include "../../cuda/tape.cu"
#include "../../cuda/exponential.cu"
#include "../../cuda/walsh.cu"
#include "../../cuda/gates.cu"
#include "../../cuda/readout.cu"
#include "../../cuda/run.cu"
#include "../../cuda/gram.cu"

static Function functions[] = {
    {"run_" NAME, [](void* arguments) { NAMED(run)(*(Arguments*)arguments); }},
    {"sum_rows_" NAME, [](void* arguments) { NAMED(sum_rows)(*(Arguments*)arguments); }},
    {"products_" NAME, [](void* arguments) { NAMED(products)(*(Products*)arguments); }},
};
