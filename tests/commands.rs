//! Running commands: their output, their end, their environment, and the questions before them.

use std::fs;

use crate::support::*;

/// Runs the commands in one session, and returns what the model read of each.
pub fn results(world: &World, commands: &[&str]) -> Vec<String> {
    world.model.rounds.push(commands.iter().map(|line| command(line)).chain([text("Done.")]));
    world.task("Run them").ok().results()
}

pub fn with(line: &str, name: &str, value: impl Into<Value>) -> Reply {
    call("run_command", json!({"command": line, name: value.into()}))
}

/// How many `sleep`s and the like run in the project.
pub fn running(world: &World, program: &str) -> usize {
    let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let here =
        processes.filter(|path| fs::read_link(path.join("cwd")).is_ok_and(|cwd| cwd == world.root));
    here.filter(|path| {
        fs::read_to_string(path.join("comm")).is_ok_and(|name| name.trim() == program)
    })
    .count()
}

/// Three sleepers: in the background, in a session of its own, and in the foreground.
pub const SLEEPERS: &str = "sleep 600 & setsid sleep 600 & sleep 600";

#[test]
fn the_model_reads_both_streams_and_the_exit_status() {
    let lines = [
        "echo out; echo err >&2; printf '\\033[31mred\\033[0m\\r\\n'; exit 7",
        "[[ -d . ]]",
        "kill -9 $$",
    ];
    let run = World::new().script(lines.map(command)).script([text("Done.")]).task("Go").ok();
    assert_eq!(
        run.results(),
        ["out\nerr\nred\n[exit status 7]", "[exit status 0]", "[exit status 137]"]
    );
    assert_eq!(run.texts("tool_finished", "status"), ["failed", "ok", "failed"]);
    assert_eq!(run.events("tool_finished")[0]["exitCode"], 7);
}

#[test]
fn nothing_waits_for_input_an_editor_or_a_pager() {
    let world =
        World::new().git().file("a", "a").env("EDITOR", "sleep 600").env("PAGER", "sleep 600");
    let world = world
        .script(["cat", "git add a && git commit", "git -p log", "read x </dev/tty"].map(command));
    let world = world.script([text("Done.")]);
    // As an editor's pipe is, its own input stays open.
    let mut workdsh = world.program(WORKDSH);
    let run =
        Process::start(workdsh.args(["run", "Go", "--json"]).stdin(std::process::Stdio::piped()));
    let results = run.wait().ok().results();
    assert_eq!(results[0], "[exit status 0]");
    assert_has(&results[1], "empty commit message");
    assert_has(&results[2], "Start");
    assert_has(&results[3], "[exit status 1]");
}

#[test]
fn a_child_that_holds_the_output_open_becomes_a_job() {
    let world = World::new();
    let results = results(&world, &["sleep 600 & echo ok"]);
    assert_has(&results[0], "ok\n[exit status 0]\n[Still running as job 1");
    wait_until("the job's end", || running(&world, "sleep") == 0);
}

#[test]
fn a_time_out_ends_all_that_the_command_started() {
    for access in ["none", "full"] {
        let world = World::new().set("commandTimeout", json!(1));
        let world = world.script([with(SLEEPERS, "access", access), hang()]);
        let run = world.start(&["run", "Go", "--json", "--yes"]);
        assert_has(run.event("tool_finished")["output"].to_string(), "Timed out");
        wait_until("their end", || running(&world, "sleep") == 0);
    }
}

#[test]
fn no_process_outlives_a_cancel_or_a_kill() {
    for (signal, access) in
        [(libc::SIGINT, "none"), (libc::SIGKILL, "none"), (libc::SIGKILL, "full")]
    {
        let world = World::new().script([with(SLEEPERS, "access", access)]);
        let run = world.start(&["run", "Go", "--json", "--yes"]);
        wait_until("the sleepers", || running(&world, "sleep") == 3);
        run.signal(signal);
        run.wait();
        wait_until("their end", || running(&world, "sleep") == 0);
    }
}

#[test]
fn a_gigabyte_on_one_line_leaves_memory_flat() {
    let gate = Gate::default();
    let flood = |size| {
        format!("echo start; head -c {size} /dev/zero | tr '\\0' x; echo failed >&2; exit 1")
    };
    let world = World::new().set("model.contextWindow", json!(1_000_000));
    let world = world.script([command(&flood("1M")), gate.before(command(&flood("1G"))), hang()]);
    let run = world.start(&["run", "Go", "--json"]);
    run.event("tool_finished");
    let before = run.peak_memory();
    gate.open();
    let request = world.model.rounds.request(2);
    assert!(run.peak_memory() - before < 4096, "from {before} to {} KiB", run.peak_memory());
    assert!(
        request.last().starts_with("start\nxxx")
            && request.last().ends_with("xfailed\n[exit status 1]")
    );
    assert_has(request.last(), "1073741837 bytes in all");
    assert!((100_000..100_200).contains(&request.last().len()));
}

#[test]
fn cuts_split_no_character_and_no_secret() {
    let world = World::new().file(".env", "TOKEN=QQQQ1111QQQQ2222\n");
    let lines =
        ["", "a", "aa"].map(|lead| format!("printf '{lead}'; yes 界 | head -99999 | tr -d '\\n'"));
    let secrets = ". ./.env; yes $TOKEN | head -99999 | tr -d '\\n'";
    for result in results(&world, &[&lines[0], &lines[1], &lines[2], secrets]) {
        assert_has(&result, "output cut here");
        assert!(!result.contains(['\u{fffd}', 'Q']));
    }
}

