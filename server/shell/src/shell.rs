//! One session's commands.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::time::timeout;

use crate::environment::{self, Environment};
use crate::jobs::Jobs;
use crate::process::{Launch, Processes, reader};
use crate::running::Running;
use crate::sandbox::{Sandbox, Tampering, Watch};
use crate::{Output, Verdict};

/// Linux takes no argument of more than 128 KiB.
const MAX_COMMAND_BYTES: usize = 100_000;

/// How long a process may hold the output open after the shell is gone, before it counts as a job.
const GRACE: Duration = Duration::from_millis(100);

/// How long the start of a background command waits for its first words.
const FIRST_WORDS: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Settings {
    /// Canonical.
    pub workspace: PathBuf,
    /// Every command has the network.
    pub network: bool,
    /// More that commands may write to. `~` is the home folder; a relative path is in the workspace.
    pub writable: Vec<PathBuf>,
    /// WorkDSH's home folder and settings file, which no command reads or changes.
    pub own: Vec<PathBuf>,
    /// No variable that holds one of these reaches a command, whatever its name.
    pub keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Sandbox,
    /// In the sandbox, with the machine's network.
    Network,
    Outside,
}

/// How long to wait for a job.
#[derive(Clone, Copy, Debug)]
pub enum Wait {
    ForNews(Duration),
    ForEnd(Duration),
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    TimedOut,
    Stopped,
    Running,
}

pub struct Report {
    pub ending: Ending,
    /// What was written since the last report.
    pub output: Output,
    /// The job under which the command, or something that it started, runs on.
    pub job: Option<usize>,
    pub access: Access,
    pub tampering: Option<Tampering>,
}

/// Dropping it ends every process that it started.
pub struct Shell {
    settings: Settings,
    environment: OnceLock<Environment>,
    jobs: Jobs,
    processes: Processes,
    /// Or why there is none.
    sandbox: tokio::sync::Mutex<Option<Result<Arc<Sandbox>, String>>>,
}

impl Shell {
    /// Does no work: that waits for the first command.
    pub fn new(settings: Settings) -> Self {
        let (jobs, processes) = (Jobs::default(), Processes::new());
        Self { settings, environment: OnceLock::new(), jobs, processes, sandbox: None.into() }
    }

    pub fn is_online(&self, access: Access) -> bool {
        self.settings.network || access != Access::Sandbox
    }

    pub fn screen(&self, command: &str) -> Result<Verdict> {
        ensure!(!command.trim().is_empty(), "The command is empty.");
        ensure!(!command.contains('\0'), "The command holds a NUL character. Leave it out.");
        ensure!(
            command.len() <= MAX_COMMAND_BYTES,
            "The command has {} bytes; the limit is {MAX_COMMAND_BYTES}. Put it in a file and run that.",
            command.len()
        );
        let home = environment::home().unwrap_or_default();
        Ok(crate::screen::screen(command, &self.settings.workspace, &home))
    }

    /// What confines commands, or why nothing does.
    pub async fn confinement(&self) -> Result<&'static str, String> {
        Ok(self.sandbox().await?.describe())
    }

    /// What the model should know if the sandbox is the likely cause of this output.
    pub async fn obstacle(
        &self,
        command: &str,
        output: &str,
        access: Access,
    ) -> Option<&'static str> {
        let sandbox = self.sandbox().await.ok().filter(|_| access != Access::Outside)?;
        sandbox.obstacle(command, output, self.is_online(access))
    }

    /// Runs a command to its end, or for `limit`. Dropping the future ends the command.
    pub async fn run(&self, command: &str, access: Access, limit: Duration) -> Result<Report> {
        // In this order the command is killed before the watch looks, if the future is dropped.
        let (watch, mut running) = self.start(command, access).await?;
        let unread = running.unread.clone();
        let ending = match timeout(limit, running.exited()).await {
            Ok(status) => Ending::Exited(status?),
            Err(_) => {
                running.child.kill().await;
                Ending::TimedOut
            }
        };
        let open = timeout(GRACE, running.drained()).await.is_err() && ending != Ending::TimedOut;
        let job = if open {
            Some(self.jobs.adopt(running, access))
        } else {
            running.child.release();
            None
        };
        let tampering = self.finish(watch);
        Ok(Report { ending, output: unread.take(), job, access, tampering })
    }

    /// Starts a command that runs until it is stopped or the session ends.
    pub async fn run_in_background(&self, command: &str, access: Access) -> Result<Report> {
        self.jobs.check_room()?;
        let (watch, running) = self.start(command, access).await?;
        let number = self.jobs.adopt(running, access);
        self.await_job(number, Wait::ForNews(FIRST_WORDS), watch).await
    }

    pub async fn job(&self, number: usize, wait: Wait) -> Result<Report> {
        let watch = self.watch(self.jobs.get(number)?.access).await;
        self.await_job(number, wait, watch).await
    }

    async fn await_job(&self, number: usize, wait: Wait, watch: Option<Watch>) -> Result<Report> {
        let job = self.jobs.get(number)?;
        match wait {
            Wait::ForNews(limit) => timeout(limit, job.news()).await.unwrap_or_default(),
            Wait::ForEnd(limit) => timeout(limit, job.ended()).await.unwrap_or_default(),
            Wait::Stop => job.stop().await,
        }
        let ending = job.ending();
        Ok(Report {
            ending,
            output: job.unread.take(),
            job: (ending == Ending::Running).then_some(number),
            access: job.access,
            tampering: self.finish(watch),
        })
    }

    async fn start(&self, command: &str, access: Access) -> Result<(Option<Watch>, Running)> {
        let sandbox = match access {
            Access::Outside => None,
            _ => Some(self.sandbox().await.map_err(|why| anyhow!("There is no sandbox: {why}."))?),
        };
        let watch = self.watch(access).await;
        let (pipe, output) = std::io::pipe()?;
        let environment =
            self.environment.get_or_init(|| environment::for_commands(&self.settings.keys)).clone();
        let launch = Launch { command, folder: &self.settings.workspace, environment, output };
        let network = self.is_online(access);
        let child = self.processes.start(launch, sandbox.as_deref().map(|found| (found, network)));
        Ok((watch, Running::new(child.context("The command did not start")?, reader(pipe)?)))
    }

    async fn watch(&self, access: Access) -> Option<Watch> {
        let sandbox = self.sandbox.lock().await.clone()?.ok()?;
        Some(sandbox.watch(access != Access::Outside))
    }

    fn finish(&self, watch: Option<Watch>) -> Option<Tampering> {
        watch?.finish(self.processes.linger() || !self.jobs.running().is_empty())
    }

    async fn sandbox(&self) -> Result<Arc<Sandbox>, String> {
        let mut slot = self.sandbox.lock().await;
        match &*slot {
            Some(Ok(sandbox)) if sandbox.is_whole() => return Ok(sandbox.clone()),
            Some(Err(why)) => return Err(why.clone()),
            _ => {}
        }
        let settings = self.settings.clone();
        let built = tokio::task::spawn_blocking(move || Sandbox::build(&settings)).await;
        let built = built.map_err(anyhow::Error::from).flatten();
        slot.insert(built.map(Arc::new).map_err(|error| format!("{error:#}"))).clone()
    }
}
