//! A server's process and all that it starts, none of which outlives WorkDSH.

use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use super::server::Setup;

/// How long a server has to go after each of: the end of its input, SIGTERM, SIGKILL.
pub(super) const GRACE: Duration = Duration::from_millis(700);
const TAIL_BYTES: usize = 2000;

pub(super) struct Process {
    child: Box<dyn ChildWrapper>,
    /// Leads the server's process group, on Unix.
    keeper: Option<Child>,
    stderr: watch::Receiver<Vec<u8>>,
}

impl Process {
    pub fn start(
        program: &str,
        Setup { config, around, .. }: &Setup,
    ) -> Result<(Self, (ChildStdout, ChildStdin))> {
        let folder = config.cwd.as_ref().map_or(around.root.clone(), |cwd| around.root.join(cwd));
        ensure!(folder.is_dir(), "the folder {} does not exist. Correct `cwd`.", folder.display());
        let mut command = Command::new(program);
        command.args(config.args.iter().map(|arg| &arg.0)).current_dir(folder);
        for (name, value) in std::env::vars_os() {
            if shell::withheld(&name.to_string_lossy(), &value.to_string_lossy(), &around.keys) {
                command.env_remove(name);
            }
        }
        command.envs(config.env.iter().map(|(name, value)| (name, &value.0)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

        let mut command = CommandWrap::from(command);
        let keeper = tether(&mut command)?;
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound if program.contains(' ') => {
                anyhow!("command not found. Put only the program in `command`, and its arguments in `args`.")
            }
            ErrorKind::NotFound => anyhow!("command not found: `{program}`. Install it, or give its full path."),
            ErrorKind::PermissionDenied => anyhow!("permission denied to run `{program}`. Make it executable."),
            _ => anyhow!("cannot start `{program}`: {error}."),
        })?;
        let pipes = (child.stdout().take().expect("piped"), child.stdin().take().expect("piped"));
        let (tail, stderr) = watch::channel(Vec::new());
        tokio::spawn(keep_tail(child.stderr().take().expect("piped"), tail));
        Ok((Self { child, keeper, stderr }, pipes))
    }

    /// Call it with the pipes closed. Returns how the process ended and the end of its stderr, as further lines.
    pub async fn stop(mut self) -> String {
        let status = timeout(GRACE, self.child.wait()).await.ok().and_then(Result::ok);
        if let Some(mut keeper) = self.keeper.take() {
            let mut orders = keeper.stdin.take().expect("piped");
            for _signal in ["TERM", "KILL"] {
                let _ = orders.write_all(b"\n").await;
                let _ = timeout(GRACE, self.gone()).await;
            }
            let _ = timeout(GRACE, keeper.wait()).await;
        } else {
            let _ = self.child.start_kill();
            let _ = timeout(GRACE, self.gone()).await;
        }

        let mut words = String::new();
        words.extend(
            status
                .filter(|status| !status.success())
                .map(|status| format!("\nIt ended with {status}.")),
        );
        let stderr = String::from_utf8_lossy(&self.stderr.borrow())
            .replace(|c: char| c.is_control() && c != '\n', "");
        if !stderr.trim().is_empty() {
            words += &format!("\nThe end of its stderr:\n{}", stderr.trim());
        }
        words
    }

    /// A launcher such as `npx` may end before the server that it started, which holds stderr open.
    async fn gone(&mut self) {
        let _ = self.child.wait().await;
        while self.stderr.changed().await.is_ok() {}
    }
}

/// Puts the server in the process group of a shell that waits on a pipe from us. The shell signals the group at each
/// line, and also when the pipe closes, which it does however WorkDSH ends.
#[cfg(unix)]
fn tether(command: &mut CommandWrap) -> Result<Option<Child>> {
    let mut keeper = Command::new("/bin/sh");
    keeper.args([
        "-c",
        "trap '' TERM HUP INT; read _; kill -TERM 0; read _ || sleep 1; kill -KILL 0",
    ]);
    keeper.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).current_dir("/");
    let keeper = keeper
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    command.command_mut().process_group(keeper.id().expect("not waited for yet").cast_signed());
    Ok(Some(keeper))
}

/// Windows ends a job when its last handle closes.
#[cfg(windows)]
fn tether(command: &mut CommandWrap) -> Result<Option<Child>> {
    command.wrap(process_wrap::tokio::KillOnDrop).wrap(process_wrap::tokio::JobObject);
    Ok(None)
}

/// Reads all the time, because a server blocks once this pipe is full.
async fn keep_tail(mut stderr: ChildStderr, tail: watch::Sender<Vec<u8>>) {
    let mut buffer = vec![0; 32 << 10];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        tail.send_modify(|tail| {
            tail.extend_from_slice(&buffer[..length]);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        });
    }
}
