//! Keeps one server running: starts it, watches it, and starts it again when it dies or hangs.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::connection::{self, Connection, DROPPED, explain};
use super::listing::{self, Listed};
use super::process::{GRACE, Process};
use super::{ServerConfig, Surroundings};

const HEARTBEAT: Duration = Duration::from_secs(15);
const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
/// After this many failures in a row, a server is tried again only when a task is at work.
const MAX_FAILURES: u32 = 6;
/// A server that stayed up this long has a clean record, and one that was left alone this long gets a new chance.
const REST: Duration = Duration::from_secs(60);

#[derive(PartialEq)]
pub(super) struct Setup {
    pub name: String,
    /// What the names of its tools start with.
    pub prefix: String,
    pub config: ServerConfig,
    pub around: Surroundings,
}

pub(super) struct Server {
    pub setup: Setup,
    pub began: Instant,
    state: watch::Sender<State>,
    stopping: CancellationToken,
}

#[derive(Default)]
struct State {
    link: Link,
    /// The last list. It stays while the server restarts, so that the model's requests do not change.
    tools: Option<Arc<[Arc<Listed>]>>,
    /// Why it last failed, until it is up again.
    problem: Option<String>,
}

#[derive(Default)]
enum Link {
    /// It is starting, or has to show that it is alive. Calls wait.
    #[default]
    Pending,
    Up(Connection),
    GivenUp(Instant),
    Stopped,
}

impl Server {
    pub fn start(setup: Setup) -> Arc<Self> {
        let (state, stopping) = Default::default();
        let server = Arc::new(Self { setup, began: Instant::now(), state, stopping });
        tokio::spawn(server.clone().supervise());
        server
    }

    pub fn begin_stop(&self) {
        self.stopping.cancel();
    }

    pub async fn stop(&self) {
        self.begin_stop();
        self.until(|state| matches!(state.link, Link::Stopped)).await;
    }

