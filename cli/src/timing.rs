//! The stages of a command: what `--timings` logs, and what the progress line names.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

static ENABLED: AtomicBool = AtomicBool::new(false);

pub fn enable() {
    ENABLED.store(true, Ordering::Relaxed);
}

/// Runs one stage of a command.
pub fn stage<T>(name: &str, work: impl FnOnce() -> T) -> T {
    timed(name, || crate::progress::during(Some(name), work))
}

/// Runs a stage without a progress line, as one must that reads from or writes to the terminal.
pub fn timed<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    if ENABLED.load(Ordering::Relaxed) {
        crate::output::remark(&format!("{name} took {:.4}s", start.elapsed().as_secs_f64()));
    }
    result
}
