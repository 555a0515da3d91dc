//! Serving until the editor goes, however it goes.

use std::future::pending;
use std::io;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use project::Host;
use tokio::io::{AsyncRead, ReadBuf, Stdin};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use tower_lsp_server::LspService;
use tower_lsp_server::jsonrpc::Request;

use crate::requests::Handlers;
use crate::server::{Dashboard, Server};

/// Handlers that wait, as a search may, must not hold up `didChange`.
const CONCURRENT_HANDLERS: usize = 64;

/// For the answers to the editor's last requests to be written.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// Speaks LSP on stdio, then stops all turns and child processes and ends the process, since a read of stdin cannot
/// be cancelled. `workspace` is the folder of whatever names none.
pub async fn serve(host: Arc<Host>, workspace: Option<PathBuf>, dashboard: Dashboard) -> ! {
    let build = |client| Handlers(Server::new(client, host.clone(), workspace, dashboard));
    let (service, socket) = LspService::build(build)
        .custom_method("window/workDoneProgress/cancel", Handlers::cancel_progress)
        .finish();
    let server = service.inner().0.clone();
    let service = service.map_request(with_usual_params);
    let gone = &server.link.gone;
    let input = Input { stdin: tokio::io::stdin(), ended: gone.clone() };
    let transport = tower_lsp_server::Server::new(input, tokio::io::stdout(), socket);
    let failed = tokio::select! {
        biased;
        () = transport.concurrency_level(CONCURRENT_HANDLERS).serve(service) => {
            // The protocol's status for an `exit` that no `shutdown` came before.
            !gone.is_cancelled() && !server.shut_down.load(Ordering::Relaxed)
        }
        () = server.link.barrier.tend() => false,
        () = async { gone.cancelled().await; tokio::time::sleep(LAST_WORDS).await } => false,
        Ok(()) = signalled() => false,
    };
    gone.cancel();
    host.shutdown().await;
    std::process::exit(failed.into())
}

/// Clients differ in whether "no parameters" is `{}` or nothing, and the library takes only one of them.
fn with_usual_params(request: Request) -> Request {
    let bare = Request::build(request.method().to_owned());
    match (request.method(), request.id()) {
        ("shutdown", Some(id)) => bare.id(id.clone()).finish(),
        ("exit", None) => bare.finish(),
        ("initialized", None) => bare.params(serde_json::json!({})).finish(),
        _ => request,
    }
}

/// The transport waits for its handlers after the end of input, so this tells them to stop waiting.
struct Input {
    stdin: Stdin,
    ended: CancellationToken,
}

impl AsyncRead for Input {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let result = ready!(Pin::new(&mut self.stdin).poll_read(cx, buffer));
        if buffer.remaining() == room {
            self.ended.cancel();
        }
        Poll::Ready(result)
    }
}

#[cfg(unix)]
async fn signalled() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut hang_up) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = hang_up.recv() => Ok(()),
        result = tokio::signal::ctrl_c() => result,
    }
}

#[cfg(not(unix))]
async fn signalled() -> io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// An editor's death closes stdin, unless a wrapper or another child holds the pipe open.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub async fn death_of(process: i32) {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Pid, PidfdFlags, pidfd_open};
        let handle =
            Pid::from_raw(process.max(0)).and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
        // SAFETY: the descriptor is owned, so it stays open and the same for as long as it is registered.
        let handle = handle.map(|handle| unsafe { tokio::io::unix::AsyncFd::register(handle) });
        if let Some(Ok(handle)) = handle
            && handle.readable().await.is_ok()
        {
            return;
        }
    }
    pending().await
}
