//! The language server: tasks, questions and commands, as a client with or without a plugin sees them.

use crate::support::*;

fn calculator() -> World {
    World::new().fixture("calculator")
}

fn editing(world: &World, name: &str) -> Editor {
    let editor = Editor::plain(world);
    editor.open(name);
    editor
}

#[test]
fn a_code_action_gives_the_agent_the_selection_and_shows_its_progress() {
    let plan = json!({"steps": [{"step": "Look", "status": "in_progress"}, {"step": "Say", "status": "pending"}]});
    let world =
        calculator().script([call("update_plan", plan), read("calc.py"), text("It subtracts.")]);
    let editor = editing(&world, "calc.py");
    editor.pick("calc.py", range(0, 0, 2, 0), "Explain");
    assert_eq!(editor.message("subtracts"), "WorkDSH: It subtracts.");

    let request = world.model.rounds.request(0);
    assert_has(
        request.last(),
        "File: calc.py\nSelected lines 1-2:\n```\ndef add(a, b):\n    return a - b\n```",
    );
    let progress: Vec<_> = editor.sent("$/progress").iter().map(|it| it["value"].clone()).collect();
    assert_eq!(
        (&progress[0]["kind"], &progress[0]["cancellable"]),
        (&json!("begin"), &json!(true))
    );
    assert!(progress.iter().any(|it| it["message"] == "1/2 Look: Read calc.py"), "{progress:?}");
    assert_eq!(progress.last().unwrap()["kind"], "end");
    assert!(editor.sent("workdsh/event").is_empty());
}

#[test]
fn a_diagnostic_a_comment_and_a_template_each_become_an_action() {
    let world = World::new()
        .file("a.lua", "local x = y\n\n-- AI: add a\n-- greeting\nreturn x\n")
        .file(".dsh/tasks/Audit.md", "Audit this code.")
        .script([text("One."), text("Two."), text("Three.")]);
    let editor = editing(&world, "a.lua");
    assert_eq!(
        editor.titles("a.lua", 0),
        ["Explain", "Refactor", "Write tests", "Document", "/audit", "New chat"]
    );

    let diagnostic =
        json!({"range": range(0, 10, 0, 11), "message": "undefined global `y`", "source": "lint"});
    let actions = editor.actions(
        "a.lua",
        range(0, 10, 0, 10),
        json!({"diagnostics": [diagnostic], "triggerKind": 2}),
    );
    assert_eq!(actions.len(), 1, "a moving cursor gets no light bulb for the usual actions");
    editor.request("workspace/executeCommand", actions[0]["command"].clone());
    editor.message("One.");
    assert_has(world.model.rounds.request(0).last(), "Diagnostic on line 1: undefined global `y`");

    editor.pick("a.lua", range(3, 0, 3, 1), "Do this: add a greeting");
    editor.message("Two.");
    assert_has(world.model.rounds.request(1).last(), "The cursor is on line 3.");

    editor.act("a.lua", "/audit");
    assert_has(world.model.rounds.request(2).last(), "Audit this code.");
    let on_save = json!({"diagnostics": [], "only": ["source.fixAll"]});
    assert!(editor.actions("a.lua", range(0, 0, 4, 0), on_save).is_empty());
}

#[test]
fn a_long_answer_is_a_private_document_outside_the_project() {
    use std::os::unix::fs::PermissionsExt;
    let world =
        calculator().set("forge.enabled", json!(false)).script([text("# Title\n\nMore\u{1b}[2J.")]);
    for number in 0..40 {
        world.write(world.folder.join(format!("old/answer-{number}.md")), "");
    }
    let editor = editing(&world, "calc.py");
    editor.command("run", "/help");
    editor.document("/resume");
    world.sh("mv ../old/* ~/.workdsh/documents");
    editor.command("run", "Tell me");
    assert_eq!(editor.document("Title").1, "# Title\n\nMore[2J.\n");
    let folder = world.home.join(".workdsh/documents");
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(folder.read_dir().unwrap().count(), 30);
    assert_eq!(world.sh("ls -A"), ".gitignore\ncalc.py\ntest_calc.py\n");
}

