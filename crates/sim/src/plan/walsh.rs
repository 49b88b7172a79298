//! A Walsh-Hadamard transform, pruned to the required coefficients.
//!
//! Phase passes and observables are sums or products of terms that each depend on one parity of the index.
//! Run forward, the transform tabulates them. Run backward, it sums a table against every parity at once.
//! Terms on single qubits cost two operations for each entry, and no set of terms costs more than the full
//! transform.

use std::collections::BTreeSet;

/// The index bits that one table covers. Longer arrays are done in runs, so that the table stays in cache.
pub const TABLE_BITS: usize = 8;

/// One level of butterflies, in place: entries `start + j` and `start + half + j`, for `j < half`.
///
/// Its two operands repeat with periods `even` and `odd`, and only one period of each is stored.
#[derive(Debug, Clone, Copy)]
pub struct Split {
    /// The first entry.
    pub start: usize,
    /// Half the number of entries.
    pub half: usize,
    /// The period of the terms that do not depend on the bit `half`.
    pub even: usize,
    /// The period of those that do.
    pub odd: usize,
}

/// The transform for one set of masks. A mask's coefficient is stored at the index that equals the mask.
#[derive(Debug, Clone)]
pub struct Walsh {
    /// Every entry that holds a coefficient: the masks, and some that must be neutral.
    pub leaves: Vec<usize>,
    /// The butterflies, from coefficients to table.
    pub splits: Vec<Split>,
    /// The period of the table.
    pub period: usize,
}

impl Walsh {
    /// The transform for `masks`, which may repeat.
    pub fn new(masks: impl IntoIterator<Item = usize>) -> Self {
        let masks: Vec<_> = masks.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        let mut walsh = Self { leaves: Vec::new(), splits: Vec::new(), period: 1 };
        walsh.period = walsh.build(0, &masks);
        walsh
    }

    /// Adds the work for sorted `masks` that share the high bits `start`, and returns their table's period.
    fn build(&mut self, start: usize, masks: &[usize]) -> usize {
        let Some(top) = masks.last().and_then(|highest| (highest - start).checked_ilog2()) else {
            self.leaves.push(start);
            return 1;
        };
        let half = 1 << top;
        let (even, odd) = masks.split_at(masks.partition_point(|&mask| mask < start + half));
        let (even, odd) = (self.build(start, even), self.build(start + half, odd));
        self.splits.push(Split { start, half, even, odd });
        2 * half
    }
}
