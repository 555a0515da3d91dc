//! Undo, review, and what a kill leaves behind.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use crate::files::{bytes, gbk, results, utf16, write};
use crate::support::*;

/// Another turn of the latest session.
#[track_caller]
fn go_on(world: &World, replies: impl IntoIterator<Item = Reply>) {
    world.model.rounds.push(replies.into_iter().chain([text("Done.")]));
    world.run(&["run", "More", "--continue"]).ok();
}

#[track_caller]
fn undo(world: &World) -> String {
    let run = world.run(&["undo"]);
    run.stdout + &run.stderr
}

#[track_caller]
fn slash(world: &World, command: &str) -> String {
    let run = world.run(&["run", command, "--continue"]);
    run.stdout + &run.stderr
}

#[test]
fn undo_goes_back_one_turn_at_a_time() {
    let world = World::new().file("a", "one\n");
    results(&world, [edit("a", "one", "two"), write("dir/new", "x\n"), edit("dir/new", "x", "y")]);
    go_on(&world, [edit("a", "two", "three"), edit("a", "three", "four")]);
    go_on(&world, [edit("a", "no such text", "five")]);

    assert_has(undo(&world), "does not cover what commands did");
    assert_eq!([world.read("a"), world.read("dir/new")], ["two\n", "y\n"]);
    assert_has(undo(&world), "Took back the edits to `a`. Removed `dir/new`.");
    assert_eq!((world.read("a"), world.exists("dir/new")), ("one\n".into(), false));
    assert_has(undo(&world), "no edits to take back");

    go_on(&world, []);
    assert_has(world.model.rounds.requests().pop().unwrap().text, "I took back your edits");
}

#[test]
fn undo_keeps_what_the_user_changed_during_and_after_the_turn() {
    let world = World::new().file("a", "1\n2\n3\n4\n");
    let path = world.root.join("a");
    let meanwhile = then(move |_| {
        fs::write(path, "one\nmine\n3\n4\n").unwrap();
        edit("a", "3", "three")
    });
    results(&world, [edit("a", "1", "one"), meanwhile]);
    assert_has(slash(&world, "/diff"), "-1\n+one\n mine\n-3\n+three\n");
    world.write("a", "top\none\nmine\nthree\nlater\n");
    undo(&world);
    assert_eq!(world.read("a"), "top\n1\nmine\n3\nlater\n");
}

#[test]
fn an_overlap_is_named_and_that_file_is_left_alone() {
    let world = World::new().file("a", "1\n2\n3\n").file("b", "old\n").file("gone", "old\n");
    results(&world, [write("earlier", "x")]);
    let edits = [edit("a", "1", "one"), edit("a", "3", "three"), edit("b", "old", "new")];
    go_on(&world, edits.into_iter().chain([write("new", "x\n"), edit("gone", "old", "new")]));
    world.sh("printf 'top\\none\\n2\\nTHREE\\n' > a; echo mine >> new; rm gone");

    let said = undo(&world);
    assert_has(&said, "Left `a` as it is. A later change overlaps the agent's, at line 4.");
    assert_has(&said, "Left `new` as it is");
    assert_has(&said, "Left `gone` as it is");
    assert_eq!(world.sh("cat a b new earlier"), "top\none\n2\nTHREE\nold\nx\nmine\nx");

    world.write("a", "top\none\n2\nthree\n");
    undo(&world);
    assert_eq!((world.read("a"), world.exists("earlier")), ("top\n1\n2\n3\n".into(), true));
    assert_has(undo(&world), "Removed `earlier`");
    assert_eq!(world.read("new"), "x\nmine\n");
}

#[test]
fn undo_restores_the_very_bytes() {
    let files = [gbk("x\n"), utf16("注释\r\nx"), "\u{feff}a\r\nb\nx\r\n".into(), Vec::new()];
    for before in files {
        let world = World::new().file("f", &before);
        results(&world, [read("f"), write("f", "plain\n")]);
        assert_ne!(bytes(&world, "f"), before);
        undo(&world);
        assert_eq!(bytes(&world, "f"), before);
    }
}

#[test]
fn the_api_key_is_restored_without_being_stored() {
    let before = format!("key = '{API_KEY}' # old\n");
    let world = World::new().file("a.py", &before);
    results(&world, [edit("a.py", "old", "new")]);
    assert_lacks(world.query("SELECT text FROM snapshots").concat(), API_KEY);
    assert_lacks(world.query("SELECT data FROM events").concat(), API_KEY);
    assert_lacks(slash(&world, "/diff"), API_KEY);
    undo(&world);
    assert_eq!(world.read("a.py"), before);
}

