//! The Neovim plugin, installed from a git URL into an empty HOME. The user's part is in editors/neovim.lua.

use crate::editors::{check_story, story};
use crate::support::*;

/// Commits the plugin's files, as they are now, to a repository of their own.
fn published(world: &World) -> String {
    let folder = world.folder.join("WorkDSH").display().to_string();
    world.sh(&format!(
        "mkdir -p '{folder}/editors' && cd '{folder}'
         cp -R '{REPOSITORY}/plugin' '{REPOSITORY}/lua' . && cp -R '{REPOSITORY}/editors/neovim' editors
         git init -q && git add -A && git -c user.name=Test -c user.email=test@example.invalid commit -qm Plugin"
    ));
    format!("file://{folder}")
}

fn install(world: &World) {
    let url = published(world);
    world.sh(&format!("git clone -q '{url}' ~/.local/share/nvim/site/pack/test/start/WorkDSH"));
}

#[track_caller]
fn play(world: &World, case: &str) {
    let script = format!("lua dofile([[{REPOSITORY}/tests/editors/neovim.lua]])('{case}')");
    Process::start(world.program("nvim").args(["--headless", "-c", &script])).wait().ok();
}

#[track_caller]
fn install_and_play(world: &World, case: &str) {
    install(world);
    play(world, case);
}

#[test]
fn the_story_plays() {
    let world = story();
    install_and_play(&world, "story");
    check_story(&world);
}

#[test]
fn vim_pack_installs_it_with_options_help_and_health() {
    let world = World::new()
        .fixture("calculator")
        .script([edit("calc.py", "a - b", "a + b"), text("Done.")]);
    let init = format!(
        "vim.loader.enable()
         vim.pack.add({{ '{}' }}, {{ confirm = false }})
         require('workdsh').setup({{ cmd = {{ '{WORKDSH}', 'lsp' }}, corner = false }})",
        published(&world)
    );
    world.write(world.home.join(".config/nvim/init.lua"), init);
    world.model.rounds.otherwise(|_| text("OK"));
    play(&world, "installed");
    assert_has(world.read("calc.py"), "a + b");
}

#[test]
fn the_help_tags_are_current() {
    let world = World::new();
    let doc = format!("{REPOSITORY}/editors/neovim/doc");
    world.sh(&format!(
        "cp '{doc}/workdsh.txt' . && nvim --clean --headless -c 'helptags .' -c quit"
    ));
    assert_eq!(world.read("tags"), world.read(format!("{doc}/tags")));
}

#[test]
fn errors_that_an_edit_causes_in_another_server_reach_the_model() {
    let world = World::new()
        .file("closed.py", "old = BROKEN\nnew = 1\n")
        .script([edit("closed.py", "new = 1", "new = BROKEN"), text("Done.")]);
    install_and_play(&world, "other_server");
    let result = world.model.rounds.request(1);
    assert_has(result.last(), "cannot assign new");
    assert_lacks(result.last(), "cannot assign old");
}

#[test]
fn an_unnamed_buffer_is_edited_in_place() {
    let world = World::new().script([
        then(|request| {
            let name = request.last().lines().find_map(|line| line.strip_prefix("File: ")).unwrap();
            edit(name, "naïve 😀 teh", "naïve 😀 the")
        }),
        text("Done."),
    ]);
    install_and_play(&world, "unnamed");
    assert_has(world.model.rounds.request(0).last(), "Selected lines 2-2");
    assert_eq!(world.sh("ls"), "");
}

#[test]
fn buffers_follow_commands_and_the_undo_of_a_new_file() {
    let world = World::new().file("a.txt", "one\n").script([
        command("echo two > a.txt"),
        edit("a.txt", "two", "three"),
        call("write_file", json!({"path": "new/b.txt", "content": "b\n"})),
        text("Done."),
    ]);
    install_and_play(&world, "reload");
    assert!(!world.exists("new/b.txt"));
}

