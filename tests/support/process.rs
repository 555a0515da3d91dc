//! A program that a test started, and what it printed.

use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::Value;

use super::poll;

/// It is killed when dropped.
pub struct Process {
    pub child: Child,
    stdout: Pipe,
    stderr: Pipe,
}

struct Pipe {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Pipe {
    fn drain(mut source: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = bytes.clone();
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = source.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}

impl Process {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let spawned = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| {
            panic!("cannot start {:?} (scripts/test installs it): {error}", command.get_program())
        });
        Self {
            stdout: Pipe::drain(child.stdout.take().unwrap()),
            stderr: Pipe::drain(child.stderr.take().unwrap()),
            child,
        }
    }

    /// Waits until stdout holds `text`, and returns all of it so far.
    #[track_caller]
    pub fn printed(&self, text: &str) -> String {
        let found = poll(|| Some(self.stdout.text()).filter(|stdout| stdout.contains(text)));
        found.unwrap_or_else(|| {
            panic!("{text:?} was never printed:\n{}\n{}", self.stdout.text(), self.stderr.text())
        })
    }

    /// Waits for the first event of a type that `--json` prints.
    #[track_caller]
    pub fn event(&self, event_type: &str) -> Value {
        super::wait_for(event_type, || {
            events(&self.stdout.text()).into_iter().find(|event| event["type"] == event_type)
        })
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: `kill` touches no memory, and the id is that of a child that has not been waited for.
        unsafe { libc::kill(self.child.id() as i32, signal) };
    }

    /// The most memory that it has held so far, in KiB.
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok())
            .unwrap()
    }

    /// Also waits for its output to close, so a child that it left behind fails the test.
    #[track_caller]
    pub fn wait(mut self) -> Run {
        let status = poll(|| {
            self.child
                .try_wait()
                .unwrap()
                .filter(|_| self.stdout.reader.is_finished() && self.stderr.reader.is_finished())
        });
        let (stdout, stderr) = (self.stdout.text(), self.stderr.text());
        let status = status.unwrap_or_else(|| panic!("it did not end:\n{stdout}\n{stderr}"));
        Run { code: status.code(), stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[derive(Debug)]
pub struct Run {
    /// None when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// The events of a type that `--json` printed.
    pub fn events(&self, event_type: &str) -> Vec<Value> {
        events(&self.stdout).into_iter().filter(|event| event["type"] == event_type).collect()
    }

    /// One text field of those events.
    #[track_caller]
    pub fn texts(&self, event_type: &str, field: &str) -> Vec<String> {
        self.events(event_type)
            .iter()
            .map(|event| event[field].as_str().unwrap().to_owned())
            .collect()
    }

    /// What each tool call gave the model.
    pub fn results(&self) -> Vec<String> {
        self.texts("tool_finished", "output")
    }

    /// The answer, or why the turn stopped.
    #[track_caller]
    pub fn ending(&self) -> String {
        self.texts("turn_ended", "text").pop().unwrap_or_else(|| panic!("no turn ended: {self:?}"))
    }

    #[track_caller]
    pub fn session(&self) -> String {
        self.texts("turn_started", "session").remove(0)
    }
}

/// Every whole line must be JSON.
fn events(stdout: &str) -> Vec<Value> {
    let lines = stdout.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    lines
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not an event: {line}")))
        .collect()
}
