//! A real terminal, on a tmux server of the test's own.

use super::{Process, World, poll};

pub struct Terminal<'a>(&'a World);

impl<'a> Terminal<'a> {
    /// Runs a shell command in a window of 150 by 40.
    pub fn open(world: &'a World, command: &str) -> Self {
        let terminal = Self(world);
        terminal.tmux(&[
            "set",
            "-g",
            "escape-time",
            "0",
            ";",
            "set",
            "-g",
            "remain-on-exit",
            "on",
            ";",
            "new-session",
            "-d",
            "-x",
            "150",
            "-y",
            "40",
            command,
        ]);
        terminal
    }

    #[track_caller]
    pub fn tmux(&self, arguments: &[&str]) -> String {
        Process::start(self.command().args(arguments)).wait().ok().stdout
    }

    /// By tmux's names, such as `Enter` and `C-c`.
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub fn write(&self, text: &str) {
        self.tmux(&["send-keys", "-l", "--", text]);
    }

    pub fn enter(&self, line: &str) {
        self.write(line);
        self.press(&["Enter"]);
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J"])
    }

    /// Waits until the screen holds `text`, and returns it.
    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        let found = poll(|| Some(self.screen()).filter(|screen| screen.contains(text)));
        found.unwrap_or_else(|| panic!("{text:?} never showed:\n{}", self.screen()))
    }

    fn command(&self) -> std::process::Command {
        let mut command = self.0.program("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.folder.join("tmux"));
        command
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.command().arg("kill-server").output().ok();
    }
}
