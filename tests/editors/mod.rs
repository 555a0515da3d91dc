//! The story that Neovim and VS Code both play. The scripts beside this file are the user's part.

use crate::support::*;

const PAGE: &str = "---
title: Products stay exact
summary: multiply never rounds, because invoices depend on it.
cites:
  - path: calc.py
    quote: return a * b
---
Rounding happens once, when an invoice is printed.
";

const ANSWER: &str =
    "`add` subtracted its arguments. I fixed it in [calc.py](calc.py#L2) and noted it in `CHANGES`.

- Both tests pass.
- Nothing was pushed, as you asked.";

fn plan(done: usize) -> (&'static str, Value) {
    let step = |(index, step)| json!({"step": step, "status": if index < done { "completed" } else { "pending" }});
    let steps = ["Find the cause", "Fix it", "Run the tests"].into_iter().enumerate().map(step);
    ("update_plan", json!({"steps": steps.collect::<Value>()}))
}

/// A failing test is fixed in an open file and noted in a closed one, a push is refused, and a chat follows.
pub fn story() -> World {
    let thought = json!({"reasoning_content": "The failing test calls add."});
    let search = call_delta(0, "search_files", r#"{"content": "def add"}"#);
    World::new()
        .fixture("calculator")
        .file("CHANGES", "Changes\r\n")
        .file(".dsh/knowledge-forge/wiki/pages/exact-products.md", PAGE)
        .git()
        .script([
            deltas([thought, search], "tool_calls"),
            calls([plan(1), ("read_file", json!({"path": "calc.py"}))]),
            edit("calc.py", "a - b", "a + b"),
            edit("CHANGES", "Changes\n", "Changes\n- add adds.\n"),
            calls([("run_command", json!({"command": "python3 -m unittest"})), plan(3)]),
            command("git push"),
            text(ANSWER),
            deltas(
                ["It returns ", "the **product**."].map(|part| json!({"content": part})),
                "stop",
            ),
        ])
}

/// What the model must have seen by the story's end.
pub fn check_story(world: &World) {
    let requests = world.model.rounds.requests();
    assert_has(requests[0].last(), "fix the failing test");
    assert_has(requests[2].last(), "# AI: fix the failing test");
    assert_has(&requests[5].text, "Ran 2 tests");
    assert_lacks(&requests[5].text, "FAILED");
    assert_has(requests[6].last(), "Not yet");
    assert_has(requests[7].last(), "What does multiply do?");
    assert_eq!(world.read("CHANGES"), "Changes\r\n");
}
