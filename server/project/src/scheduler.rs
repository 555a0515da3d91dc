//! When the forge runs. One task serves all of a process's projects, and sleeps until the next batch is due.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use anyhow::{Result, ensure};
use forge::{ForgeStatus, Step};
use journal::{Event, Record, SessionId, now};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{Host, Misuse, Project};

/// How long the end of a turn waits for a locked queue. The journal remembers the turn either way.
const CAPTURE_WAIT: Duration = Duration::from_secs(2);
/// How soon `forge_run` looks again while another process distils.
const BUSY_WAIT: Duration = Duration::from_millis(50);
/// After a fault that is not a batch's own, such as a missing model.
const FAULT_PAUSE_MS: i64 = 60_000;

#[derive(Default)]
struct Agenda {
    /// The active projects, and when each is next due.
    projects: HashMap<PathBuf, (Weak<Project>, Option<i64>)>,
    distilling: bool,
}

#[derive(Default)]
pub(crate) struct Scheduler {
    agenda: watch::Sender<Agenda>,
    /// Held from reading a queue until its time is on the agenda, so that an older reading never wins.
    planning: Mutex<()>,
    started: OnceLock<()>,
    pub stop: CancellationToken,
}

fn earliest(agenda: &Agenda) -> Option<(Arc<Project>, i64)> {
    agenda
        .projects
        .values()
        .filter_map(|(project, due)| project.upgrade().zip(*due))
        .min_by_key(|(_, due)| *due)
}

fn is_due(agenda: &Agenda) -> bool {
    agenda.distilling || earliest(agenda).is_some_and(|(_, due)| due <= now())
}

impl Scheduler {
    fn enter(&self, project: &Project, due: Option<i64>) {
        self.agenda.send_modify(|agenda| {
            drop(agenda.projects.insert(project.root().to_owned(), (project.this.clone(), due)))
        });
        if due.is_some() {
            let (agenda, stop) = (self.agenda.clone(), self.stop.clone());
            self.started
                .get_or_init(|| drop(tokio::spawn(stop.run_until_cancelled_owned(serve(agenda)))));
        }
    }

    pub fn remove(&self, project: &Project) {
        self.agenda.send_modify(|agenda| drop(agenda.projects.remove(project.root())));
    }

    fn has(&self, project: &Project) -> bool {
        self.agenda.borrow().projects.contains_key(project.root())
    }
}

async fn serve(shared: watch::Sender<Agenda>) {
    let mut agenda = shared.subscribe();
    loop {
        let next = earliest(&agenda.borrow_and_update());
        let wait = match next {
            Some((project, due)) if due <= now() => {
                shared.send_modify(|agenda| agenda.distilling = true);
                project.distil_due().await;
                shared.send_modify(|agenda| agenda.distilling = false);
                continue;
            }
            next => next.map_or(Duration::MAX, |(_, due)| {
                Duration::from_millis((due - now()).max(0) as u64)
            }),
        };
        tokio::time::timeout(wait, agenda.changed()).await.ok();
    }
}

impl Host {
    /// At once. Whether a batch is running in this process, or is about to.
    pub fn distilling(&self) -> bool {
        is_due(&self.scheduler.agenda.borrow())
    }

    /// Waits for the batches that are due, then stops the forge. What is abandoned is not a failed attempt.
    pub async fn settle(&self, limit: Duration) {
        let mut agenda = self.scheduler.agenda.subscribe();
        tokio::time::timeout(limit, agenda.wait_for(|agenda| !is_due(agenda))).await.ok();
        self.scheduler.stop.cancel();
    }
}

impl Project {
    /// At once. A front end that stays has this project: catches up on due batches, and warms the index.
    pub fn activate(&self) {
        let project = self.shared();
        tokio::task::spawn_blocking(move || {
            project.forge.follow();
            project
                .catch_up()
                .inspect_err(|error| tracing::warn!("the forge cannot catch up: {error:#}"))
        });
    }

    /// Distils all that is pending now, gives each waiting batch a try, and waits for them.
    pub async fn forge_run(&self) -> Result<ForgeStatus> {
        let settings = self.settings()?;
        ensure!(
            settings.forge.enabled,
            Misuse("The forge is off. Set `forge.enabled` to true.".into())
        );
        let queued = self.background(move |project| {
            project.forge.capture(&settings.forge)?;
            project.forge.next_due(&settings.forge)
        });
        if queued.await?.is_some() {
            let began = now();
            loop {
                match self.distil(Some(began)).await? {
                    Step::Tried { .. } => {}
                    Step::Busy => tokio::time::sleep(BUSY_WAIT).await,
                    Step::Idle => break,
                }
            }
        }
        self.background(|project| project.replan().and_then(|()| project.forge_status())).await
    }

    /// Makes dead letters, and batches that wait for a retry, due now. Returns how many turns they hold.
    pub fn forge_retry(&self) -> Result<usize> {
        let turns = self.forge.retry()?;
        self.replan().map(|()| turns)
    }

    /// Queues the finished turns, those that a crash left behind too, and makes the project active.
    pub(crate) fn catch_up(&self) -> Result<()> {
        self.forge.capture(&self.settings()?.forge)?;
        self.plan()
    }

    /// At the end of a turn. The turn has done its work, so a fault here is only a notice.
    pub(crate) async fn hand_over(&self, session: &SessionId) {
        if let Ok(Err(error)) =
            tokio::time::timeout(CAPTURE_WAIT, self.background(Self::catch_up)).await
        {
            let text = format!("The forge cannot learn from this turn yet: {error:#}");
            self.announce(session.clone(), Event::Notice { text }).await;
        }
    }

    /// Stores and shows the forge's news. It is shown without its number, since it may overtake an event of the
    /// session's own turn, which a reader would then take for one that it has seen.
    async fn announce(&self, session: SessionId, event: Event) {
        let record = Record { session, event, seq: None, at: now() };
        let Record { session, event, .. } = record.clone();
        // `clean` may have removed the session meanwhile.
        self.background(move |project| project.host.journal.append(&session, event)).await.ok();
        self.publish(record);
    }

    fn plan(&self) -> Result<()> {
        let scheduler = &self.host.scheduler;
        let _planning = scheduler.planning.lock().unwrap();
        let due = self.forge.next_due(&self.settings()?.forge)?;
        // Projects that are due take turns.
        scheduler.enter(self, due.map(|due| due.max(now())));
        Ok(())
    }

    /// A command that only visits the project, such as `workdsh forge retry`, starts no background work.
    fn replan(&self) -> Result<()> {
        if self.host.scheduler.has(self) { self.plan() } else { Ok(()) }
    }

    async fn distil_due(&self) {
        let done = match self.distil(None).await {
            Ok(_) => self.background(Self::replan).await,
            Err(error) => Err(error),
        };
        if let Err(error) = done {
            tracing::warn!("the forge cannot run in {}: {error:#}", self.root().display());
            if self.host.scheduler.has(self) {
                // Settings don't mend themselves: the next task or activation tries again.
                self.host
                    .scheduler
                    .enter(self, (!error.is::<Misuse>()).then(|| now() + FAULT_PAUSE_MS));
            }
        }
    }

    async fn distil(&self, forced: Option<i64>) -> Result<Step> {
        let settings = self.settings()?;
        if !settings.forge.enabled {
            return Ok(Step::Idle);
        }
        let model = settings.model(settings.forge.model.as_deref())?;
        let step = self.forge.step(&settings.forge, &model, forced).await?;
        if let Step::Tried { session, news: Some(event) } = &step {
            self.announce(session.clone(), Event::clone(event)).await;
        }
        Ok(step)
    }
}
