//! A command runs in cmd.exe, inside a job object. Windows ends the job when its handle closes.

use std::io::{self, PipeReader};
use std::os::windows::io::OwnedHandle;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

use super::Launch;
use crate::sandbox::Sandbox;

pub(crate) type Reader = tokio::fs::File;

pub(crate) fn reader(pipe: PipeReader) -> io::Result<Reader> {
    Ok(Reader::from_std(OwnedHandle::from(pipe).into()))
}

type Job = Box<dyn ChildWrapper>;

/// All the processes of a session.
pub(crate) struct Processes {
    released: Arc<Mutex<Vec<Job>>>,
}

impl Processes {
    pub fn new() -> Self {
        Self { released: Arc::default() }
    }

    /// Only the sandbox wants to know, and there is none.
    pub fn linger(&self) -> bool {
        false
    }

    pub fn start(&self, launch: Launch, _: Option<(&Sandbox, bool)>) -> Result<Child> {
        let mut command = tokio::process::Command::new("cmd.exe");
        // With /S, cmd.exe takes off the outer quotes and leaves the rest as it was written.
        command.raw_arg(format!("/D /S /C \"{}\"", launch.command));
        command.current_dir(launch.folder).env_clear().envs(&launch.environment);
        command.stdin(Stdio::null()).stdout(launch.output.try_clone()?).stderr(launch.output);
        let job = CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()?;
        Ok(Child { job: Some(job), released: self.released.clone() })
    }
}

/// A command's processes. Dropping it ends them, unless they were released.
pub(crate) struct Child {
    job: Option<Job>,
    released: Arc<Mutex<Vec<Job>>>,
}

impl Child {
    /// The shell's exit status. Waiting for the job itself would wait for all that it started.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let job = self.job.as_mut().ok_or(io::ErrorKind::NotFound)?;
        Ok(job.inner_mut().wait().await?.code().unwrap_or(1))
    }

    /// Lets what is left run on until the session ends.
    pub fn release(&mut self) {
        self.released.lock().unwrap().extend(self.job.take());
    }

    pub async fn kill(&mut self) {
        if let Some(mut job) = self.job.take() {
            let _ = Box::into_pin(job.kill()).await;
        }
    }
}
