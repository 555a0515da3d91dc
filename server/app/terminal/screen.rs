//! Lines that scroll away, above a few that are redrawn.

use std::io::Write;

use console::Term;

pub struct Screen {
    terminal: Term,
    is_terminal: bool,
    live: Vec<String>,
}

impl Screen {
    /// Styles are on from now on if this stream takes them.
    pub fn new(terminal: Term) -> Self {
        console::set_colors_enabled(match terminal.target() {
            console::TermTarget::Stderr => console::colors_enabled_stderr(),
            _ => console::colors_enabled(),
        });
        Self { is_terminal: terminal.is_term(), terminal, live: Vec::new() }
    }

    /// One that treats even a terminal as a file.
    pub fn plain(terminal: Term) -> Self {
        Self { terminal, is_terminal: false, live: Vec::new() }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn can_redraw(&self) -> bool {
        self.is_terminal() && !console::is_dumb()
    }

    /// Off a terminal lines have no end.
    pub fn width(&self) -> usize {
        if self.is_terminal() { self.terminal.size().1.into() } else { usize::MAX }
    }

    /// Adds the lines `settled`, and replaces the live ones. The cursor rests at the end of the last.
    pub fn draw(&mut self, settled: &str, mut live: Vec<String>) {
        // The cursor cannot go back to a line that has scrolled away.
        let room = if self.can_redraw() {
            usize::from(self.terminal.size().0).saturating_sub(1)
        } else {
            0
        };
        live.drain(..live.len().saturating_sub(room));
        if settled.is_empty() && live == self.live {
            return;
        }
        let mut frame = match self.live.len() {
            0 => String::new(),
            1 => "\r\x1b[J".into(),
            rows => format!("\r\x1b[{}A\x1b[J", rows - 1),
        };
        frame += settled;
        if !live.is_empty() {
            // With wrapping off, each line takes exactly one row.
            frame += &format!("\x1b[?7l{}\x1b[?7h", live.join("\n"));
        }
        self.live = live;
        // The work goes on when nobody reads its progress.
        self.terminal.write_all(frame.as_bytes()).ok();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.draw("", Vec::new());
    }
}
