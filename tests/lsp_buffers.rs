//! Who writes a file: the agent's edits against open, unsaved, stale and changing buffers.

use crate::support::*;

/// The agent changes `old` to `new` in a file that is open. Returns what it was told.
fn change(world: &World, editor: &Editor, name: &str, old: &str, new: &str) -> String {
    let first = world.model.rounds.count();
    world.model.rounds.push([edit(name, old, new), text(format!("Done {first}."))]);
    editor.command("run", json!({"task": "Change it"}));
    editor.message(&format!("Done {first}."));
    world.model.rounds.request(first + 1).last().to_owned()
}

fn opened(text: &str) -> (World, Editor) {
    let world = World::new().file("a.txt", text);
    let editor = Editor::plain(&world);
    editor.open("a.txt");
    editor.sync();
    (world, editor)
}

#[test]
fn unsaved_typing_is_read_searched_and_kept_and_a_command_waits_for_the_save() {
    let (world, editor) = opened("one\ntwo\n");
    world.write("closed.txt", "old\n");
    editor.append("a.txt", "typed\n");
    let search = call("search_files", json!({"content": "typed"}));
    let edits = [edit("a.txt", "one", "ONE"), edit("closed.txt", "old", "new")];
    world.model.rounds.push(
        [search, read("a.txt")]
            .into_iter()
            .chain(edits)
            .chain([command("cat *.txt"), text("Done.")]),
    );
    editor.command("run", "Go");

    editor.message("Save to continue: a.txt");
    editor.diagnostics("a.txt", 1);
    assert_has(world.model.rounds.request(1).last(), "typed");
    assert_has(world.model.rounds.request(2).last(), "typed");
    assert_eq!(
        (editor.text("a.txt"), world.read("a.txt")),
        ("ONE\ntwo\ntyped\n".into(), "one\ntwo\n".into())
    );
    editor.save("a.txt");
    assert_has(world.model.rounds.request(5).last(), "ONE\ntwo\ntyped\nnew");
    editor.diagnostics("a.txt", 0);
}

#[test]
fn a_plugin_opens_and_saves_and_reports_what_an_edit_broke() {
    let world = World::new().file("a.txt", "one\n").script([
        edit("a.txt", "one", "oops"),
        command("cat a.txt"),
        text("Done."),
    ]);
    let editor = Editor::plugin(&world);
    editor.state().manner.objects_to = Some("oops");
    editor.command("run", "Go");
    editor.event("turn_ended");
    assert_eq!(editor.text("a.txt"), "oops\n");
    assert_has(world.model.rounds.request(1).last(), "oops is undefined");
    assert_has(world.model.rounds.request(2).last(), "oops");
    assert!(editor.sent("workdsh/event").iter().all(|event| event["type"] != "save_needed"));
    editor.wait("a refresh", |state| state.sent("workdsh/refresh").next().cloned());
}

#[test]
fn an_edit_is_minimal_and_counts_utf16_units_by_default() {
    let (world, editor) = opened("é😀x\n");
    world.model.rounds.push([edit("a.txt", "x", "y"), text("Done.")]);
    editor.pick("a.txt", range(0, 1, 0, 4), "Refactor");
    editor.message("Done.");
    assert_has(world.model.rounds.request(0).last(), "```\n😀x\n```");
    let change = editor.sent("workspace/applyEdit")[0]["edit"]["documentChanges"].take();
    let edits = json!([{"range": range(0, 3, 0, 4), "newText": "y"}]);
    assert_eq!(
        change,
        json!([{"textDocument": {"uri": editor.uri("a.txt"), "version": 0}, "edits": edits}])
    );
}

#[test]
fn columns_follow_the_encoding_that_was_agreed() {
    for (encoding, column) in [("utf-8", 6), ("utf-32", 2)] {
        let world = World::new().file("a.txt", "é😀x\n").script([edit("a.txt", "z", "y")]);
        let capabilities = json!({"general": {"positionEncodings": ["utf-7", encoding, "utf-16"]}});
        let editor = Editor::start(
            &world,
            json!({"rootUri": uri(&world.root), "capabilities": capabilities}),
        );
        assert_eq!(editor.state().log[0]["result"]["capabilities"]["positionEncoding"], encoding);
        editor.state().manner.frozen = true;
        editor.open("a.txt");
        let (document, x) =
            (json!({"uri": editor.uri("a.txt"), "version": 1}), range(0, column, 0, column + 1));
        let changes = json!([{"range": x, "text": "z"}]);
        editor.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": changes}),
        );
        editor.command("run", "Go");
        let sent =
            editor.wait("the edit", |state| state.sent("workspace/applyEdit").next().cloned());
        assert_eq!(sent["edit"]["documentChanges"][0]["edits"][0]["range"], x);
    }
}

