//! Running a pruned [`Walsh`] transform.

use crate::backend::cpu::vector::Vector;
use crate::plan::walsh::{Split, Walsh};

/// Transforms the coefficients at the leaves into one period of the table.
///
/// `butterfly(a, b)` returns `a` combined with `b`, and `a` combined with the inverse of `b`.
#[inline(always)]
pub fn synthesize<T: Copy>(walsh: &Walsh, table: &mut [T], butterfly: impl Fn(T, T) -> (T, T)) {
    for &Split { start, half, even, odd } in &walsh.splits {
        let (low, high) = table[start..start + 2 * half].split_at_mut(half);
        // In descending order, so that the operands at the start of each half are overwritten last.
        for j in (0..half).rev() {
            (low[j], high[j]) = butterfly(low[j & (even - 1)], high[j & (odd - 1)]);
        }
    }
}

/// Writes to each leaf the sum of `table` weighted by that mask's signs. The table's length is a power of two.
#[inline(always)]
pub fn analyze<V: Vector>(walsh: &Walsh, table: &mut [V]) {
    sum_periods(table, walsh.period);
    for &Split { start, half, even, odd } in walsh.splits.iter().rev() {
        let (low, high) = table[start..start + 2 * half].split_at_mut(half);
        if odd == 1 && half >= 2 {
            // Fast path for a term on one qubit, whose differences need not be stored.
            let mut sums = [V::broadcast(low[0].token(), 0.0); 2];
            for (low, high) in low.as_chunks_mut::<2>().0.iter_mut().zip(high.as_chunks::<2>().0) {
                for j in 0..2 {
                    (low[j], sums[j]) = (low[j] + high[j], sums[j] + (low[j] - high[j]));
                }
            }
            high[0] = sums[0] + sums[1];
        } else {
            for (low, high) in low.iter_mut().zip(&mut *high) {
                (*low, *high) = (*low + *high, *low - *high);
            }
            sum_periods(high, odd);
        }
        sum_periods(low, even);
    }
}

/// Adds all periods of `table` into the first.
#[inline(always)]
fn sum_periods<V: Vector>(mut table: &mut [V], period: usize) {
    while table.len() > period {
        let (low, high) = table.split_at_mut(table.len() / 2);
        for (low, high) in low.iter_mut().zip(high) {
            *low += *high;
        }
        table = low;
    }
}
