//! The built-in tools, a file each.

mod command_output;
mod edit_file;
mod file_access;
mod read_file;
mod run_command;
mod search_files;
mod update_plan;
mod write_file;

use std::sync::Arc;
use std::time::Duration;

use shell::Shell;

use crate::Tool;

/// The tools of one session.
pub fn builtin(shell: Shell, timeout: Duration) -> Vec<Arc<dyn Tool>> {
    let shell = Arc::new(shell);
    let reads = file_access::Reads::default();
    vec![
        Arc::new(read_file::ReadFile(reads.clone())),
        Arc::new(write_file::WriteFile(reads.clone())),
        Arc::new(edit_file::EditFile(reads)),
        Arc::new(search_files::SearchFiles),
        Arc::new(run_command::RunCommand { shell: shell.clone(), timeout }),
        Arc::new(command_output::CommandOutput(shell)),
        Arc::new(update_plan::UpdatePlan),
    ]
}