#[test]
fn crlf_and_a_byte_order_mark_stay() {
    let (world, editor) = opened("\u{feff}one\r\ntwo\r\n");
    change(&world, &editor, "a.txt", "one\ntwo", "zero\none\n2");
    assert_eq!(editor.text("a.txt"), "\u{feff}zero\r\none\r\n2\r\n");
}

#[test]
fn every_spelling_of_a_uri_and_a_link_name_the_same_buffer() {
    let world = World::new().file("my app/[id]/a.ts", "one\n");
    world.sh("ln -s project ../link");
    let editor = Editor::plain(&world);
    let spelled = |rest: &str| format!("{}/link/my%20app/{rest}/a.ts", uri(&world.folder));
    editor.open(&spelled("[id]"));
    editor.append(&spelled("[id]"), "typed\n");
    assert!(editor.titles(&spelled("%5Bid%5D"), 0).contains(&"Explain".into()));
    change(&world, &editor, "my app/[id]/a.ts", "typed", "two");
    assert_eq!(editor.text(&spelled("[id]")), "one\ntwo\n");
}

#[test]
fn an_edit_that_meets_typing_is_made_once_and_keeps_it() {
    for manner in [
        Manner { types_before: vec!["typed\n"], ..Manner::default() },
        Manner { types_before: vec!["typed\n"], claims_success: true, ..Manner::default() },
        Manner { types_after: Some("typed\n"), ..Manner::default() },
    ] {
        let (world, editor) = opened("one\n");
        editor.state().manner = manner;
        change(&world, &editor, "a.txt", "one", "one more");
        assert_eq!(editor.text("a.txt"), "one more\ntyped\n");
    }
}

#[test]
fn a_clean_buffer_whose_file_changed_is_neither_read_nor_written() {
    let (world, editor) = opened("one\ntwo\n");
    world.write("a.txt", "one\ntwo\nfrom a formatter\n");
    change(&world, &editor, "a.txt", "a formatter", "the agent");
    assert_eq!(
        (editor.text("a.txt"), world.read("a.txt")),
        ("one\ntwo\n".into(), "one\ntwo\nfrom the agent\n".into())
    );
    assert_has(editor.diagnostics("a.txt", 1)[0]["message"].as_str().unwrap(), "Reload");

    editor.reload("a.txt");
    editor.append("a.txt", "typed\n");
    editor.diagnostics("a.txt", 0);
    change(&world, &editor, "a.txt", "one", "ONE");
    assert_eq!(editor.text("a.txt"), "ONE\ntwo\nfrom the agent\ntyped\n");
}

#[test]
fn a_file_changed_both_on_disk_and_in_the_buffer_is_read_merged_and_left_to_the_user() {
    let (world, editor) = opened("one\ntwo\n");
    editor.append("a.txt", "typed\n");
    world.write("a.txt", "pulled\ntwo\n");
    world.model.rounds.push([read("a.txt"), edit("a.txt", "two", "2"), text("Done.")]);
    editor.command("run", "Go");
    editor.message("Done.");
    for word in ["pulled", "typed"] {
        assert_has(world.model.rounds.request(1).last(), word);
    }
    assert_has(world.model.rounds.request(2).last(), "save or reload");
    assert_eq!(
        (editor.text("a.txt"), world.read("a.txt")),
        ("one\ntwo\ntyped\n".into(), "pulled\ntwo\n".into())
    );
}

#[test]
fn a_buffer_that_was_unsaved_before_the_server_started_is_not_taken_for_stale() {
    let world = World::new().file("a.txt", "one\n");
    let editor = Editor::plain(&world);
    editor.open_with("a.txt", "one\ntyped\n");
    editor.sync();
    world.write("a.txt", "one\n");
    change(&world, &editor, "a.txt", "typed", "two");
    assert_eq!(editor.text("a.txt"), "one\ntwo\n");
}

