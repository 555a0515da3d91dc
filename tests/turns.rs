//! The loop: rounds, limits, repeats and nudges.

use crate::support::*;

fn plan(step: &str) -> Reply {
    call("update_plan", json!({"steps": [{"step": step, "status": "in_progress"}]}))
}

#[test]
fn a_task_runs_to_its_answer_and_is_journalled() {
    let world = World::new().script([plan("Look"), text("All done.")]);
    let run = world.task("Do it").ok();
    assert_eq!(run.ending(), "All done.");
    assert_eq!(run.events("plan")[0]["steps"], json!([{"step": "Look", "status": "in_progress"}]));
    assert_eq!(world.query("SELECT title FROM sessions"), ["Do it"]);
    assert_eq!(
        world.query("SELECT role FROM messages ORDER BY seq"),
        ["user", "system", "assistant", "tool", "assistant"]
    );
    assert_eq!(
        world.query("SELECT name || ' ' || status FROM tool_calls WHERE duration_ms >= 0"),
        ["update_plan ok"]
    );
}