#[test]
fn a_question_is_a_diagnostic_answered_by_a_code_action_in_any_file() {
    let world = calculator().file("../notes.txt", "outside").file("../other.txt", "private");
    let world = world.script([read("../notes.txt"), read("../other.txt"), text("Done.")]);
    let editor = editing(&world, "test_calc.py");
    editor.open("calc.py");
    editor.pick("calc.py", range(4, 0, 4, 0), "Explain");
    let mark = editor.diagnostics("calc.py", 1).remove(0);
    assert_eq!(mark["range"], range(4, 0, 4, 19));
    assert_has(mark["message"].as_str().unwrap(), "notes.txt");
    assert_has(editor.refusal("answer", "perhaps"), "\"once\"");
    editor.act("test_calc.py", "Allow once");
    assert_has(world.model.rounds.request(1).last(), "outside");

    editor.message("other.txt");
    editor.command("answer", "no, that one is mine");
    editor.message("Done.");
    assert_has(world.model.rounds.request(2).last(), "that one is mine");
    editor.diagnostics("calc.py", 0);
    assert_has(editor.refusal("answer", "once"), "No such question");
    assert!(editor.sent("window/showMessageRequest").is_empty());
}

#[test]
fn a_turn_is_steered_cancelled_and_resumed() {
    let gate = Gate::default();
    let world =
        calculator().script([gate.before(read("calc.py")), hang(), hang(), text("Finished.")]);
    let editor = editing(&world, "calc.py");
    let session = editor.command("run", "Look around");
    assert_eq!(world.model.rounds.request(0).last(), "Look around\n\nFile: calc.py");
    assert_eq!(editor.command("run", "And be brief"), session);
    let (uri, range) = (editor.uri("calc.py"), range(0, 0, 0, 7));
    editor.command(
        "run",
        json!({"task": "Here", "session": session["session"], "uri": uri, "range": range}),
    );
    gate.open();
    let steered = world.model.rounds.request(1);
    assert_has(json!(steered.messages()).to_string(), "And be brief");
    assert_has(steered.last(), "Here\n\nFile: calc.py\nSelected lines 1-1:\n```\ndef add\n```");

    editor.act("calc.py", "Stop");
    assert_eq!(editor.act("calc.py", "Resume"), session);
    world.model.rounds.request(2);
    let token = editor
        .wait("progress", |state| state.sent("window/workDoneProgress/create").nth(1).cloned());
    editor.notify("window/workDoneProgress/cancel", token);
    editor.act("calc.py", "Resume");
    editor.message("Finished.");
    assert_eq!(editor.command("sessions", json!({}))[0]["outcome"], "done");
    assert_eq!(editor.command("cancel", ()), json!({"session": null}));
}

#[test]
fn a_plugin_gets_the_events_and_the_replies_of_slash_commands() {
    let world = calculator().script([read("calc.py"), text("Read.")]);
    let editor = Editor::plugin(&world);
    let session = editor.command("run", json!({"task": "Read it"}))["session"].take();
    let ended = editor.event("turn_ended");
    assert_eq!((&ended["session"], &ended["root"]), (&session, &json!(uri(&world.root))));
    let stored: Vec<_> =
        editor.sent("workdsh/event").into_iter().filter(|it| !it["seq"].is_null()).collect();
    let types = |events: &[Value]| events.iter().map(|it| it["type"].clone()).collect::<Vec<_>>();
    assert_eq!(
        types(&stored),
        ["turn_started", "reply", "tool_started", "tool_finished", "reply", "turn_ended"]
    );
    assert_eq!(
        types(editor.command("events", json!({"session": session})).as_array().unwrap()),
        types(&stored)
    );

    editor.command("run", json!({"task": "/help"}));
    assert_has(editor.event("command_reply")["text"].as_str().unwrap(), "/model");
    assert_eq!(
        editor.command("complete", json!({"text": "see @test"}))[0]["text"],
        "@test_calc.py"
    );
    assert_has(editor.refusal("run", json!({"task": 7})), "task");
    assert_has(editor.refusal("run", ()), "empty");
    assert_has(editor.refusal("nonsense", ()), "no command");
}

