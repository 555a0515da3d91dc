//! The command line, as scripts use it.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

const ESCAPES: &str = "\x1b]0;owned\x07\x1b[2J\u{9b}2J\rover\u{202e}";

/// Runs a shell script, which may fail.
fn script(world: &World, script: &str) -> Run {
    Process::start(world.program("sh").args(["-c", script])).wait()
}

#[test]
fn the_answer_goes_to_stdout_and_progress_to_stderr() {
    let world = World::new()
        .file("a.txt", "one\n")
        .script([edit("a.txt", "one", "two"), text("It is **two** now.")]);
    let run = world.run(&["run", "Change", "it"]).ok();
    assert_eq!(run.stdout, "It is **two** now.\n");
    for part in ["✓ Edit a.txt", "  -one\n  +two\n", "2 rounds · 200 tokens in (80 cached), 20 out"]
    {
        assert_has(&run.stderr, part);
    }
    assert_lacks(&run.stderr, "\x1b");
    assert_eq!(world.model.rounds.request(0).last(), "Change it");
}

#[test]
fn each_way_to_end_has_its_status_and_says_what_next() {
    for (replies, status, part) in [
        (vec![error(401, "Bad key")], 1, "Bad key"),
        (vec![read("a.txt")], 3, "limit of 1 rounds"),
        (vec![read(".env")], 3, "at a terminal, or with --yes"),
    ] {
        let world = World::new().set("maxRounds", json!(1)).file(".env", "A=1").script(replies);
        let run = world.run(&["run", "Go"]).exits(status);
        assert_eq!(run.stdout, "");
        assert_has(&run.stderr, part);
        assert_has(
            &run.stderr,
            &format!("workdsh resume {}", world.query("SELECT id FROM sessions")[0]),
        );
    }
}

#[test]
fn a_mistake_in_the_arguments_exits_2_and_asks_no_model() {
    let world = World::new();
    for (arguments, part) in [
        (&["run"][..], "The task is empty"),
        (&["run", "missing.md"], "no task file missing.md"),
        (&["run", "Go", "--model", "other"], "no model `other`"),
        (&["run", "Go", "--session", "other"], "no session other"),
        (&["run", "Go", "--continue"], "no session in"),
        (&["run", "Go", "--workspace", "missing"], "not a folder"),
        (&["--yes", "run", "Go"], "after the command"),
        (&["clean", "--older-than", "6m"], "`mo` for months"),
        (&["clean", "--older-than", "30"], "a number and a unit"),
        (&["trust"], "nothing to trust"),
        (&[], "needs a terminal"),
    ] {
        assert_has(world.run(arguments).exits(2).stderr, part);
    }
    assert_eq!(world.model.rounds.count(), 0);
}

#[test]
fn with_no_model_a_task_says_what_to_do_and_the_rest_works() {
    let world = World::new();
    std::fs::remove_file(world.config()).unwrap();
    assert_has(world.run(&["run", "Go"]).exits(2).stderr, "Set DEEPSEEK_API_KEY");
    assert_has(world.run(&["doctor"]).exits(1).stdout, "Set DEEPSEEK_API_KEY");
    for command in
        ["sessions", "stats", "search x", "forge status", "forge doctor", "clean --older-than 1d"]
    {
        world.run(&command.split(' ').collect::<Vec<_>>()).ok();
    }
    assert_eq!(world.sh("ls -A"), "");
}

#[test]
fn piped_input_joins_the_task_however_slow_its_producer() {
    let world = World::new().file("log", b"caf\xe9").script([text("A"), text("B"), text("C")]);
    // The producer is silent until the endless wait has been announced.
    world.sh("(until grep -qs 'end of the input' notes; do sleep 0.05; done; echo late) | workdsh run Why 2>notes");
    world.sh("workdsh run Why <log; echo 'Only this' | workdsh run");
    let tasks: Vec<_> =
        world.model.rounds.requests().iter().map(|request| request.last().to_owned()).collect();
    assert_eq!(
        tasks,
        ["Why\n\n<stdin>\nlate\n</stdin>", "Why\n\n<stdin>\ncaf�\n</stdin>", "Only this"]
    );
    assert_has(script(&world, "yes | workdsh run Why").exits(2).stderr, "at most 4 MiB");
}

