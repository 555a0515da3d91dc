//! What a server sends without being asked: progress, a changed list of tools, a question for the user.

use std::sync::Arc;

use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
    FormElicitationCapability, Implementation, ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use tokio::sync::{Notify, broadcast, mpsc};
use tokio_util::task::TaskTracker;

/// Every call in flight listens to these.
#[derive(Clone)]
pub(super) enum Signal {
    Progress(ProgressNotificationParam),
    Form(Box<ElicitRequestParams>, mpsc::Sender<ElicitResult>),
}

#[derive(Clone)]
pub(super) struct Handler {
    pub signals: broadcast::Sender<Signal>,
    pub tools_changed: Arc<Notify>,
    /// Cancellations on their way to the server.
    pub cancelling: TaskTracker,
}

impl Handler {
    pub fn new() -> Self {
        Self {
            signals: broadcast::Sender::new(16),
            tools_changed: Arc::default(),
            cancelling: TaskTracker::new(),
        }
    }

    pub fn calls_in_flight(&self) -> usize {
        self.signals.receiver_count()
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::new(
            Default::default(),
            Implementation::new("workdsh", env!("CARGO_PKG_VERSION")),
        );
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.capabilities.elicitation =
            Some(ElicitationCapability::new().with_form(FormElicitationCapability::new()));
        info
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.signals.send(Signal::Progress(progress));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    async fn create_elicitation(
        &self,
        form: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (reply, mut answer) = mpsc::channel(1);
        // The request does not say which call it belongs to, and another call may be another session's.
        if self.calls_in_flight() == 1 {
            let _ = self.signals.send(Signal::Form(Box::new(form), reply));
        } else {
            drop(reply);
        }
        Ok(answer.recv().await.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