#[test]
fn a_resumed_turn_is_reviewed_whole_and_undone_file_by_file() {
    let world = World::new()
        .file("a.md", "```\nold\n")
        .script([edit("a.md", "old", "new"), error(400, "No")]);
    world.task("Work").exits(1);
    world.model.rounds.push([write("b", "b\n"), text("Done.")]);
    world.run(&["resume"]).ok();

    let review = slash(&world, "/diff");
    assert_has(
        &review,
        "````diff\n--- a/a.md\n+++ b/a.md\n@@ -1,2 +1,2 @@\n ```\n-old\n+new\n````",
    );
    assert_has(&review, "--- /dev/null\n+++ b/b\n@@ -0,0 +1,1 @@\n+b\n");
    assert_has(slash(&world, "/undo ./b"), "Removed `b`");
    assert_has(slash(&world, "/undo b"), "no edit of `b`");
    assert_lacks(slash(&world, "/diff"), "+b");
    assert_eq!(world.read("a.md"), "```\nnew\n");
}

#[test]
fn a_write_that_failed_is_not_taken_back() {
    let world = World::new().file("a", "old\n");
    world.sh("chmod 444 a");
    results(&world, [edit("a", "old", "new")]);
    world.sh("chmod 644 a; echo new > a");
    assert_has(undo(&world), "no edits to take back");
    assert_eq!(world.read("a"), "new\n");
}

#[test]
fn undo_waits_for_the_end_of_the_turn() {
    let world = World::new().file("a", "old\n").script([edit("a", "old", "new"), hang()]);
    let _running = world.start(&["run", "Work"]);
    world.model.rounds.request(1);
    assert_has(world.run(&["undo"]).exits(1).stderr, "is running");
    assert_eq!(world.read("a"), "new\n");
}

#[test]
fn a_kill_at_any_moment_loses_nothing() {
    std::thread::scope(|scope| {
        for first in 0..3 {
            scope.spawn(move || (first..150).step_by(3).for_each(kill_and_recover));
        }
    });
}

/// The task turns `old` into `new` in three files and creates a fourth, a file a round.
fn kill_and_recover(seed: u64) {
    const NAMES: [&str; 4] = ["a", "b", "c", "made"];
    let content = |word: &str| format!("{word}\n{}", "filler\n".repeat(2000));
    let mut random = fastrand::Rng::with_seed(seed);
    let world = World::new().set("forge.enabled", json!(false));
    NAMES[..3].iter().for_each(|name| world.write(name, content("old")));
    let (root, (answered, answers)) = (world.root.clone(), mpsc::channel());
    world.model.rounds.otherwise(move |_| {
        let done = |name: &&str| fs::read_to_string(root.join(name)).is_ok_and(|t| t == content("new"));
        answered.send(()).ok();
        match NAMES.into_iter().find(|name| !done(name)) {
            Some("made") => write("made", &content("new")),
            // Differs from a call that a kill cut off, which the loop would take for a repeat.
            Some(name) => call("edit_file", json!({"path": name, "old_string": "old", "new_string": "new", "try": fastrand::u32(..)})),
            None => text("Done."),
        }
    });

    // The moment is a seeded share of a round, as long as this machine takes for one.
    let running = world.start(&["run", "Work"]);
    let next_round = || answers.recv_timeout(DEADLINE).map(|()| std::time::Instant::now()).unwrap();
    let (began, ended) = (next_round(), next_round());
    (0..random.usize(..3)).for_each(|_| _ = next_round());
    std::thread::sleep((ended - began).min(Duration::from_millis(20)).mul_f64(random.f64()));
    running.signal(libc::SIGKILL);
    running.wait();

    for entry in fs::read_dir(&world.root).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        assert!(text == content("old") || text == content("new"), "seed {seed}: a torn file");
    }
    assert_eq!(world.query("SELECT * FROM pragma_quick_check"), ["ok"], "seed {seed}");
    if world.query("SELECT type FROM events WHERE type = 'turn_ended'").is_empty() {
        world.run(&["resume"]).ok();
    }
    assert!(NAMES.iter().all(|name| world.read(name) == content("new")), "seed {seed}");
    assert_eq!(fs::read_dir(&world.root).unwrap().count(), 4, "seed {seed}: a stray file");
    world.run(&["undo"]).ok();
    assert!(NAMES[..3].iter().all(|name| world.read(name) == content("old")), "seed {seed}");
    assert!(!world.exists("made"), "seed {seed}");
}
