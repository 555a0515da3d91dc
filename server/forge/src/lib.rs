//! Turns finished work into a wiki and skills, and recalls them.
//!
//! A [`Forge`] belongs to one workspace, and has two halves that meet only in the Markdown files.
//!
//! Learning: `capture` queues a finished turn with its secrets taken out (`redact`), `queue` hands out due batches,
//! `worker` makes the one model call with what `request` gathered, `verdict` reads the reply, `validate` turns it
//! into a `plan` (whose texts come from `render`), and that is stored before it is carried out. `report` tells
//! people about it all.
//!
//! Recall: `layout` finds the files, `page` reads them, `index` keeps their `terms` in FTS5, `rank` scores them,
//! and `recall` and `citations` answer questions.

mod capture;
mod citations;
mod cite;
mod doctor;
mod front_matter;
mod index;
mod layout;
mod page;
mod plan;
mod proof;
mod queue;
mod rank;
mod recall;
mod redact;
mod render;
mod report;
mod request;
mod settings;
mod store;
mod terms;
mod validate;
mod verdict;
mod watch;
mod worker;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use citations::Citation;
pub use cite::{Cite, find_quote};
pub use doctor::ForgeDoctor;
use files::Workspace;
use journal::Journal;
pub use page::Page;
pub use queue::Trigger;
pub use recall::{Hit, Overview};
pub use report::{Batch, BatchState, BatchTurn, ForgeStatus};
pub use settings::Settings;
pub use verdict::Action;
pub use worker::Step;

/// Unless its doc says otherwise, a method may wait for the disk or for another process.
pub struct Forge {
    workspace: Arc<Workspace>,
    journal: Arc<Journal>,
    redactor: redact::Redactor,
    /// The queue and the index have a connection each, so that a long build of the index holds up no turn.
    queue: Mutex<store::Store>,
    index: Mutex<index::Index>,
    citations: citations::Citations,
}

impl Forge {
    /// Opens no file.
    pub fn new(workspace: Arc<Workspace>, journal: Arc<Journal>) -> Arc<Self> {
        Arc::new(Self {
            redactor: redact::Redactor::default(),
            queue: Mutex::new(store::Store::new(workspace.root())),
            index: Mutex::new(index::Index::new(workspace.clone())),
            citations: citations::Citations::default(),
            workspace,
            journal,
        })
    }

    fn root(&self) -> &Path {
        self.workspace.root()
    }

    /// Stands for this user in a folder that several share: nobody's turns go to another's model.
    fn owner(&self) -> String {
        journal::digest(&self.journal.path().to_string_lossy())[..16].to_owned()
    }

    fn redact(&self, text: &str) -> String {
        self.redactor.redact(&self.workspace.mask(text))
    }
}

/// What these locks guard is whole after a panic too: a transaction rolls back.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