#[test]
fn a_stdin_that_stays_open_and_silent_does_not_hang_a_task() {
    let world = World::new().script([text("Done."), text("Done.")]);
    let run = Process::start(world.program(WORKDSH).args(["run", "Go"]).stdin(Stdio::piped()))
        .wait()
        .ok();
    assert_has(run.stderr, "None came");

    let notes = world.folder.join("notes");
    let mut waiting = Process::start(
        world.program("sh").args(["-c", "workdsh run Go - 2>../notes"]).stdin(Stdio::piped()),
    );
    wait_until("the note", || {
        std::fs::read_to_string(&notes).is_ok_and(|notes| notes.contains("end of the input"))
    });
    waiting.child.stdin.take().unwrap().write_all(b"late").unwrap();
    waiting.wait().ok();
    assert_has(world.model.rounds.request(1).last(), "late");
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let world = World::new().script([text("Done."), text("Done."), hang()]);
    let closed = || std::io::pipe().unwrap().1;
    assert!(
        world
            .program(WORKDSH)
            .args(["run", "Go"])
            .stderr(closed())
            .output()
            .unwrap()
            .status
            .success()
    );
    for (command, status) in [
        ("run Go", 0),
        ("sessions", 0),
        ("schema", 0),
        ("completions zsh", 0),
        ("run Go --json", 130),
    ] {
        let run =
            world.program(WORKDSH).args(command.split(' ')).stdout(closed()).output().unwrap();
        assert_eq!(run.status.code(), Some(status), "{command}");
        assert_lacks(String::from_utf8_lossy(&run.stderr), "panicked");
    }
}

#[test]
fn no_escape_code_from_a_model_a_tool_or_a_file_is_printed() {
    let name = format!("{ESCAPES}.txt");
    let plan = call(
        "update_plan",
        json!({"steps": [{"step": ESCAPES, "status": "completed", "result": ESCAPES}]}),
    );
    let write = call("write_file", json!({"path": name, "content": ESCAPES}));
    let page = format!("# Colours {ESCAPES}\n\nColours {ESCAPES}\n");
    let world =
        World::new().file(".dsh/knowledge-forge/wiki/pages/a.md", page).file("raw", ESCAPES);
    let world = world.script([
        plan,
        write,
        command("cat raw"),
        call(ESCAPES, json!({})),
        text(ESCAPES),
        error(400, ESCAPES),
    ]);
    let mut runs = vec![world.run(&["run", ESCAPES]).ok()];
    let id = &world.query("SELECT id FROM sessions")[0];
    for arguments in [
        &["sessions"][..],
        &["sessions", id],
        &["sessions", id, "--json"],
        &["sessions", ESCAPES],
        &["stats"],
        &["review"],
        &["undo"],
        &["search", "colours"],
        &["run", "Fail"],
    ] {
        runs.push(world.run(arguments));
    }
    assert_eq!(runs[0].stdout, "␛]0;owned␇␛[2J�2J␍over�\n");
    assert_eq!(runs[3].ending(), ESCAPES);
    for run in runs {
        let all = run.stdout + &run.stderr;
        assert!(
            !all.is_empty() && !all.contains(['\x1b', '\x07', '\u{9b}', '\r', '\u{202e}']),
            "{all:?}"
        );
    }
}

#[test]
fn every_help_has_an_example_and_the_workspace_option() {
    let world = World::new();
    let (mut commands, mut seen) = (vec![String::new()], 0);
    let completions = world.run(&["completions", "bash"]).ok().stdout;
    while let Some(command) = commands.pop() {
        let help = world.sh(&format!("workdsh {command} --help"));
        assert_has(
            help.split_once("\nExample").unwrap_or_else(|| panic!("no example:\n{help}")).1,
            command.trim(),
        );
        assert_has(&help, "--workspace");
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .map_while(|line| line.split_whitespace().next());
        for name in listed.filter(|name| *name != "help") {
            assert_has(&completions, name);
            commands.push(format!("{command} {name}"));
        }
        seen += 1;
    }
    assert!(seen > 20, "{seen}");
}

