//! Servers that are noisy, slow, dead or stubborn.

use super::*;

#[test]
fn noise_on_stderr_and_stdout_is_skipped() {
    let world =
        faulty("noisy").script([uses("s__one"), uses("s__pid"), uses("s__env"), text("Done.")]);
    let results = world.task("Go").ok().results();
    assert_has(&results[0], "no tool named `s__one`");
    assert_has(&results[1], "pid ");
    assert_has(&results[2], "PATH");
    assert_eq!(logged(&world.root, "start").len(), 1);
}

fn stubborn_behind_a_shell() -> World {
    // The shell hands its input to the server, and keeps no copy of the output.
    let script = format!("exec 3<&0; node '{FAULTY}' stubborn <&3 & exec >&-; wait");
    World::new()
        .set("mcpServers.s", json!({"command": "sh", "args": ["-c", script], "allow": ["*"]}))
}

#[test]
fn one_copy_runs_at_a_time_and_none_is_left() {
    let world = stubborn_behind_a_shell();
    let gate = Gate::default();
    let world = world.script((0..3).flat_map(|_| [uses("s__disconnect"), uses("s__pid")]));
    let world = world.script([gate.before(text("Done."))]);
    let workdsh = world.start(&["run", "Go", "--json"]);
    world.model.rounds.request(6);
    let children = world.sh(&format!(
        "cat /proc/[0-9]*/stat 2>/dev/null | grep -F ') Z {} ' || true",
        workdsh.child.id()
    ));
    assert_eq!(children, "", "defunct children");
    gate.open();

    for pair in workdsh.wait().ok().results().chunks(2) {
        assert_has(&pair[0], "the connection dropped");
        assert_has(&pair[1], "pid ");
    }
    assert_eq!(logged(&world.root, "tools/call disconnect").len(), 3, "a call is never sent again");
    assert_eq!((logged(&world.root, "start").len(), logged(&world.root, "twin").len()), (4, 0));
    assert_eq!(processes_in(&world.root), [""; 0]);
}

#[test]
fn no_server_outlives_a_killed_workdsh() {
    let world = stubborn_behind_a_shell().script([uses("s__pid"), hang()]);
    let workdsh = world.start(&["run", "Go", "--json"]);
    world.model.rounds.request(1);
    assert_eq!(processes_in(&world.root).len(), 3, "WorkDSH, the shell and the server");
    workdsh.signal(libc::SIGKILL);
    wait_until("the server to end", || processes_in(&world.root).is_empty());
}

#[test]
fn a_stuck_server_is_named_once_and_holds_up_no_other() {
    let stuck = json!({"command": "sleep", "args": [600], "timeout": 3000});
    let world = faulty("").set("mcpServers.stuck", stuck).script([
        uses("s__pid"),
        uses("s__env"),
        text("Done."),
    ]);
    let run = world.task("Go").ok();
    assert_has(&run.results()[0], "pid ");
    let notices = run.texts("notice", "text");
    assert_eq!(
        notices.iter().filter(|notice| notice.contains("`stuck`: still starting")).count(),
        1,
        "{notices:?}"
    );
    assert_eq!(processes_in(&world.root), [""; 0]);
}

#[test]
fn a_call_to_a_hung_server_times_out_and_the_next_reaches_a_new_one() {
    let world = faulty("").set("mcpServers.s.timeout", json!(6));
    let world = world.script([uses("s__freeze"), uses("s__pid"), text("Done.")]);
    let results = world.task("Go").ok().results();
    assert_has(&results[0], "timed out after 6 s");
    assert_eq!(results[1], format!("pid {}", logged(&world.root, "start").pop().unwrap()));
    assert_eq!(logged(&world.root, "tools/call freeze").len(), 1);
}

#[test]
fn the_heartbeat_finds_a_server_that_hangs_while_idle() {
    let world = faulty("").set("mcpServers.s.timeout", json!(6));
    let root = world.root.clone();
    let after_the_restart = then(move |_| {
        wait_until("a restart", || logged(&root, "start").len() > 1);
        uses("s__pid")
    });
    let world = world.script([uses("s__doze"), after_the_restart, text("Done.")]);
    assert_has(&world.task("Go").ok().results()[1], "pid ");
}

