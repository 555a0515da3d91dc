//! The language server's process: idle, beside its children, and at its end.

use std::fs;

use crate::support::*;

/// A command that holds a lock for as long as it, or its child, lives.
fn busy(world: &World, editor: &Editor) {
    world.model.rounds.push([command("flock lock sh -c 'touch started; sleep 600'")]);
    editor.command("run", "Wait");
    wait_until("the command to start", || world.exists("started"));
}

#[test]
fn however_the_editor_goes_the_server_exits_with_its_children() {
    for way in ["exit", "exit with no shutdown", "end of input", "TERM", "HUP", "death"] {
        let world = World::new();
        let stand_in = Process::start(world.program("sleep").arg("600"));
        let mut editor = Editor::start(
            &world,
            json!({"rootUri": uri(&world.root), "processId": stand_in.child.id()}),
        );
        busy(&world, &editor);
        match way {
            "exit" => {
                editor.request("shutdown", Value::Null);
                editor.notify("exit", Value::Null);
            }
            "exit with no shutdown" => editor.notify("exit", Value::Null),
            "end of input" => editor.hang_up(),
            "death" => stand_in.signal(libc::SIGKILL),
            signal => _ = world.sh(&format!("kill -{signal} {}", editor.server.id())),
        }
        assert_eq!(editor.exit_code(), Some((way == "exit with no shutdown").into()), "{way}");
        world.sh("flock lock true");
        assert_eq!(world.query("SELECT outcome FROM sessions"), ["cancelled"], "{way}");
    }
}

#[test]
fn no_command_reads_the_protocols_pipe() {
    let world = World::new().file("a.txt", "").git().file("a.txt", "changed");
    let world = world.script([command("cat"), command("git commit -a"), text("Done.")]);
    let editor = Editor::plain(&world);
    editor.open("a.txt");
    editor.command("run", "Go");
    wait_until("the answer", || {
        assert!(editor.titles("a.txt", 0).contains(&"Explain".into()));
        !editor.sent("window/showMessage").is_empty()
    });
    editor.message("Done.");
    assert!(
        world.model.rounds.requests().iter().all(|request| !request.last().contains("timed out"))
    );
}

#[test]
fn opening_a_project_creates_nothing_and_an_idle_server_sets_no_timer() {
    let world = World::new().fixture("calculator");
    let before = world.sh("find .. | sort");
    let editor = Editor::plain(&world);
    editor.open("calc.py");
    editor.titles("calc.py", 0);
    editor.request("workspace/symbol", json!({"query": "anything"}));
    assert_eq!(world.sh("find .. | sort"), before);

    // A thread that polled would never stay asleep through this many looks.
    let wakings = || {
        let threads = fs::read_dir(format!("/proc/{}/task", editor.server.id())).unwrap().flatten();
        let statuses: String =
            threads.filter_map(|it| fs::read_to_string(it.path().join("status")).ok()).collect();
        statuses.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
    };
    let (mut last, mut still) = (String::new(), 0);
    wait_until("the server to stay asleep", || {
        let now = wakings();
        still = if std::mem::replace(&mut last, now) == last { still + 1 } else { 0 };
        still == 70
    });
}