#[test]
fn sessions_are_listed_searched_shown_counted_and_cleaned() {
    let world = World::new().file("a.txt", "one").script([
        read("a.txt"),
        text("It says one."),
        text("Hi."),
        text("Again."),
    ]);
    let first = world.task("Read the file").ok().session();
    world.task("Greet me").ok();
    world.run(&["run", "--session", &first, "Once more"]).ok();

    let listed = world.run(&["sessions", "--json"]).ok().json();
    assert_eq!(
        [&listed[0]["title"], &listed[0]["turns"], &listed[1]["title"]],
        [&json!("Read the file"), &json!(2), &json!("Greet me")]
    );
    let found = world.run(&["sessions", "--search", "SAYS"]).ok().stdout;
    assert_has(&found, &first);
    assert_lacks(&found, "Greet");
    assert_has(world.run(&["sessions", "--limit", "1"]).ok().stderr, "--limit lists more");
    let shown = world.run(&["sessions", &first]).ok().stdout;
    for part in ["› Read the file", "✓ Read a.txt", "It says one.", "› Once more"] {
        assert_has(&shown, part);
    }

    let stats = world.run(&["stats"]).ok().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&stats, "read_file 1 0 ");
    assert_has(&stats, "scripted 4 400 160 40 0");

    assert_eq!(world.run(&["clean", "--older-than", "30d"]).ok().stdout, "Deleted 0 sessions.\n");
    assert_eq!(
        world.run(&["clean", "--older-than", "0s", "--workspace", ".."]).ok().stdout,
        "Deleted 0 sessions.\n"
    );
    assert_eq!(world.run(&["clean", "--older-than", "0s"]).ok().stdout, "Deleted 2 sessions.\n");
}

#[test]
fn review_shows_the_edits_and_undo_fails_where_it_cannot_take_them_back() {
    let world = World::new().file("a.txt", "one\n").file("b.txt", "one\n");
    let world =
        world.script([edit("a.txt", "one", "two"), edit("b.txt", "one", "two"), text("Done.")]);
    world.task("Go").ok();
    assert_eq!(world.run(&["review"]).ok().stdout.matches("-one\n+two\n").count(), 2);
    world.run(&["undo", "--file", "a.txt"]).ok();
    world.write("b.txt", "mine\n");
    assert_has(world.run(&["undo"]).exits(1).stdout, "Left `b.txt`");
    assert_eq!([world.read("a.txt"), world.read("b.txt")], ["one\n", "mine\n"]);
}

#[test]
fn a_query_may_start_with_a_hyphen() {
    let world = World::new()
        .file(".dsh/knowledge-forge/wiki/pages/locked.md", "# Builds\n\nAlways pass --locked.\n");
    for arguments in [["search", "--locked", "--json"], ["search", "--json", "--locked"]] {
        assert_eq!(world.run(&arguments).ok().json()[0]["id"], "locked");
    }
    world.run(&["forge", "forget", "locked"]).ok();
    assert_eq!(world.run(&["search", "locked", "--json"]).ok().json(), json!([]));
}

#[test]
fn doctor_names_each_fault_and_its_remedy() {
    let world = World::new().file(".dsh/config.json", r#"{"sandbox": {"network": true}}"#);
    world.model.rounds.otherwise(|_| text("OK"));
    let report = world.run(&["doctor"]).ok().stdout;
    for part in [
        "✓ Model     scripted at http",
        "✓ Sandbox",
        "✓ Journal",
        "✓ Forge",
        "workdsh trust",
        "workdsh setup helix",
    ] {
        assert_has(&report, part);
    }
    assert_has(world.run(&["trust"]).ok().stdout, r#"{"network": true}"#);
    assert_lacks(world.run(&["doctor"]).ok().stdout, "workdsh trust");
    world.run(&["trust", "--revoke"]).ok();

    let world = world
        .set("mcpServers.gone.command", json!("no-such-program"))
        .script([error(401, &format!("Bad key {API_KEY}"))]);
    world.write(world.home.join(".workdsh/sessions.sqlite"), "not a database".repeat(500));
    world.sh("rm -f ~/.workdsh/sessions.sqlite-*");
    let report = world.run(&["doctor"]).exits(1).stdout;
    for part in ["✗ Model", "✗ Journal", "move it away", "✗ MCP gone", "workdsh trust"] {
        assert_has(&report, part);
    }
    assert_lacks(&report, API_KEY);

    world.write(world.config(), "{broken");
    let report = world.run(&["doctor", "--json"]).exits(2).json();
    assert_eq!(
        [&report[1]["name"], &report[1]["health"], &report[2]["name"]],
        ["Settings", "failed", "Sandbox"]
    );
}
