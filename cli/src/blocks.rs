//! Writing a large result while the rest of it is being made.
//!
//! For a rankfile of a million ranks, the kernel takes as long as the formatting does. A second thread hides
//! one behind the other, and blocks of one size keep the writes on page boundaries.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope, ScopedJoinHandle};

const BLOCK_BYTES: usize = 1 << 18;
/// Blocks that may wait for the sink, besides the one that is being filled.
const SPARE_BLOCKS: usize = 3;

/// Passes all that `content` writes on to the sink. A result of less than a block starts no thread.
pub fn write(
    sink: impl Write + Send,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    thread::scope(|scope| {
        let mut blocks = Blocks { scope, block: Vec::new(), sink: Some(sink), writer: None };
        let made = content(&mut blocks);
        // If the sink failed, that is why the content did.
        blocks.finish().and(made)
    })
}

struct Blocks<'scope, 'env, W> {
    scope: &'scope Scope<'scope, 'env>,
    block: Vec<u8>,
    /// Until the writer takes it.
    sink: Option<W>,
    writer: Option<Writer<'scope>>,
}

struct Writer<'scope> {
    full: Sender<Vec<u8>>,
    empty: Receiver<Vec<u8>>,
    thread: ScopedJoinHandle<'scope, io::Result<()>>,
}

impl<'scope, W: Write + Send + 'scope> Blocks<'scope, '_, W> {
    fn hand_over(&mut self) -> io::Result<()> {
        if let Some(mut sink) = self.sink.take() {
            let ((full, to_write), (written, empty)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
            (0..SPARE_BLOCKS).for_each(|_| drop(written.send(Vec::with_capacity(BLOCK_BYTES))));
            let work = move || {
                to_write
                    .into_iter()
                    .try_for_each(|block| sink.write_all(&block).map(|()| drop(written.send(block))))
            };
            self.writer =
                Some(Writer { full, empty, thread: thread::Builder::new().spawn_scoped(self.scope, work)? });
        }
        let exchange = |writer: &Writer<'_>| {
            writer.full.send(std::mem::take(&mut self.block)).ok()?;
            writer.empty.recv().ok()
        };
        self.block = self.writer.as_ref().and_then(exchange).ok_or(io::ErrorKind::Other)?;
        self.block.clear();
        Ok(())
    }

    fn finish(self) -> io::Result<()> {
        let Some(Writer { full, thread, .. }) = self.writer else {
            return self.sink.map_or(Ok(()), |mut sink| sink.write_all(&self.block));
        };
        drop((full.send(self.block), full));
        thread.join().expect("the writer only writes")
    }
}

impl<'scope, W: Write + Send + 'scope> Write for Blocks<'scope, '_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == BLOCK_BYTES {
            self.hand_over()?;
        }
        let fitting = bytes.len().min(BLOCK_BYTES - self.block.len());
        self.block.extend_from_slice(&bytes[..fitting]);
        Ok(fitting)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
