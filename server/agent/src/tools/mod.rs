//! The built-in tools, a file each.

mod edit_file;
mod file_access;
mod read_file;
mod search_files;
mod update_plan;
mod write_file;

use std::sync::Arc;

use crate::Tool;

/// The tools of one session.
pub fn builtin() -> Vec<Arc<dyn Tool>> {
    let reads = file_access::Reads::default();
    vec![
        Arc::new(read_file::ReadFile(reads.clone())),
        Arc::new(write_file::WriteFile(reads.clone())),
        Arc::new(edit_file::EditFile(reads)),
        Arc::new(search_files::SearchFiles),
        Arc::new(update_plan::UpdatePlan),
    ]
}