#[test]
fn no_key_is_in_the_environment_in_the_sandbox_or_outside() {
    let world = World::new()
        .env("DEEPSEEK_API_KEY", "leak-1")
        .env("GH_TOKEN", "leak-2")
        .env("PLAIN", "kept");
    let world = world.env("ODD_NAME", API_KEY).env("DB", "postgres://me:leak-3@db/app");
    let world = world.script([command("env"), with("env", "access", "full"), text("Done.")]);
    for result in world.run(&["run", "Go", "--json", "--yes"]).ok().results() {
        ["leak-", "ODD_NAME"].iter().for_each(|secret| assert_lacks(&result, secret));
        ["PLAIN=kept", "PATH=/", "HOME=/"].iter().for_each(|plain| assert_has(&result, plain));
    }
}

#[test]
fn discarding_work_asks_before_any_part_runs() {
    let world = World::new().file("a", "old").git().file("a", "work");
    let world = world.script([command("touch ran; git status && git reset --hard"), text("Done.")]);
    assert_has(world.task("Go").exits(3).ending(), "discards uncommitted work");
    assert!(!world.exists("ran") && world.read("a") == "work");
    world.run(&["resume", "--yes"]).ok();
    assert!(world.exists("ran") && world.read("a") == "old");
}

#[test]
fn a_yes_for_the_session_covers_no_more_than_was_asked_and_a_no_is_final() {
    let world = World::new().file("a", "old").git().file("a", "work").script([
        with("echo 1", "access", "network"),
        with("echo 2", "access", "network"),
        with("git reset --hard", "access", "network"),
        with("echo 3", "access", "full"),
        with("echo 4", "access", "full"),
        command("mkdir -p .dsh; echo {} > .dsh/config.json; echo wrote"),
        text("Done."),
    ]);
    let editor = Editor::plugin(&world);
    editor.command("run", "Go");
    let answers = [
        ("echo 1", "session"),
        ("reset", "no"),
        ("echo 3", "session"),
        ("echo 4", "once"),
        ("config.json", "no"),
    ];
    for (number, (about, answer)) in answers.into_iter().enumerate() {
        let question = editor.wait("a question", |state| {
            state
                .sent("workdsh/event")
                .filter(|event| event["type"] == "approval")
                .nth(number)
                .cloned()
        });
        assert_has(question["title"].to_string(), about);
        let reason = if answer == "no" { "Leave it" } else { "" };
        editor.command("answer", format!("{answer} {reason}").trim());
    }
    let last = world.model.rounds.request(6);
    assert_has(
        last.last(),
        "wrote\n[exit status 0]\n[The change to .dsh/config.json was put back.",
    );
    assert_has(last.last(), "Leave it");
    assert!(world.read("a") == "work" && !world.exists(".dsh/config.json"));
}

#[test]
fn an_allowed_push_runs_outside_the_sandbox() {
    let world =
        World::new().git().script([command("git push -q ../remote HEAD:topic"), text("Done.")]);
    world.sh("git init -q --bare ../remote");
    let run = world.run(&["run", "Go", "--json", "--yes"]).ok();
    assert_has(&run.texts("approval", "reason")[0], "outside the sandbox");
    assert_has(world.sh("git -C ../remote branch"), "topic");
}

#[test]
fn what_wrecks_the_machine_is_refused_even_with_yes() {
    // A stand-in of that name, which only leaves a mark.
    let world = World::new().file("bin/shutdown", "#!/bin/sh\ntouch ran\n");
    let world = world.script([with("./bin/shutdown now", "access", "full"), text("Done.")]);
    world.sh("chmod +x bin/shutdown");
    let run = world.run(&["run", "Go", "--json", "--yes"]).ok();
    assert_has(&run.results()[0], "Refused");
    assert!(run.events("approval").is_empty() && !world.exists("ran"));
}

#[test]
fn a_command_that_cannot_be_run_is_named_as_such() {
    let results =
        results(&World::new(), &[" ", "echo \0", &"echo a;".repeat(20_000), "no-such-program"]);
    for (result, cause) in results.iter().zip(["empty", "NUL", "the limit is 100000", "not found"])
    {
        assert_has(result, cause);
    }
}

#[test]
fn a_background_command_is_read_again_and_again_and_stopped() {
    let job = |arguments| call("command_output", arguments);
    let poll = || job(json!({"job": 1, "wait": 0}));
    let world = World::new().script([
        with("until [ -e go ]; do sleep 0.05; done; echo built; exit 2", "background", true),
        poll(),
        poll(),
        command("touch go"),
        job(json!({"job": 1, "wait": 60})),
        with(&format!("echo up; {SLEEPERS}"), "background", true),
        job(json!({"job": 2, "stop": true})),
        job(json!({"job": 3})),
        hang(),
    ]);
    let _run = world.start(&["run", "Go", "--json"]);
    let result = |round| world.model.rounds.request(round).last().to_owned();
    (1..=3).for_each(|round| assert_has(result(round), "Still running as job 1"));
    assert_eq!(result(5), "built\n[exit status 2]");
    assert_has(result(7), "[Stopped.]");
    assert_has(result(8), "There is no job 3");
    wait_until("the job's end", || running(&world, "sleep") == 0);
}

#[test]
fn the_tools_take_little_of_each_request() {
    let world = World::new();
    results(&world, &[]);
    let tools = world.model.rounds.request(0).body["tools"].as_array().unwrap().clone();
    let ours = tools.iter().filter(|tool| tool["function"]["name"].to_string().contains("command"));
    let json: String = ours.map(Value::to_string).collect();
    assert!(json.len() < 750, "{} bytes: {json}", json.len());
    assert_has(json, r#""enum":["network","full"]"#);
}
