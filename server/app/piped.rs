//! The input that was piped to `run`.
//!
//! A silent pipe is either a slow program (`make | workdsh run`) or something that a CI runner left open and will
//! never write to. The first must not be lost and the second must not hang, so the wait has no end only when there
//! is a sign of the first.

use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::output::note;

/// A longer wait is announced.
const MOMENT: Duration = Duration::from_millis(300);
/// How much longer a pipe that nothing seems to feed may stay silent.
const PATIENCE: Duration = Duration::from_secs(2);

/// `expected` means that the user said that there is input.
pub fn read(expected: bool) -> Result<String> {
    if !expected && (io::stdin().is_terminal() || is_null()) {
        return Ok(String::new());
    }
    let (began, beginning) = mpsc::channel();
    let (ended, end) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock().take(project::MAX_TASK_BYTES as u64 + 1);
        began.send(input.fill_buf().is_ok()).ok();
        let mut bytes = Vec::new();
        ended.send(input.read_to_end(&mut bytes).map(|_| bytes)).ok();
    });
    let bytes = match end.recv_timeout(MOMENT) {
        Ok(bytes) => bytes,
        // At a terminal, someone sees the note and can stop the wait.
        Err(_)
            if expected
                || beginning.try_recv().is_ok()
                || io::stderr().is_terminal()
                || is_fed() =>
        {
            note("Waiting for the end of the input…");
            end.recv()?
        }
        Err(_) => {
            note(&format!(
                "Waiting {} s for input on stdin. `</dev/null` skips this wait, and `-` after the task lifts its limit.",
                PATIENCE.as_secs()
            ));
            if beginning.recv_timeout(PATIENCE).is_err() {
                note("None came, so the task runs without.");
                return Ok(String::new());
            }
            end.recv()?
        }
    };
    Ok(String::from_utf8_lossy(&bytes.context("The piped input could not be read")?).into_owned())
}

/// Whether stdin is `/dev/null`, which says that there is neither input nor anyone to ask.
pub fn is_null() -> bool {
    #[cfg(unix)]
    if let Ok(input) = std::fs::metadata("/dev/stdin") {
        return std::os::unix::fs::FileTypeExt::is_char_device(&input.file_type())
            && !io::stdin().is_terminal();
    }
    false
}

/// Whether stdin is the output of a running program, as in a shell's pipeline. Only Linux tells.
fn is_fed() -> bool {
    let Ok(pipe) = std::fs::read_link("/proc/self/fd/0") else { return false };
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let outputs =
        processes.flat_map(|process| ["fd/1", "fd/2"].map(|output| process.path().join(output)));
    pipe.to_string_lossy().starts_with("pipe:")
        && outputs.flat_map(std::fs::read_link).any(|output| output == pipe)
}
