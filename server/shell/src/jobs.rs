//! Commands that run on in the background.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use crate::running::{Running, Unread};
use crate::{Access, Ending};

/// Each holds processes and up to 100 KB of output, and a model may forget to stop them.
const MAX_RUNNING: usize = 32;

/// Output comes in bursts, and a quick failure ends just after its message.
const SETTLE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Jobs(Mutex<Vec<Arc<Job>>>);

pub(crate) struct Job {
    pub unread: Arc<Unread>,
    pub access: Access,
    stop: Arc<Notify>,
    ending: watch::Receiver<Ending>,
}

impl Jobs {
    /// Goes on collecting the command's output, and returns the job's number.
    pub fn adopt(&self, mut running: Running, access: Access) -> usize {
        let (sender, ending) = watch::channel(Ending::Running);
        let (stop, unread) = (Arc::new(Notify::new()), running.unread.clone());
        let mut jobs = self.0.lock().unwrap();
        jobs.push(Arc::new(Job { unread, access, stop: stop.clone(), ending }));
        tokio::spawn(async move {
            let finished = async {
                let status = running.exited().await;
                running.drained().await;
                status
            };
            let ending = tokio::select! {
                Ok(status) = finished => Ending::Exited(status),
                () = stop.notified() => Ending::Stopped,
                () = sender.closed() => Ending::Stopped,
            };
            match ending {
                Ending::Stopped => running.child.kill().await,
                _ => running.child.release(),
            }
            sender.send_replace(ending);
        });
        jobs.len()
    }

    pub fn get(&self, number: usize) -> Result<Arc<Job>> {
        let job = self.0.lock().unwrap().get(number.wrapping_sub(1)).cloned();
        let Some(job) = job else {
            bail!(
                "There is no job {number}; jobs end when WorkDSH does. Running now: {:?}.",
                self.running()
            )
        };
        Ok(job)
    }

    pub fn check_room(&self) -> Result<()> {
        let running = self.running();
        if running.len() >= MAX_RUNNING {
            bail!("{MAX_RUNNING} jobs are running, which is the limit. Stop one of {running:?}.");
        }
        Ok(())
    }

    pub fn running(&self) -> Vec<usize> {
        let jobs = self.0.lock().unwrap();
        (1..=jobs.len()).filter(|number| jobs[number - 1].ending() == Ending::Running).collect()
    }
}

impl Job {
    pub fn ending(&self) -> Ending {
        *self.ending.borrow()
    }

    pub async fn ended(&self) {
        let _ = self.ending.clone().wait_for(|ending| *ending != Ending::Running).await;
    }

    /// Returns once there is something to tell.
    pub async fn news(&self) {
        let grew = self.unread.grew.notified();
        if self.unread.output.lock().unwrap().is_empty() {
            tokio::select! {
                () = grew => {}
                () = self.ended() => {}
            }
        }
        let _ = timeout(SETTLE, self.ended()).await;
    }

    pub async fn stop(&self) {
        self.stop.notify_one();
        self.ended().await;
    }
}
