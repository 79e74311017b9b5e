//! `--timings`: how long each stage of a command takes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

static ENABLED: AtomicBool = AtomicBool::new(false);

pub fn enable() {
    ENABLED.store(true, Ordering::Relaxed);
}

/// Runs one stage of a command.
pub fn stage<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    if ENABLED.load(Ordering::Relaxed) {
        crate::output::remark(&format!("{name} took {:.4}s", start.elapsed().as_secs_f64()));
    }
    result
}
