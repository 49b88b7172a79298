"""Programs as JAX primitives, which call back into the engine and so work under ``jit``.

There are four: the values, and the Jacobian-vector, vector-Jacobian and Hessian-vector products. The
derivative and the transpose of each are expressed by the others.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ketlearn.pennylane._frameworks import NumPy


class Jax(NumPy):
    """JAX, in its default precision."""

    def to_real(self, value: Any) -> Any:
        """Return the real part."""
        value = value if isinstance(value, jax.Array) else super().to_real(value)
        return jnp.asarray(jnp.real(value) if jnp.iscomplexobj(value) else value, jnp.result_type(float))

    def join_weights(self, values: Sequence[Any]) -> Any:
        """Flatten and concatenate ``values``, in one traced operation if they are all scalars."""
        if values and not any(getattr(value, "shape", ()) for value in values):
            numbers = [
                value if isinstance(value, jax.Array) else NumPy.to_real(self, value) for value in values
            ]
            return self.to_real(jnp.array(numbers))
        return super().join_weights(values)

    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        """Concatenate ``arrays`` along ``axis``."""
        return jnp.concatenate(arrays, axis)

    def call(self, program: Any, rows: Any, weights: Any, width: int) -> Any:
        """Return the values."""
        return _VALUES.bind(rows, weights, program=program, width=width)[0]


def _make_primitive(name: str, compute: Callable[..., Sequence[Any]], returns_gradient: bool) -> Any:
    """Create a primitive whose first arguments are rows and weights, and that returns values or their VJP."""
    primitive = Primitive(f"ketlearn_{name}")
    primitive.multiple_results = True

    def evaluate_abstract(rows: Any, weights: Any, *_: Any, program: Any, width: int) -> list[Any]:
        specs = [rows.shape, weights.shape] if returns_gradient else [(rows.shape[0], width)]
        return [jax.core.ShapedArray(spec, rows.dtype) for spec in specs]

    def run_on_host(*arrays: Any, program: Any, width: int) -> list[Any]:
        pairs = zip(
            compute(program, *map(np.asarray, arrays)),
            evaluate_abstract(*arrays, program=0, width=width),
            strict=True,
        )
        return [np.zeros(spec.shape, spec.dtype) if x is None else x.astype(spec.dtype) for x, spec in pairs]

    def run_callback(*arrays: Any, **params: Any) -> Any:
        # Arrays are passed as bytes. A callback may run on another thread, where JAX would round float64 to
        # float32 if a `with` block is what enabled it.
        dtype = arrays[0].dtype

        def run_on_bytes(*buffers: Any) -> list[Any]:
            results = run_on_host(*(np.array(buffer).view(dtype)[..., 0] for buffer in buffers), **params)
            return [np.ascontiguousarray(result)[..., None].view(np.uint8) for result in results]

        specs = [
            jax.ShapeDtypeStruct((*x.shape, dtype.itemsize), np.uint8)
            for x in evaluate_abstract(*arrays, **params)
        ]
        buffers = [jax.lax.bitcast_convert_type(array.astype(dtype), np.uint8) for array in arrays]
        return [
            jax.lax.bitcast_convert_type(x, dtype) for x in jax.pure_callback(run_on_bytes, specs, *buffers)
        ]

    def apply_batched(
        arrays: Sequence[Any], axes: Sequence[int | None], **params: Any
    ) -> tuple[Any, list[int]]:
        batched_arrays = {
            k: jnp.moveaxis(arrays[k], axis, 0) for k, axis in enumerate(axes) if axis is not None
        }
        if len(arrays) == 2 and list(batched_arrays) == [0]:
            # A map over only the rows is equivalent to a larger batch.
            count, row_count, column_count = batched_arrays[0].shape
            (values,) = primitive.bind(
                batched_arrays[0].reshape(count * row_count, column_count), arrays[1], **params
            )
            return [values.reshape(count, row_count, -1)], [0]
        results = jax.lax.map(
            lambda sliced: primitive.bind(*[sliced.get(k, x) for k, x in enumerate(arrays)], **params),
            batched_arrays,
        )
        return results, [0] * len(results)

    primitive.def_impl(
        lambda *arrays, **params: [jnp.asarray(output) for output in run_on_host(*arrays, **params)]
    )
    primitive.def_abstract_eval(evaluate_abstract)
    mlir.register_lowering(primitive, mlir.lower_fun(run_callback, multiple_results=True))
    batching.primitive_batchers[primitive] = apply_batched
    return primitive


_VALUES = _make_primitive("values", lambda program, x, w: [program(x, w)], False)
_JVP = _make_primitive("rate", lambda program, x, w, dx, dw: [program.vjp(x, w)[1].jvp(dx, dw)], False)
_VJP = _make_primitive("gradient", lambda program, x, w, ct: program.vjp(x, w)[1](ct), True)
_HVP = _make_primitive(
    "curvature", lambda program, x, w, *arrays: program.vjp(x, w)[1].vjp(*arrays)[1:], True
)


def _instantiate_zeros(arrays: Sequence[Any]) -> list[Any]:
    return [ad.instantiate_zeros(array) for array in arrays]


def _values_jvp(primals: Sequence[Any], tangents: Sequence[Any], **params: Any) -> tuple[Any, Any]:
    return _VALUES.bind(*primals, **params), _JVP.bind(*primals, *_instantiate_zeros(tangents), **params)


def _gradient_jvp(primals: Sequence[Any], tangents: Sequence[Any], **params: Any) -> tuple[Any, Any]:
    products = _HVP.bind(*primals, *_instantiate_zeros(tangents[:2]), **params)
    if not isinstance(tangents[2], ad.Zero):
        products = [
            a + b for a, b in zip(products, _VJP.bind(*primals[:2], tangents[2], **params), strict=True)
        ]
    return _VJP.bind(*primals, **params), products


def _make_transpose_rule(transposed: Any, primal_count: int) -> Callable[..., list[Any]]:
    """Create the rule of a primitive that is linear after ``primal_count`` arguments."""

    def rule(cotangents: Sequence[Any], *arrays: Any, **params: Any) -> list[Any]:
        results = [None] * primal_count + transposed.bind(
            *arrays[:primal_count], *_instantiate_zeros(cotangents), **params
        )
        return [
            result if ad.is_undefined_primal(x) else None for x, result in zip(arrays, results, strict=True)
        ]

    return rule


ad.primitive_jvps[_VALUES], ad.primitive_jvps[_VJP] = _values_jvp, _gradient_jvp
ad.primitive_transposes[_JVP] = _make_transpose_rule(_VJP, 2)
ad.primitive_transposes[_VJP] = _make_transpose_rule(_JVP, 2)
ad.primitive_transposes[_HVP] = _make_transpose_rule(_HVP, 3)
