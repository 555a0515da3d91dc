//! The command line.

use std::process::ExitCode;
use std::sync::Arc;

use journal::{Event, Outcome};
use project::{Asking, Host, Input, Misuse, Submitted};

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    run().await.unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::from(if error.is::<Misuse>() { 2 } else { 1 })
    })
}

async fn run() -> anyhow::Result<ExitCode> {
    let (flags, words): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let has = |name: &str| flags.iter().any(|flag| flag == name);
    let host = Host::new()?;
    let project =
        host.open(&host.locate(None, &std::env::current_dir()?)?, Arc::new(files::NoEditor));
    let mut updates = host.subscribe();
    let asking = if has("--yes") { Asking::Yes } else { Asking::Nobody };
    if words[0] == "resume" {
        project.resume(None, None, asking)?;
    } else {
        let session =
            has("--continue").then(|| project.session(None)).transpose()?.map(|session| session.id);
        if let Submitted::Command(answer) =
            project.submit(Input { text: words[1].clone(), session, asking, ..Input::default() })?
        {
            println!("{}", answer.await?);
            return Ok(ExitCode::SUCCESS);
        }
    }
    while let Some(update) = updates.recv().await {
        println!("{}", serde_json::to_string(&update.record)?);
        if let Event::TurnEnded { outcome, .. } = update.record.event {
            host.shutdown().await;
            return Ok(ExitCode::from(match outcome {
                Outcome::Done => 0,
                Outcome::Failed => 1,
                Outcome::Limit | Outcome::Question => 3,
                Outcome::Cancelled => 130,
            }));
        }
    }
    Ok(ExitCode::FAILURE)
}
