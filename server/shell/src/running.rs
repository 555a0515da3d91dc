//! A command between its start and its end.

use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::AsyncReadExt;
use tokio::sync::Notify;

use crate::Output;
use crate::process::{Child, Reader};

/// What a pipe holds on Linux.
const CHUNK_BYTES: usize = 64 * 1024;

/// The output that nobody has read yet.
#[derive(Default)]
pub(crate) struct Unread {
    pub output: Mutex<Output>,
    pub grew: Notify,
}

impl Unread {
    pub fn take(&self) -> Output {
        std::mem::take(&mut self.output.lock().unwrap())
    }
}

pub(crate) struct Running {
    pub child: Child,
    pub unread: Arc<Unread>,
    /// Until every process has closed it.
    pipe: Option<Reader>,
    status: Option<i32>,
    chunk: Vec<u8>,
}

impl Running {
    pub fn new(child: Child, pipe: Reader) -> Self {
        let chunk = Vec::with_capacity(CHUNK_BYTES);
        Self { child, unread: Arc::default(), pipe: Some(pipe), status: None, chunk }
    }

    /// Collects output until the shell exits.
    pub async fn exited(&mut self) -> io::Result<i32> {
        loop {
            if let Some(status) = self.status {
                return Ok(status);
            }
            tokio::select! {
                status = self.child.wait() => self.status = Some(status?),
                () = read(&mut self.pipe, &mut self.chunk, &self.unread), if self.pipe.is_some() => {}
            }
        }
    }

    /// Collects output until no process is left to write any.
    pub async fn drained(&mut self) {
        while self.pipe.is_some() {
            read(&mut self.pipe, &mut self.chunk, &self.unread).await;
        }
    }
}

async fn read(pipe: &mut Option<Reader>, chunk: &mut Vec<u8>, unread: &Unread) {
    let Some(reader) = pipe else { return };
    chunk.clear();
    if reader.read_buf(chunk).await.unwrap_or_default() == 0 {
        *pipe = None;
    } else {
        unread.output.lock().unwrap().push(chunk);
        unread.grew.notify_waiters();
    }
}
