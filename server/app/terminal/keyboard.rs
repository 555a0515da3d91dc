//! Reading keys without waiting for them, so that the terminal can be handed back at any moment.

use super::keys::{Decoder, Key};

pub use system::Modes;

/// While it lives, keys are not echoed. Ctrl-C is still a signal.
pub struct Keyboard {
    modes: Modes,
    decoder: Decoder,
}

impl Keyboard {
    pub fn take() -> Option<Self> {
        let modes = Modes::save()?;
        modes.take_keys();
        Some(Self { modes, decoder: Decoder::default() })
    }

    /// The keys since the last call.
    pub fn keys(&mut self) -> Vec<Key> {
        self.modes.waiting().map_or(vec![Key::EndOfInput], |bytes| self.decoder.feed(&bytes))
    }
}

#[cfg(unix)]
mod system {
    use std::fs::File;
    use std::io::{self, IsTerminal, Read, Write};
    use std::os::fd::{AsFd, AsRawFd};

    /// How the terminal was set. Dropping this sets it so again.
    pub struct Modes {
        terminal: File,
        saved: libc::termios,
    }

    impl Modes {
        /// Nothing if there is no terminal, or if this is a background job, which must leave it alone.
        pub fn save() -> Option<Self> {
            let terminal = match io::stdin() {
                input if input.is_terminal() => input.as_fd().try_clone_to_owned().ok()?.into(),
                _ => File::options().read(true).write(true).open("/dev/tty").ok()?,
            };
            // SAFETY: the descriptor is open, and all zeros is a valid `termios`.
            unsafe {
                let mut saved = std::mem::zeroed();
                let is_ours =
                    [-1, libc::getpgrp()].contains(&libc::tcgetpgrp(terminal.as_raw_fd()));
                (is_ours && libc::tcgetattr(terminal.as_raw_fd(), &mut saved) == 0)
                    .then(|| Self { terminal, saved })
            }
        }

        pub(super) fn take_keys(&self) {
            let mut modes = self.saved;
            modes.c_lflag &= !(libc::ICANON | libc::ECHO);
            // A read then never waits.
            (modes.c_cc[libc::VMIN], modes.c_cc[libc::VTIME]) = (0, 0);
            // After Ctrl-Z the shell would not hand these modes back.
            modes.c_cc[libc::VSUSP] = libc::_POSIX_VDISABLE;
            self.set(&modes, "\x1b[?2004h");
        }

        /// Fails when the terminal is gone.
        pub(super) fn waiting(&self) -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            (&self.terminal).take(1 << 20).read_to_end(&mut bytes).map(|_| bytes)
        }

        /// `paste` turns the marks around pasted text on or off.
        fn set(&self, modes: &libc::termios, paste: &str) {
            // SAFETY: the descriptor is open, and `modes` is only read.
            unsafe { libc::tcsetattr(self.terminal.as_raw_fd(), libc::TCSANOW, modes) };
            if !console::is_dumb() {
                (&self.terminal).write_all(paste.as_bytes()).ok();
            }
        }
    }

    impl Drop for Modes {
        fn drop(&mut self) {
            self.set(&self.saved, "\x1b[?2004l");
        }
    }
}

#[cfg(windows)]
mod system {
    use std::io::{self, IsTerminal};

    // The C runtime reads the console without echo, and with no mode to set.
    unsafe extern "C" {
        safe fn _kbhit() -> i32;
        safe fn _getwch() -> u16;
    }

    pub struct Modes;

    impl Modes {
        pub fn save() -> Option<Self> {
            io::stderr().is_terminal().then_some(Self)
        }

        pub(super) fn take_keys(&self) {}

        pub(super) fn waiting(&self) -> io::Result<Vec<u8>> {
            let units: Vec<_> = std::iter::from_fn(|| (_kbhit() != 0).then(|| _getwch())).collect();
            Ok(String::from_utf16_lossy(&units).into_bytes())
        }
    }
}