#[test]
fn a_server_that_only_ignores_pings_is_left_running() {
    let world = faulty("pingless").set("mcpServers.s.timeout", json!(5));
    let root = world.root.clone();
    let later = then(move |_| {
        wait_until("a second heartbeat", || logged(&root, "ping").len() > 1);
        text("Done.")
    });
    let world = world.script([later]);
    world.task("Go").ok();
    assert_eq!(logged(&world.root, "start").len(), 1);
}

#[test]
fn an_expired_http_session_is_renewed_and_the_call_sent_again() {
    let world = World::new().env("TOKEN", "let-me-in");
    let server = Process::start(world.program("node").args([FAULTY, "http"]));
    let headers = json!({"Authorization": "Bearer ${TOKEN}"});
    let entry = json!({"url": server.printed("\n").trim(), "headers": headers, "allow": ["*"]});
    let world =
        world.set("mcpServers.s", entry).script([uses("s__forget"), uses("s__pid"), text("Done.")]);
    assert_has(&world.task("Go").ok().results()[1], "pid ");
    assert_eq!(
        (logged(&world.root, "initialize").len(), logged(&world.root, "tools/call pid").len()),
        (2, 1)
    );
}

#[test]
fn cancelling_a_task_cancels_its_call() {
    let world = faulty("").script([uses("s__wait")]);
    let workdsh = world.start(&["run", "Go", "--json"]);
    wait_until("the call", || logged(&world.root, "tools/call wait").len() == 1);
    workdsh.signal(libc::SIGINT);
    workdsh.wait().exits(130);
    assert_eq!(logged(&world.root, "notifications/cancelled").len(), 1);
}

#[test]
fn doctor_lists_each_servers_tools_or_its_fault() {
    let world = faulty("").file("plain.txt", "").script([text("OK")]);
    let locked = Process::start(world.program("node").args([FAULTY, "http"]));
    let cases = [
        ("absent", json!({"command": "no-such-program"}), "command not found"),
        ("closed", json!({"command": world.root.join("plain.txt")}), "permission denied to run"),
        (
            "crashes",
            json!({"command": "sh", "args": ["-c", "echo Missing token >&2; exit 7"]}),
            "Missing token",
        ),
        ("empty", json!({"command": "node", "args": [FAULTY, "empty"]}), "offers no tools"),
        (
            "locked",
            json!({"url": format!("{}?key=in-the-url", locked.printed("\n").trim())}),
            "Check the token",
        ),
        ("stuck", json!({"command": "sleep", "args": [600], "timeout": 1}), "timed out after 1 s"),
    ];
    let world = cases.iter().fold(world, |world, (name, entry, _)| {
        world.set(&format!("mcpServers.{name}"), entry.clone())
    });
    let report = world.run(&["doctor", "--json"]).exits(1).json();
    let detail = |name: &str| {
        let mut checks = report.as_array().unwrap().iter();
        checks.find(|check| check["name"] == format!("MCP {name}")).unwrap()["detail"].to_string()
    };
    for (name, _, cause) in cases {
        assert_has(detail(name), cause);
    }
    assert_has(detail("crashes"), "the connection dropped");
    assert_has(detail("s"), "fail, flood");
    assert_lacks(report.to_string(), "in-the-url");
    assert_eq!(processes_in(&world.root), [locked.child.id().to_string()]);
}

#[test]
fn in_an_editor_servers_start_with_a_task_and_again_when_their_settings_change() {
    let mut world = faulty("");
    let mut editor = Editor::plugin(&world);
    editor.sync();
    assert_eq!(processes_in(&world.root).len(), 1, "only WorkDSH");

    for (turn, (setting, starts)) in [("one", 1), ("one", 1), ("two", 2)].into_iter().enumerate() {
        world = world
            .set("mcpServers.s.env.MODE", json!(setting))
            .script([uses("s__env"), text("Done.")]);
        editor.command("run", "Go");
        editor.wait("the turn's end", |state| {
            state
                .sent("workdsh/event")
                .filter(|event| event["type"] == "turn_ended")
                .nth(turn)
                .cloned()
        });
        assert_has(
            world.model.rounds.request(2 * turn + 1).last(),
            &format!(r#""MODE":"{setting}""#),
        );
        assert_eq!(logged(&world.root, "start").len(), starts);
    }
    editor.hang_up();
    editor.exit_code();
    assert_eq!((processes_in(&world.root).len(), logged(&world.root, "twin").len()), (0, 0));
}
