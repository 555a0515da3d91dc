//! Cancelling, crashing and resuming, and several processes on one journal.

use crate::support::*;

/// Says that it has begun, and then waits to be ended.
const SLOW: &str = "echo x >> began; sleep 600";

fn slow_then_write() -> Reply {
    calls([
        ("run_command", json!({"command": SLOW})),
        ("write_file", json!({"path": "second", "content": "2"})),
    ])
}

fn interrupt(world: &World, signal: i32) -> Run {
    let process = world.start(&["run", "Go", "--json", "--yes"]);
    wait_until("the command", || world.exists("began") && world.read("began") == "x\n");
    process.signal(signal);
    process.wait()
}

#[test]
fn a_new_task_after_a_cancel_has_a_result_for_every_call() {
    let world = World::new().script([slow_then_write(), text("Fine.")]);
    interrupt(&world, libc::SIGINT).exits(130);
    world.run(&["run", "Never mind", "--continue"]).ok();
    let request = world.model.rounds.request(1);
    let content = |index: usize| request.messages()[index]["content"].as_str().unwrap();
    assert_has(content(3), "may or may not have had its effect");
    assert_has(content(4), "did not run");
    assert!(!world.exists("second"));
}

#[test]
fn resume_reports_the_command_that_may_have_run_and_makes_the_call_that_did_not() {
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let world = World::new().script([slow_then_write(), text("Finished.")]);
        interrupt(&world, signal);
        assert_eq!(world.run(&["resume", "--json", "--yes"]).ok().ending(), "Finished.");
        assert_eq!(
            world.query("SELECT status FROM tool_calls ORDER BY seq"),
            ["interrupted", "ok"]
        );
        assert_eq!((world.read("began"), world.read("second")), ("x\n".into(), "2".into()));
    }
}

#[test]
fn a_cancel_in_mid_stream_stores_no_half_reply() {
    let world = World::new().script([hang(), text("Whole.")]);
    let process = world.start(&["run", "Go", "--json"]);
    process.event("text");
    process.signal(libc::SIGINT);
    process.wait().exits(130);
    world.run(&["resume"]).ok();
    assert_eq!(world.model.rounds.request(1).text, world.model.rounds.request(0).text);
}

#[test]
fn a_question_with_nobody_to_ask_stops_the_turn_until_it_is_resumed() {
    let world = World::new()
        .file("../outside.txt", "far away")
        .script([read("../outside.txt"), text("Read.")]);
    assert_has(world.task("Go").exits(3).ending(), "outside.txt");
    world.run(&["resume"]).exits(3);
    assert_eq!(world.model.rounds.count(), 1);
    assert_has(&world.run(&["resume", "--json", "--yes"]).ok().results()[0], "far away");
    assert_eq!(world.query("SELECT status FROM tool_calls"), ["ok"]);
}

#[test]
fn a_call_that_was_stopped_while_it_waited_for_the_user_is_made_on_resuming() {
    for wait in ["approval", "save_needed"] {
        let access = if wait == "approval" { "network" } else { "none" };
        let world = World::new().file("a.txt", "one\n").script([
            edit("a.txt", "one", "two"),
            call("run_command", json!({"command": "echo x >> ran", "access": access})),
            text("Finished."),
        ]);
        let seen = |kind: &str| {
            let sql = format!("SELECT seq FROM events WHERE type = '{kind}'");
            wait_until(kind, || !world.query(&sql).is_empty());
        };
        let editor = Editor::plain(&world);
        editor.open("a.txt");
        editor.command("run", "Go");
        world.model.rounds.request(1);
        seen(wait);
        editor.command("cancel", ());
        seen("turn_ended");
        wait_until("a free session", || world.run(&["resume", "--yes"]).code == Some(0));
        assert_eq!(world.read("ran"), "x\n");
        assert_eq!(world.query("SELECT status FROM tool_calls"), ["ok", "ok"]);
    }
}

