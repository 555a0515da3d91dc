//! The built-in tools, a file each.

mod update_plan;

use std::sync::Arc;

use crate::Tool;

/// The tools of one session.
pub fn builtin() -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(update_plan::UpdatePlan)]
}
