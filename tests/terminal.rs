//! The conversation, and `run` with someone watching, in a real terminal.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const ASKED: &str = "y once";
const WORKING: &str = "type to steer";

fn converse(world: &World) -> Terminal<'_> {
    let terminal = Terminal::open(world, "workdsh; echo \"left with $?\"; stty -a");
    ready(&terminal);
    terminal
}

/// Waits until the line editor has the terminal, and returns the screen.
fn ready(terminal: &Terminal) -> String {
    let is_ready = |screen: &String| {
        screen.trim_end().ends_with("\n›") && !screen.contains(WORKING) && !screen.contains(ASKED)
    };
    wait_for("the prompt", || Some(terminal.screen()).filter(is_ready))
}

fn paste(terminal: &Terminal, text: &str) {
    terminal.tmux(&["set-buffer", text, ";", "paste-buffer", "-p"]);
}

#[test]
fn a_whole_task_with_a_plan_an_edit_and_a_question() {
    let steps = json!({"steps": [{"step": "Look", "status": "completed", "result": "seen"}, {"step": "Mend", "status": "in_progress"}]});
    let answer = deltas(
        [
            json!({"reasoning_content": "Thinking it over"}),
            json!({"content": "All **do"}),
            json!({"content": "ne**.\n- one"}),
        ],
        "stop",
    );
    let world = World::new().file("a.txt", "one\n").file(".env", "PORT=1\n");
    let world = world.script([
        call("update_plan", steps),
        edit("a.txt", "one", "two"),
        read(".env"),
        answer,
    ]);
    let terminal = converse(&world);
    terminal.enter("Mend it");
    assert_has(terminal.shows(ASKED), ".env");
    terminal.write("y");
    let screen = terminal.shows("4 rounds · 400 tokens in");
    for part in
        ["✓ Look: seen", "● Mend", "✓ Edit a.txt", "+two", "Allowed once", "All done.\n• one"]
    {
        assert_has(&screen, part);
    }
    let styled = terminal.tmux(&["capture-pane", "-p", "-e"]);
    for part in ["\x1b[32m+two", "3mThinking it over", "\x1b[1mdone"] {
        assert_has(&styled, part);
    }
    assert_has(world.model.rounds.request(3).last(), "PORT=1");

    ready(&terminal);
    terminal.enter("/undo");
    terminal.shows("Took back the edits");
    assert_eq!(world.read("a.txt"), "one\n");
    ready(&terminal);
    terminal.press(&["C-d"]);
    assert_has(terminal.shows(" icanon"), "left with 0");
}

#[test]
fn a_question_shows_the_whole_command_and_takes_a_reason() {
    let long =
        format!("git clean -n {}\n# \x1b[2Khidden\rthe-very-end", "some/long/path ".repeat(30));
    let world =
        World::new().git().script([command(&format!("git push; {long}")), text("Understood.")]);
    let terminal = converse(&world);
    terminal.enter("Go");
    let screen = terminal.shows(ASKED);
    assert_eq!(screen.matches("some/long/path").count(), 30);
    assert_has(screen, "␛[2Khidden␍the-very-end");
    terminal.write("n");
    terminal.shows("why not");
    terminal.enter("yesterday's work is there");
    terminal.shows("Understood.");
    assert_has(world.model.rounds.request(1).last(), "Their reason: yesterday's work is there");
}

#[test]
fn keys_typed_ahead_and_the_end_of_input_never_say_yes() {
    let gate = Gate::default();
    let world = World::new().file(".env", "PORT=1\n").script([gate.before(read(".env"))]);
    let terminal = converse(&world);
    terminal.enter("Go");
    terminal.shows(WORKING);
    terminal.write("y");
    terminal.shows("› y");
    gate.open();
    terminal.shows("A question waits");
    terminal.press(&["Enter"]);
    terminal.shows(ASKED);
    terminal.press(&["Enter", "C-d"]);
    terminal.shows("Cancelled");
    assert_eq!(world.query("SELECT count(*) FROM events WHERE type = 'answered'"), ["0"]);
}

#[test]
fn run_asks_at_a_terminal_even_with_piped_input_and_one_yes_can_cover_the_session() {
    let world = World::new().file(".env", "PORT=1\n").file("a.txt", "").script([
        read(".env"),
        read("a.txt"),
        read(".env"),
        text("The **end**"),
    ]);
    let terminal =
        Terminal::open(&world, "echo y | workdsh run Go >answer; echo \"left with $?\"; stty -a");
    terminal.shows(ASKED);
    terminal.enter("a");
    assert_has(terminal.shows(" icanon"), "left with 0");
    assert_eq!(world.read("answer"), "The **end**\n");
    assert_eq!(
        world.query("SELECT data ->> 'answer' FROM events WHERE type = 'answered'"),
        ["session"]
    );
}

