//! A test's world: a temporary HOME, a project in it, and a scripted model.
//!
//! ```ignore
//! let world = World::new().file("a.txt", "one").script([call("read_file", json!({"path": "a.txt"})), text("Done.")]);
//! let run = world.task("Read it").ok();
//! assert_has(&run.results()[0], "one");
//! ```

mod editor;
mod editor_state;
mod model;
mod process;
mod tmux;
mod world;

use std::time::{Duration, Instant};

pub use editor::*;
pub use editor_state::*;
pub use model::*;
pub use process::*;
pub use serde_json::{Value, json};
pub use tmux::*;
pub use world::*;

/// Only a failing test ever waits this long.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Polls until `probe` finds something.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    poll(probe).unwrap_or_else(|| panic!("timed out waiting for {what}"))
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    while began.elapsed() < DEADLINE {
        if let Some(found) = probe() {
            return Some(found);
        }
        std::thread::sleep(
            (began.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(100)),
        );
    }
    None
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "no {part:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
}
