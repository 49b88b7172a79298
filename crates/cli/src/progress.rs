//! The progress bar of a long fit.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ketlearn::estimator::progress::{Progress, Stage};

/// The bar is not shown for a fit that takes less than this.
const DELAY: Duration = Duration::from_millis(500);

/// Creates a callback that draws on standard error if that is a terminal, and clears its line when it is dropped.
pub fn make_bar() -> impl FnMut(&Progress) -> ControlFlow<()> {
    let start = Instant::now();
    let mut bar = None;
    move |progress| {
        if start.elapsed() >= DELAY {
            let bar = bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {msg}, {eta} left");
                (ProgressBar::new(progress.steps as u64).with_finish(ProgressFinish::AndClear))
                    .with_style(style.expect("the template is valid"))
            });
            let stage = if progress.stage == Stage::Tuning { "tuning" } else { "training" };
            bar.set_message(format!("{stage} loss {:.4}", progress.loss));
            bar.set_position(progress.step as u64);
        }
        ControlFlow::Continue(())
    }
}