#[test]
fn ctrl_c_stops_the_turn_and_keeps_the_session() {
    let world = World::new().script([hang(), text("Finished."), text("Fresh.")]);
    let terminal = Terminal::open(&world, "exec workdsh");
    ready(&terminal);
    terminal.enter("Go");
    world.model.rounds.request(0);
    terminal.shows(WORKING);
    terminal.press(&["C-c"]);
    terminal.shows("/resume goes on");
    for (line, reply) in [("/resume", "Finished."), ("/new", "new session"), ("Other", "Fresh.")] {
        ready(&terminal);
        terminal.enter(line);
        terminal.shows(reply);
    }
    ready(&terminal);
    assert_eq!(
        world.query("SELECT title || ' ' || outcome FROM sessions ORDER BY created"),
        ["Go done", "Other done"]
    );
    drop(terminal);
    Terminal::open(&world, "workdsh --continue").shows("› Other\n\nFresh.");
}

#[test]
fn a_line_typed_during_a_turn_steers_it_and_half_a_line_is_kept() {
    let gate = Gate::default();
    let world = World::new().script([gate.before(text("First.")), text("Second.")]);
    let terminal = converse(&world);
    terminal.enter("Go");
    world.model.rounds.request(0);
    terminal.shows(WORKING);
    terminal.enter("Use tabs");
    terminal.write("and then");
    terminal.shows("› and then");
    gate.open();
    terminal.shows("2 rounds");
    assert_has(world.model.rounds.request(1).last(), "Use tabs");
    terminal.write(" more");
    terminal.shows("› and then more");
}

#[test]
fn a_paste_is_one_message_and_history_is_private_and_holds_no_key() {
    let world = World::new().script([text("One."), text("Two.")]);
    let terminal = converse(&world);
    paste(&terminal, "first line\nsecond line");
    terminal.shows("second line");
    terminal.press(&["Enter"]);
    terminal.shows("One.");
    assert_eq!(world.model.rounds.request(0).last(), "first line\nsecond line");
    ready(&terminal);
    terminal.enter(&format!("My key is {API_KEY}"));
    terminal.shows("Two.");
    drop(terminal);

    let history = world.home.join(".workdsh/history");
    assert_eq!(history.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_lacks(world.read(history), API_KEY);
    let terminal = converse(&world);
    terminal.press(&["Up"]);
    terminal.shows("› first line");
}

#[test]
fn tab_completes_commands_templates_models_and_paths() {
    let world = World::new().set("models.cheap.name", json!("small")).file("src/parser.rs", "");
    let world = world.file(".dsh/tasks/tidy.md", "Tidy up $ARGUMENTS").script([text("Tidied.")]);
    let terminal = converse(&world);
    for (keys, line, reply) in [
        (["/mo", "Tab", " ch", "Tab"], "› /model cheap", "The model is now cheap"),
        (["/ti", "Tab", " @src/pa", "Tab"], "› /tidy @src/parser.rs", "Tidied."),
        (["/h", "e", "l", "Tab"], "› /help", "/exit"),
    ] {
        terminal.press(&keys);
        terminal.shows(line);
        terminal.press(&["Enter"]);
        terminal.shows(reply);
        ready(&terminal);
    }
    let request = world.model.rounds.request(0);
    assert_eq!(
        (request.last(), &request.body["model"]),
        ("Tidy up @src/parser.rs", &json!("small"))
    );
}

#[test]
fn no_color_is_obeyed_and_the_models_escape_codes_are_not() {
    let reply = deltas(
        [json!({"content": "**Bold** \x1b"}), json!({"content": "[31mred \x1b]2;owned\x07"})],
        "stop",
    );
    let world = World::new().env("NO_COLOR", "1").script([reply]);
    let terminal = converse(&world);
    terminal.enter("Go");
    assert_has(terminal.shows("1 round"), "Bold ␛[31mred ␛]2;owned␇");
    assert_lacks(terminal.tmux(&["capture-pane", "-p", "-e"]), "\x1b");
    assert_lacks(terminal.tmux(&["display", "-p", "#{pane_title}"]), "owned");
}

#[test]
fn a_signal_at_the_prompt_hands_the_terminal_back() {
    let world = World::new();
    let terminal = Terminal::open(
        &world,
        "sh -c 'echo $$ >pid; exec workdsh'; echo \"left with $?\"; stty -a",
    );
    ready(&terminal);
    world.sh("kill $(cat pid)");
    assert_has(terminal.shows(" icanon"), "left with 130");
}
