//! A line on the terminal that shows work which has lasted over a second.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

struct Line {
    stage: Option<String>,
    is_shown: bool,
}

static LINE: Mutex<Line> = Mutex::new(Line { stage: None, is_shown: false });
static BYTES: AtomicU64 = AtomicU64::new(0);

fn line() -> MutexGuard<'static, Line> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work under the name of its stage or, with `None`, with the line hidden because the work uses the terminal.
pub fn during<T>(stage: Option<&str>, work: impl FnOnce() -> T) -> T {
    static TICKER: Once = Once::new();
    TICKER.call_once(|| {
        if io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb") {
            // Without a thread there is just no progress line.
            let _ = std::thread::Builder::new().spawn(tick);
        }
    });
    let outer = enter(stage.map(str::to_owned));
    let result = work();
    enter(outer);
    result
}

fn enter(stage: Option<String>) -> Option<String> {
    let mut line = line();
    if std::mem::take(&mut line.is_shown) {
        let _ = io::stderr().write_all(CLEAR_LINE.as_bytes());
    }
    std::mem::replace(&mut line.stage, stage)
}

fn tick() {
    let start = Instant::now();
    std::thread::sleep(PATIENCE);
    loop {
        let mut line = line();
        if let Some(stage) = &line.stage {
            let (seconds, megabytes) = (start.elapsed().as_secs(), BYTES.load(Ordering::Relaxed) / 1_000_000);
            let _ = write!(
                io::stderr(),
                "{CLEAR_LINE}rankplan: {stage}, {seconds} s, {megabytes} MB read and written"
            );
            line.is_shown = true;
        }
        drop(line);
        std::thread::sleep(TICK);
    }
}

/// A reader or writer whose bytes the line counts.
pub struct Counted<T>(pub T);

fn count(bytes: &usize) {
    BYTES.fetch_add(*bytes as u64, Ordering::Relaxed);
}

impl<T: Read> Read for Counted<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(count)
    }
}

impl<T: Write> Write for Counted<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