/// Random texts, each edited twice, with and without a final newline, CRLF and a byte-order mark.
fn random_edits() -> World {
    let mut random = fastrand::Rng::with_seed(6);
    let mut lines = || -> String {
        let pieces = ["a", "bc", "é😀", "\n", "\n", "\n"];
        (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect()
    };
    let (mut world, mut edits) = (World::new(), Vec::new());
    for index in 0..60 {
        let path = format!("{index}.txt");
        let texts = [0, 1, 2].map(|_| format!("{}x{}", lines(), lines()));
        let saved =
            [texts[0].clone(), texts[0].replace('\n', "\r\n"), format!("\u{feff}{}", texts[0])];
        world = world.file(&path, &saved[index % 3]);
        edits.extend(texts.windows(2).map(|pair| {
            ("edit_file", json!({"path": path, "old_string": pair[0], "new_string": pair[1]}))
        }));
    }
    world.script(edits.chunks(20).map(|some| calls(some.to_vec())).chain([text("Done.")]))
}

#[test]
fn edits_in_buffers_give_the_same_bytes_as_edits_on_disk() {
    let (on_disk, in_buffers) = (random_edits(), random_edits());
    on_disk.task("Edit").ok();
    install_and_play(&in_buffers, "task");
    for index in 0..60 {
        let path = format!("{index}.txt");
        let (found, wanted) = (in_buffers.read(&path), on_disk.read(&path));
        // Only a buffer remembers CRLF once its text has shrunk to one line.
        let forgot = index % 3 == 1 && !wanted.contains('\r');
        assert_eq!(if forgot { found.replace('\r', "") } else { found }, wanted, "{path}");
    }
}

#[test]
fn an_edit_or_a_save_that_would_lose_work_is_refused() {
    install_and_play(&World::new().file("a.txt", "one\n"), "refusals");
}

#[test]
fn one_server_serves_each_project_and_comes_back_after_a_crash() {
    let world = World::new().file("one/.git/HEAD", "").file("one/a", "first\n");
    let world = world.file("two/.git/HEAD", "").file("two/a", "second\n");
    let world = world.script([read("a"), text("Read."), read("a"), text("Read.")]);
    install_and_play(&world, "projects");
    assert_has(world.model.rounds.request(1).last(), "second");
    assert_has(world.model.rounds.request(3).last(), "unsaved");
}

#[test]
fn commands_complete_and_pickers_choose() {
    let world = World::new().set("models.cheap.name", json!("small")).file("notes.txt", "");
    let world = world.script([text("First."), text("Second.")]);
    install_and_play(&world, "commands");
    let follow_up = world.model.rounds.request(1);
    assert_eq!(follow_up.body["model"], "small");
    assert!(follow_up.extends(&world.model.rounds.request(0)));
}

#[test]
fn a_missing_executable_is_named_only_when_it_is_needed() {
    install_and_play(&World::new().file("a.txt", ""), "missing");
}

#[test]
fn typing_goes_on_through_edits_a_question_and_a_long_answer() {
    let gate = Gate::default();
    let world = World::new().fixture("calculator").file(".env", "A=1\n").script([
        gate.before(edit("calc.py", "a - b", "a + b")),
        edit("test_calc.py", "CalcTest", "Sums"),
        read(".env"),
        text(format!("# Report\n\n{}", "A long line of the answer. ".repeat(40))),
        error(400, &"A long refusal. ".repeat(30)),
    ]);
    install(&world);
    let terminal = Terminal::open(&world, "nvim calc.py");
    terminal.shows("def add");
    terminal.enter(":WorkDSH Fix it");
    terminal.shows("Thinking");
    terminal.write("Go# one");
    terminal.shows("# one");
    gate.open();
    terminal.shows(":WorkDSH allow");
    terminal.write(" two");
    terminal.shows("# one two");

    // Each is typed in one go, so that the user is in insert mode when the result comes.
    for (command, result, word) in
        [("allow", "# Report", "three"), ("Again", "A long refusal", "four")]
    {
        terminal.write(&format!("\x1c\x0e:WorkDSH {command}\rA "));
        let screen = terminal.shows(result);
        assert_has(&screen, "-- INSERT --");
        assert_lacks(&screen, "Press ENTER");
        terminal.write(word);
    }
    terminal.shows("# one two three four");
    assert_has(world.read("test_calc.py"), "class Sums");

    // The edit is an undo step of its own, although it came in the middle of an insertion.
    terminal.write("\x1c\x0euuuu");
    let screen = terminal.shows("a - b");
    assert_has(&screen, "# one");
    assert_lacks(&screen, "# one two");
}

#[test]
fn a_save_waits_for_the_command_line_window_to_close() {
    let gate = Gate::default();
    let world = World::new().file("a.txt", "one\n");
    let world = world.script([
        gate.before(edit("a.txt", "one", "two")),
        command("cat a.txt"),
        text("Done."),
    ]);
    install(&world);
    let terminal = Terminal::open(&world, "nvim");
    terminal.shows("[No Name]");
    terminal.write(":WorkDSH Count\rq:");
    terminal.shows("[Command Line]");
    gate.open();
    wait_until("the turn to wait", || {
        world.model.rounds.count() == 2
            && !world.query("SELECT type FROM events WHERE type = 'save_needed'").is_empty()
    });
    terminal.enter(":quit");
    assert_has(world.model.rounds.request(2).last(), "two");
}