    pub fn is_stopped(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Returns once the first start has worked or failed.
    pub async fn first_start(&self) {
        self.until(|state| state.tools.is_some() || state.problem.is_some() || self.is_stopped())
            .await;
    }

    pub fn tools(&self) -> Arc<[Arc<Listed>]> {
        self.state.borrow().tools.clone().unwrap_or_default()
    }

    /// What the user should know, if anything.
    pub fn problem(&self) -> Option<String> {
        match &*self.state.borrow() {
            State { problem: Some(problem), .. } => Some(problem.clone()),
            State { tools: None, .. } => {
                Some("still starting, so the task goes on without its tools for now.".into())
            }
            State { tools: Some(tools), .. } => {
                tools.is_empty().then(|| "it offers no tools. Check its settings.".into())
            }
        }
    }

    /// Waits for a server that is starting, up to its time-out.
    pub async fn connection(&self) -> Result<Connection> {
        self.unsettle(|link| matches!(link, Link::GivenUp(_)));
        let settled = self.until(|state| match &state.link {
            Link::Up(connection) => !connection.peer.is_transport_closed(),
            link => !matches!(link, Link::Pending),
        });
        let _ = timeout(self.setup.config.timeout(), settled).await;
        match &*self.state.borrow() {
            State { link: Link::Up(connection), .. } => Ok(connection.clone()),
            State { problem, .. } => {
                Err(anyhow!("{}", problem.as_deref().unwrap_or("it is not running.")))
            }
        }
    }

    /// A call got no answer, so the next ones wait until a heartbeat has.
    pub fn doubt(&self) {
        self.unsettle(|link| matches!(link, Link::Up(_)));
    }

    pub fn retry_if_rested(&self) {
        self.unsettle(|link| matches!(link, Link::GivenUp(since) if since.elapsed() > REST));
    }

    fn unsettle(&self, when: impl Fn(&Link) -> bool) {
        self.state.send_if_modified(|state| {
            when(&state.link).then(|| state.link = Link::Pending).is_some()
        });
    }

    async fn until(&self, reached: impl FnMut(&State) -> bool) {
        // It fails only without a sender, and that is a part of `self`.
        let _ = self.state.subscribe().wait_for(reached).await;
    }

    async fn supervise(self: Arc<Self>) {
        let mut failures = 0;
        while !self.is_stopped() {
            let (mut process, mut up_since) = (None, None);
            let ended = self.serve(&mut process, &mut up_since).await;
            self.doubt();
            let last_words = match process {
                Some(process) => process.stop().await,
                None => String::new(),
            };
            let Err(error) = ended else { break };
            failures = if up_since.is_some_and(|since: Instant| since.elapsed() > REST) {
                1
            } else {
                failures + 1
            };
            let problem = explain(&*error) + &last_words;
            tracing::info!(
                "MCP server `{}`: {}",
                self.setup.name,
                problem.lines().next().unwrap_or_default()
            );
            self.state.send_modify(|state| state.problem = Some(problem));
            self.stopping.run_until_cancelled(self.back_off(failures)).await;
        }
        self.state.send_modify(|state| state.link = Link::Stopped);
    }

    async fn back_off(&self, failures: u32) {
        if failures < MAX_FAILURES {
            return sleep(FIRST_BACK_OFF * 2_u32.pow(failures - 1)).await;
        }
        self.state.send_modify(|state| state.link = Link::GivenUp(Instant::now()));
        self.until(|state| matches!(state.link, Link::Pending)).await;
    }

    /// One life of the server. It ends well only when it is told to stop.
    async fn serve(
        &self,
        process: &mut Option<Process>,
        up_since: &mut Option<Instant>,
    ) -> Result<()> {
        let opening = self.in_time(async {
            let service = connection::open(&self.setup, process).await?;
            let connection =
                Connection { peer: service.peer().clone(), handler: service.service().clone() };
            self.refresh(&connection).await?;
            Ok((service, connection))
        });
        let Some(opened) = self.stopping.run_until_cancelled(Box::pin(opening)).await else {
            return Ok(());
        };
        let (service, connection) = opened?;
        *up_since = Some(Instant::now());

        let close = service.cancellation_token();
        let mut closed = pin!(service.waiting());
        let watching = async {
            tokio::try_join!(self.heartbeat(&connection), self.follow_changes(&connection))
        };
        let ended = tokio::select! {
            _ = &mut closed => bail!(DROPPED),
            () = self.stopping.cancelled() => Ok(()),
            failed = watching => failed.map(drop),
        };
        self.doubt();
        connection.handler.cancelling.close();
        let _ = timeout(GRACE, connection.handler.cancelling.wait()).await;
        close.cancel();
        let _ = timeout(GRACE, closed).await;
        ended
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = self.setup.config.timeout();
        let late = |_| {
            anyhow!(
                "timed out after {} s. Check that it speaks MCP, or raise `timeout`.",
                limit.as_secs_f64()
            )
        };
        timeout(limit, work).await.map_err(late)?
    }

    async fn refresh(&self, connection: &Connection) -> Result<()> {
        let tools = listing::fit(&self.setup.prefix, connection.list_tools().await?);
        self.state.send_modify(|state| (state.tools, state.problem) = (Some(tools), None));
        Ok(())
    }

    async fn follow_changes(&self, connection: &Connection) -> Result<()> {
        let refreshing = async {
            loop {
                connection.handler.tools_changed.notified().await;
                // The old list stays. Whether the server is alive is for the heartbeat to say.
                let _ = self.in_time(self.refresh(connection)).await;
                sleep(FIRST_BACK_OFF).await;
            }
        };
        tokio::join!(connection.subscribe(), refreshing).1
    }

    async fn heartbeat(&self, connection: &Connection) -> Result<()> {
        // A call that waits for the verdict still has half of its time for the restart.
        let patience = HEARTBEAT.min(self.setup.config.timeout() / 2);
        loop {
            self.state.send_modify(|state| state.link = Link::Up(connection.clone()));
            let _ =
                timeout(patience, self.until(|state| matches!(state.link, Link::Pending))).await;
            match timeout(patience, connection.ping(patience)).await {
                Ok(answer) => answer?,
                // Simple servers do one thing at a time, and each call has its own time-out.
                Err(_) if connection.handler.calls_in_flight() > 0 => {}
                Err(_) => bail!("it stopped answering."),
            }
        }
    }
}