#[test]
fn the_model_is_switched_for_new_sessions_or_for_one() {
    let world = World::new();
    let cheap = json!({"provider": "openai", "baseUrl": world.model.url, "apiKey": API_KEY, "name": "small"});
    let world = world.set("models.cheap", cheap).script([text("One."), text("Two.")]);
    let editor = Editor::plain(&world);
    editor.command("model", "cheap");
    editor.message("cheap (small, in use)");
    let session = editor.command("run", "Go")["session"].take();
    editor.message("One.");
    editor.command("model", json!({"name": "default", "session": session}));
    editor.command("run", json!({"task": "Again", "session": session}));
    let models = [0, 1].map(|index| world.model.rounds.request(index).body["model"].clone());
    assert_eq!(models, ["small", "scripted"]);
    assert_has(editor.refusal("model", "dear"), "dear");
}

#[test]
fn broken_settings_are_one_line_and_a_correction_needs_no_restart() {
    let world = calculator().script([text("Fine.")]);
    world.write(world.config(), "{\n  \"maxRunds\": 3\n}");
    let editor = editing(&world, "calc.py");
    let message = editor.message("maxRunds");
    assert_has(&message, "config.json");
    assert_lacks(&message, "\n");
    assert_has(editor.refusal("run", "Go"), "maxRunds");
    world.write(world.config(), world.settings.to_string());
    editor.act("calc.py", "Explain");
    editor.message("Fine.");
}

#[test]
fn each_folder_has_its_own_sessions_and_folders_come_and_go() {
    let world =
        World::new().file("a/x.txt", "in a").file("b/x.txt", "in b").file("c/x.txt", "in c");
    let folder = |name: &str| json!({"uri": uri(&world.root.join(name)), "name": name});
    let editor = Editor::start(&world, json!({"workspaceFolders": [folder("a"), folder("b")]}));
    let change = |added, removed| {
        let event = json!({"added": [folder(added)], "removed": [folder(removed)]});
        editor.notify("workspace/didChangeWorkspaceFolders", json!({"event": event}));
    };
    for (round, name) in ["b", "a", "c"].into_iter().enumerate() {
        if name == "c" {
            change("c", "b");
        }
        world.model.rounds.push([read("x.txt"), text(format!("Read {name}."))]);
        editor.open(&format!("{name}/x.txt"));
        editor.command("run", "Read x.txt");
        editor.message(&format!("Read {name}."));
        assert_has(world.model.rounds.request(round * 2 + 1).last(), &format!("in {name}"));
        assert_eq!(
            editor
                .command("sessions", json!({"uri": folder(name)["uri"]}))
                .as_array()
                .unwrap()
                .len(),
            1
        );
    }
}

#[test]
fn a_lone_file_belongs_to_its_repository_or_its_own_folder() {
    let world = World::new()
        .file("../repo/.git/HEAD", "")
        .file("../repo/src/a.txt", "")
        .file("../loose/b.txt", "");
    let editor = Editor::launch(
        &world,
        world.program(WORKDSH).arg("lsp").current_dir(&world.home),
        json!({}),
    );
    for (file, root, name) in
        [("repo/src/a.txt", "repo", "src/a.txt"), ("loose/b.txt", "loose", "b.txt")]
    {
        world.model.rounds.push([text(format!("Saw {name}"))]);
        let file = uri(&world.folder.join(file));
        editor.open(&file);
        editor.act(&file, "Explain");
        editor.message(&format!("Saw {name}"));
        assert_has(
            world.model.rounds.requests().last().unwrap().last(),
            &format!("File: {name}\n"),
        );
        assert_eq!(
            editor.command("sessions", json!({}))[0]["workspace"],
            json!(world.folder.join(root))
        );
    }
}

#[test]
fn the_dashboard_starts_once_and_opens_in_the_browser() {
    let world = World::new();
    let editor = Editor::plain(&world);
    let url = editor.command("dashboard", ())["url"].take();
    assert!(url.as_str().unwrap().starts_with("http://127.0.0.1:"));
    assert_eq!(editor.command("dashboard", json!({"show": false}))["url"], url);
    let shown = editor.wait("the page", |state| state.sent("window/showDocument").next().cloned());
    assert_eq!((&shown["uri"], &shown["external"]), (&url, &json!(true)));
}
