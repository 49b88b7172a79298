//! The threads that process one state together.

use std::ops::Range;

use super::block::Scratch;
use super::vector::Vector;
use crate::Result;
use crate::plan::Plan;
use crate::support::{interrupt, threads};

/// The minimum number of elements in a task.
const MIN_TASK_ELEMENTS: usize = 1 << 11;

/// The maximum number of tasks, unless a task would then exceed [`MAX_TASK_ELEMENTS`].
const TARGET_TASK_COUNT: usize = 32;

/// The maximum number of elements in a task, which bounds the interrupt latency.
const MAX_TASK_ELEMENTS: usize = 1 << 18;

/// Runs the tasks of one pass over a state. The partition depends on the plan, and never on the thread count.
pub struct WorkerGroup<'a, V: Vector> {
    pub simd: V::Isa,
    pub plan: &'a Plan,
    pub threads: usize,
    /// The working memory of the calling thread.
    pub scratch: Scratch<V>,
}

impl<V: Vector> WorkerGroup<'_, V> {
    /// Partitions `0..parts`, the equal parts of a state, into one range for each task.
    pub fn partition(
        &self,
        part_count: usize,
    ) -> impl ExactSizeIterator<Item = Range<usize>> + Send + use<V> {
        let elements = self.plan.elements();
        let task_count = (elements
            / (elements / TARGET_TASK_COUNT).clamp(MIN_TASK_ELEMENTS, MAX_TASK_ELEMENTS))
        .clamp(1, part_count);
        (0..task_count).map(move |task| task * part_count / task_count..(task + 1) * part_count / task_count)
    }

    /// Runs `work` on each task, and passes the results to `merge` in order.
    #[inline]
    pub fn run_tasks<T: Send, R: Send>(
        &mut self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(&mut Scratch<V>, T) -> R + Sync,
        mut merge: impl FnMut(R),
    ) -> Result<()> {
        let (simd, plan, has_multiple_tasks) = (self.simd, self.plan, tasks.len() > 1);
        if has_multiple_tasks && self.threads > 1 {
            let work = |scratch: &mut Scratch<V>, task| Ok::<_, crate::Error>(work(scratch, task));
            threads::map_with(self.threads, tasks, || Scratch::new(simd, plan), work)?
                .into_iter()
                .for_each(merge);
            return Ok(());
        }
        for task in tasks {
            if has_multiple_tasks {
                interrupt::check()?;
            }
            merge(work(&mut self.scratch, task));
        }
        Ok(())
    }
}