#[test]
fn a_calls_duration_leaves_out_the_wait_for_the_user() {
    let world = World::new().file(".env", "A=1").script([read(".env"), text("Read.")]);
    let editor = Editor::plugin(&world);
    editor.command("run", "Go");
    editor.event("approval");
    world.run(&["sessions"]).ok();
    editor.command("answer", "once");
    let finished = editor.event("tool_finished");
    let at = |kind: &str| editor.event(kind)["at"].as_f64().unwrap();
    let working = at("tool_finished") - at("answered") + at("approval") - at("tool_started");
    // Each of the two spans is in whole milliseconds.
    assert!(finished["ms"].as_f64().unwrap() <= working + 2.0, "{finished}: {working}");
}

#[test]
fn a_session_runs_in_one_process_at_a_time() {
    let world = World::new().script([hang(), text("Free.")]);
    let first = world.start(&["run", "Go", "--json"]);
    first.event("text");
    assert_has(world.run(&["resume"]).exits(1).stderr, "is running");
    assert_has(world.run(&["run", "Me too", "--continue"]).exits(1).stderr, "is running");
    drop(first);
    assert_eq!(world.run(&["resume"]).ok().stdout, "Free.\n");
}

#[test]
fn eight_processes_start_on_a_fresh_journal_and_lose_no_turn() {
    let world = World::new().git().set("forge.turnThreshold", json!(100));
    world.model.rounds.otherwise(|request| match request.last().strip_prefix("Write ") {
        Some(name) => call("write_file", json!({"path": name, "content": name})),
        None => text("Done."),
    });
    std::thread::scope(|scope| {
        for process in 0..8 {
            let world = &world;
            scope.spawn(move || {
                let session = world.task(&format!("Write {process}-0")).ok().session();
                for turn in 1..4 {
                    let run = world
                        .run(&["run", &format!("Write {process}-{turn}"), "--session", &session])
                        .ok();
                    assert_lacks(run.stderr, "locked");
                }
            });
        }
    });
    assert_eq!(world.query("SELECT turns || outcome FROM sessions"), ["4done"; 8]);
    assert_eq!(world.sh("ls | wc -l").trim(), "32");
    assert_eq!(world.run(&["forge", "status", "--json"]).ok().json()["pending"], 32);
}

#[test]
fn the_write_ahead_log_stays_small_beside_an_idle_process_and_clean_frees_the_space() {
    let size = |world: &World, name: &str| {
        world.home.join(".workdsh").join(name).metadata().map_or(0, |file| file.len())
    };
    let world = World::new().set("maxRounds", json!(100)).script([hang()]);
    let idle = world.start(&["run", "Wait", "--json"]);
    idle.event("text");
    for _ in 0..10 {
        let plans = (0..200).map(|step| {
            (
                "update_plan",
                json!({"steps": [{"step": format!("{step:1000}"), "status": "pending"}]}),
            )
        });
        world.model.rounds.push([calls(plans), text("Done.")]);
        world.task("Write a lot").ok();
    }
    assert!(size(&world, "sessions.sqlite") > 6 << 20);
    assert!(size(&world, "sessions.sqlite-wal") < 5 << 20);
    world.run(&["clean", "--older-than", "0s"]).ok();
    assert!(size(&world, "sessions.sqlite") + size(&world, "sessions.sqlite-wal") < 1 << 20);
    assert_eq!(world.query("SELECT title FROM sessions"), ["Wait"]);
}

#[test]
fn the_journal_is_private_and_refuses_what_it_cannot_read() {
    let world = World::new().script([text("Done.")]);
    world.task("Go").ok();
    assert_eq!(world.sh("stat -c %a ~/.workdsh/sessions.sqlite* | sort -u"), "600\n");

    let path = world.home.join(".workdsh/sessions.sqlite");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert_has(world.task("Go").exits(1).ending(), "written by a newer WorkDSH");
    std::fs::write(&path, "not a database, but somebody's file").unwrap();
    assert_has(world.task("Go").exits(1).ending(), "left untouched");
    assert_eq!(world.read(&path), "not a database, but somebody's file");
}