#[test]
fn an_editor_that_never_answers_fails_the_edit_and_nothing_else() {
    let (world, editor) = opened("one\n");
    editor.state().manner.frozen = true;
    world.model.rounds.push([edit("a.txt", "one", "two"), text("Done.")]);
    editor.command("run", "Go");
    editor.wait("the edit", |state| state.sent("workspace/applyEdit").next().cloned());
    assert!(editor.titles("a.txt", 0).contains(&"Stop".into()));
    assert_has(world.model.rounds.request(1).last(), "did not answer");
    editor.message("Done.");
    assert_eq!(world.read("a.txt"), "one\n");
}

#[test]
fn an_unnamed_buffer_is_edited_and_never_asked_to_be_saved() {
    for name in ["untitled:Untitled-1", "file:///"] {
        let fix = then(|request| {
            let path = request.last().lines().find_map(|line| line.strip_prefix("File: ")).unwrap();
            edit(path, "helo", "hello")
        });
        let world = World::new().set("forge.enabled", json!(false)).script([
            fix,
            command("true"),
            text("Done."),
        ]);
        let editor = Editor::plain(&world);
        editor.open_with(name, "");
        editor.append(name, "helo\n");
        editor.act(name, "Refactor");
        editor.message("Done.");
        assert_eq!((editor.text(name), world.sh("ls -A")), ("hello\n".into(), String::new()));
    }
}

#[test]
fn review_shows_a_turn_and_undo_keeps_what_the_user_typed_since() {
    let (world, editor) = opened("zero\none\n\n");
    let create = call("write_file", json!({"path": "new.txt", "content": "new\n"}));
    world.model.rounds.push([edit("a.txt", "one", "two"), create, text("Done.")]);
    editor.command("run", "Go");
    editor.message("Done.");
    editor.open("new.txt");
    editor.append("a.txt", "typed\n");

    let file = editor.act("a.txt", "Review")["files"][0].take();
    assert_eq!((&file["uri"], &file["line"]), (&json!(editor.uri("a.txt")), &json!(2)));
    editor.document("-one\n+two");
    editor.act("a.txt", "Undo");
    editor.message("Took back the edits to `a.txt`");
    assert_eq!(editor.text("a.txt"), "zero\none\n\ntyped\n");
    assert!(!world.exists("new.txt"));
}

#[test]
fn a_huge_file_and_a_huge_line_get_a_small_edit_and_a_small_excerpt() {
    for filler in ["é and some more words on a line\n", "é and some more words, no line; "] {
        let (world, editor) = opened(&format!("start\n{}needle", filler.repeat(620_000)));
        world.model.rounds.push([edit("a.txt", "needle", "noodle"), text("Done.")]);
        editor.pick("a.txt", range(1, 0, 1, 0), "Refactor");
        editor.message("Done.");
        assert!(editor.text("a.txt").ends_with("noodle"));
        assert!(editor.sent("workspace/applyEdit")[0].to_string().len() < 500);
        assert!(world.model.rounds.request(0).last().len() < 5000);
    }
}

#[test]
fn a_command_does_not_run_once_the_edit_that_it_waits_for_is_discarded() {
    for discard in [Editor::close, Editor::reload] {
        let (world, editor) = opened("one\n");
        world.model.rounds.push([edit("a.txt", "one", "two"), command("touch ran"), text("Done.")]);
        editor.command("run", "Go");
        editor.message("Save to continue: a.txt");
        discard(&editor, "a.txt");
        assert_has(world.model.rounds.request(2).last(), "discarded your unsaved edits to a.txt");
        assert!(!world.exists("ran"));
    }
}

#[test]
fn the_model_hears_of_a_discarded_edit_before_it_calls_the_task_done() {
    let ((world, editor), gate) = (opened("one\n"), Gate::default());
    world.model.rounds.push([edit("a.txt", "one", "two"), gate.before(text("Done.")), text("Oh.")]);
    editor.command("run", "Go");
    world.model.rounds.request(1);
    editor.close("a.txt");
    editor.sync();
    gate.open();
    assert_has(world.model.rounds.request(2).last(), "discarded your unsaved edits to a.txt");
}
