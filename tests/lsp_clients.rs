//! Clients that know less, or say it differently, than the editors that we ship for.

use crate::support::*;

#[test]
fn a_root_path_alone_names_the_workspace() {
    let world = World::new().file("../other/a.txt", "over there");
    let world = world.script([read("a.txt"), text("Done.")]);
    let editor = Editor::start(&world, json!({"rootPath": world.folder.join("other")}));
    editor.command("run", "Go");
    assert_has(world.model.rounds.request(1).last(), "over there");
}

#[test]
fn shutdown_and_exit_may_have_empty_parameters() {
    let world = World::new();
    let mut editor = Editor::plain(&world);
    editor.request("shutdown", json!({}));
    editor.notify("exit", json!({}));
    assert_eq!(editor.exit_code(), Some(0));
}

#[test]
fn progress_and_the_answer_come_though_the_token_is_never_accepted() {
    let world = World::new().script([text("Done.")]);
    let editor = Editor::plain(&world);
    editor.state().manner.ignores = Some("window/workDoneProgress/create");
    editor.command("run", "Go");
    editor.message("Done.");
    assert_eq!(editor.sent("$/progress").last().unwrap()["value"]["kind"], "end");
}

#[test]
fn a_file_that_a_plugin_opens_after_its_answer_is_edited_in_the_buffer() {
    let world = World::new().file("a.txt", "one\n");
    let world = world.script([edit("a.txt", "one", "two"), text("Done.")]);
    let editor = Editor::plugin(&world);
    editor.state().manner.shrugs_at = Some("workdsh/open");
    editor.command("run", "Go");
    editor.wait("the request", |state| state.sent("workdsh/open").next().cloned());
    editor.sync();
    editor.open_with("a.txt", "one\n");
    editor.event("turn_ended");
    assert_eq!((editor.text("a.txt"), world.read("a.txt")), ("two\n".into(), "two\n".into()));
}

#[test]
fn undo_deletes_a_new_file_that_the_editor_cannot() {
    for start in [Editor::plain, Editor::plugin] {
        for request in ["workdsh/delete", "workspace/applyEdit"] {
            let create = call("write_file", json!({"path": "new.txt", "content": "new\n"}));
            let world = World::new().script([create, text("Done.")]);
            let editor = start(&world);
            editor.state().manner.shrugs_at = Some(request);
            editor.command("run", "Go");
            editor.message("Done.");
            editor.open("new.txt");
            editor.command("undo", ());
            assert!(!world.exists("new.txt"));
        }
    }
}

#[test]
fn a_question_is_marked_where_the_task_was_given_and_outlives_that_buffer() {
    let world = World::new().file("a.txt", "1\n2\n").file("b.txt", "").file("../x.txt", "outside");
    let world = world.script([read("../x.txt"), text("Done.")]);
    let editor = Editor::plain(&world);
    editor.open("a.txt");
    editor.open("b.txt");
    let task = json!({"task": "Go", "uri": editor.uri("a.txt"), "range": range(1, 0, 1, 0)});
    editor.command("run", task);
    assert_eq!(editor.diagnostics("a.txt", 1)[0]["range"], range(1, 0, 1, 1));
    editor.close("a.txt");
    editor.diagnostics("b.txt", 1);
    editor.close("b.txt");
    editor.diagnostics("b.txt", 0);
    editor.open("b.txt");
    editor.diagnostics("b.txt", 1);
    editor.command("answer", "allow");
    assert_has(world.model.rounds.request(1).last(), "outside");
}

#[test]
fn the_diagnostics_at_the_cursor_go_with_any_task() {
    let world = World::new().file("a.py", "x = y  # AI: mend it\n");
    let editor = Editor::plain(&world);
    editor.open("a.py");
    let diagnostic = json!({"range": range(0, 4, 0, 5), "message": "y is undefined"});
    let actions = editor.actions("a.py", range(0, 4, 0, 4), json!({"diagnostics": [diagnostic]}));
    for (round, title) in ["Do this", "Explain"].into_iter().enumerate() {
        world.model.rounds.push([text("Done.")]);
        let action = actions.iter().find(|it| it["title"].as_str().unwrap().contains(title));
        editor.request("workspace/executeCommand", action.unwrap()["command"].clone());
        assert_has(world.model.rounds.request(round).last(), "line 1: y is undefined");
    }
}

#[test]
fn a_plugin_is_told_when_the_forge_has_run() {
    let world = World::new();
    let editor = Editor::plugin(&world);
    editor.command("forge.run", json!({}));
    editor.message("The forge is done");
}
