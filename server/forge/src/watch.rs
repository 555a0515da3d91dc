//! Knowing which pages changed without looking at them all.
//!
//! A search must see an edit made an instant before it. A watcher that reports from a thread of its own cannot
//! promise that, so the kernel's queue is read when the answer is needed. Only Linux offers this; elsewhere the
//! answer is always "anything may have changed".

pub use platform::Watch;

#[cfg(target_os = "linux")]
mod platform {
    use std::collections::{BTreeSet, HashMap};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    pub struct Watch {
        queue: OwnedFd,
        folders: HashMap<i32, String>,
        complete: bool,
    }

    impl Watch {
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folders: HashMap::new(), complete: true })
        }

        pub fn add(&mut self, root: &Path, folder: &str) {
            let flags = WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MODIFY
                | WatchFlags::ATTRIB
                | WatchFlags::MOVE;
            match inotify::add_watch(&self.queue, root.join(folder), flags) {
                Ok(number) => _ = self.folders.insert(number, folder.to_owned()),
                Err(error) => self.complete &= error == Errno::NOENT,
            }
        }

        /// The files that changed since the last call. `None` if a folder did, or if events were lost.
        pub fn changed(&mut self) -> Option<BTreeSet<String>> {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            let mut paths = BTreeSet::new();
            loop {
                let event = match reader.next() {
                    Err(Errno::AGAIN) => return self.complete.then_some(paths),
                    event => {
                        event.ok().filter(|event| !event.events().contains(ReadFlags::ISDIR))?
                    }
                };
                let folder = self.folders.get(&event.wd())?;
                paths.insert(format!("{folder}/{}", event.file_name()?.to_string_lossy()));
            }
        }

        /// Sleeps until there is something for [`Self::changed`]. False if changes may go unnoticed.
        pub fn wait(&self) -> bool {
            use std::os::fd::AsRawFd;

            let mut queue =
                libc::pollfd { fd: self.queue.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: the pointer is to one valid entry, which outlives the call.
            self.complete && unsafe { libc::poll(&mut queue, 1, -1) } != 0
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub enum Watch {}

    impl Watch {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn add(&mut self, _root: &std::path::Path, _folder: &str) {}

        pub fn changed(&mut self) -> Option<std::collections::BTreeSet<String>> {
            None
        }

        pub fn wait(&self) -> bool {
            false
        }
    }
}
