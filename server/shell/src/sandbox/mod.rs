//! What a command may touch.
//!
//! `policy` lists the paths, for every system. `linux` or `seatbelt` has the kernel enforce them.
//! `tripwire` notices, and puts back, changes to what the kernel could not hold fixed.

#[cfg(unix)]
mod confined;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(unix)]
mod obstacle;
#[cfg(unix)]
mod places;
#[cfg(unix)]
mod policy;
#[cfg(unix)]
mod repository;
#[cfg(all(unix, not(target_os = "linux")))]
mod seatbelt;
#[cfg(unix)]
mod tripwire;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use confined::Tampering;
#[cfg(target_os = "linux")]
pub(crate) use linux::Cloned;
#[cfg(windows)]
pub use windows::Tampering;
#[cfg(windows)]
pub(crate) use windows::{Sandbox, Watch};
#[cfg(unix)]
pub(crate) use {confined::Sandbox, confined::Watch};
