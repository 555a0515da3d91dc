//! Chat as a Markdown file.

use crate::support::*;

const PROMPT: &str = "<!-- Write below, then pick the code action Send. -->";

/// The editor, with a chat open, and that chat's URI.
fn chatting(world: &World, session: impl Into<Value>) -> (Editor, String) {
    let editor = Editor::plain(world);
    let chat = editor.command("chat", session)["uri"].as_str().unwrap().to_owned();
    editor.holds(&chat, PROMPT);
    (editor, chat)
}

fn send(editor: &Editor, chat: &str, message: &str) -> String {
    editor.append(chat, message);
    editor.act(chat, "Send")["session"].as_str().unwrap().into()
}

#[test]
fn a_conversation_streams_in_and_reopens_from_the_journal() {
    let plan = json!({"steps": [{"step": "Look", "status": "completed", "result": "seen"}, {"step": "Say", "status": "in_progress"}]});
    let script = [
        call("update_plan", plan),
        read("calc.py"),
        command("exit 3"),
        text("\nIt subtracts.\n\n"),
        text("Yes."),
    ];
    let world =
        World::new().fixture("calculator").git().set("forge.enabled", json!(false)).script(script);
    let (editor, chat) = chatting(&world, ());
    let session = send(&editor, &chat, "What does\nadd do?");
    editor.holds(&chat, "It subtracts.");
    wait_until("the turn to end", || !editor.titles(&chat, 0).contains(&"Stop".into()));
    send(&editor, &chat, "Sure?");
    let expected = format!(
        "# Chat {session}\n\n## You\n\nWhat does\nadd do?\n\n## WorkDSH\n\n**Plan**\n\n- [x] Look: seen\n- [ ] Say (now)\n\n\
         - ✓ Read calc.py\n- ✗ Run exit 3 (exit status 3)\n\nIt subtracts.\n\n## You\n\nSure?\n\n## WorkDSH\n\nYes.\n\n{PROMPT}\n\n"
    );
    assert_eq!(editor.holds(&chat, "Yes."), expected);
    assert!(world.model.rounds.request(4).extends(&world.model.rounds.request(3)));
    assert_eq!(
        (editor.sent("window/showDocument").len(), editor.sent("window/showMessage").len()),
        (1, 0)
    );
    assert_eq!(world.sh("git status --porcelain"), "");

    editor.append(&chat, "not sent yet");
    editor.save(&chat);
    let (later, same) = chatting(&world, session);
    assert_eq!(
        (later.text(&same).replace("not sent yet", ""), same.as_str()),
        (expected, chat.as_str())
    );
    later.holds(&same, "not sent yet");
}

#[test]
fn typing_during_a_reply_is_kept_and_steers_when_sent() {
    let gate = Gate::default();
    let world = World::new().file("a.txt", "").script([gate.before(read("a.txt")), text("Brief.")]);
    let (editor, chat) = chatting(&world, ());
    editor.state().manner =
        Manner { types_before: vec!["brief", "be "], claims_success: true, ..Manner::default() };
    send(&editor, &chat, "Look");
    assert!(editor.text(&chat).ends_with(&format!("## You\n\nLook\n\n{PROMPT}\n\nbe brief")));
    world.model.rounds.request(0);
    send(&editor, &chat, "");
    editor.state().manner.types_after = Some("next");
    gate.open();
    let text = editor.holds(&chat, "Brief.");
    assert_has(world.model.rounds.request(1).last(), "be brief");
    assert!(
        text.ends_with(&format!(
            "Look\n\nbe brief\n\n## WorkDSH\n\n- ✓ Read a.txt\n\nBrief.\n\n{PROMPT}\n\nnext"
        )),
        "{text}"
    );
}

#[test]
fn slash_commands_and_errors_are_answered_in_the_chat() {
    let world = World::new().script([error(401, "bad key")]);
    let (editor, chat) = chatting(&world, ());
    assert_has(editor.refusal("chat", json!({"send": chat})), "nothing to send");
    send(&editor, &chat, "/help");
    editor.holds(&chat, "- `/model [name]`");
    send(&editor, &chat, "/nonsense");
    editor.holds(&chat, "There is no command /nonsense");
    send(&editor, &chat, "Hello");
    assert_eq!(editor.holds(&chat, "\n> ").matches("Hello").count(), 1);
}

#[test]
fn paths_and_commands_complete_in_a_chat_and_nowhere_else() {
    let world = World::new().fixture("calculator");
    let (editor, chat) = chatting(&world, ());
    let complete = |name: &str, line: u32, character: u32| {
        let params = json!({"textDocument": {"uri": editor.uri(name)}, "position": {"line": line, "character": character}});
        editor.request("textDocument/completion", params)["items"][0]["textEdit"].clone()
    };
    editor.append(&chat, "/mo 😀 @tes");
    assert_eq!(complete(&chat, 4, 3), json!({"range": range(4, 0, 4, 3), "newText": "/model"}));
    assert_eq!(
        complete(&chat, 4, 11),
        json!({"range": range(4, 7, 4, 11), "newText": "@test_calc.py"})
    );
    editor.open_with("calc.py", "@tes");
    assert_eq!(complete("calc.py", 0, 4), Value::Null);
}

#[test]
fn a_chat_saved_with_crlf_and_a_byte_order_mark_works_the_same() {
    let name = ".dsh/chats/abcdefghjk.md";
    let world = World::new()
        .file(name, format!("\u{feff}# Chat\r\n\r\n{PROMPT}\r\none\r\ntwo\r\n"))
        .script([text("A\nB")]);
    let editor = Editor::plain(&world);
    editor.open(name);
    editor.act(name, "Send");
    let expected =
        format!("\u{feff}# Chat\n\n## You\n\none\ntwo\n\n## WorkDSH\n\nA\nB\n\n{PROMPT}\n\n");
    assert_eq!(editor.holds(name, "A\r\nB"), expected.replace('\n', "\r\n"));
    assert_eq!(world.model.rounds.request(0).last(), "one\ntwo");
}

#[test]
fn a_chat_file_can_be_made_by_hand_under_any_name() {
    let name = ".dsh/chats/my ideas.md";
    let world = World::new().git().set("forge.enabled", json!(false)).file(name, "Any ideas?\n");
    let world = world.script([text("None.")]);
    let editor = Editor::plain(&world);
    editor.open(name);
    let session = send(&editor, name, "");
    assert_eq!(
        editor.holds(name, "None."),
        format!("# Chat\n\n## You\n\nAny ideas?\n\n## WorkDSH\n\nNone.\n\n{PROMPT}\n\n")
    );
    assert_eq!(editor.command("chat", session)["uri"], editor.uri(name));
    assert_eq!(world.sh("git status --porcelain"), "");

    let cut = ".dsh/chats/cut.md";
    editor.open_with(cut, "## You\n\nAn old question\n");
    assert_has(editor.refusal("chat", json!({"send": editor.uri(cut)})), "is missing");
}

#[test]
fn a_running_task_continues_in_a_chat() {
    let gate = Gate::default();
    let world = World::new().file("a.txt", "").script([read("a.txt"), gate.before(text("Empty."))]);
    let editor = Editor::plain(&world);
    editor.open("a.txt");
    editor.command("run", "Look");
    world.model.rounds.request(1);
    let chat = editor.act("a.txt", "Continue in a chat")["uri"].take();
    gate.open();
    assert_has(
        editor.holds(chat.as_str().unwrap(), "Empty."),
        "Look\n\n## WorkDSH\n\n- ✓ Read a.txt\n\nEmpty.\n\n<!--",
    );
}

#[test]
fn a_chat_goes_on_after_the_editor_was_suspended() {
    let gate = Gate::default();
    let world = World::new().file("a.txt", "one").script([
        gate.before(read("a.txt")),
        edit("a.txt", "one", "two"),
        text("Late."),
    ]);
    let (editor, chat) = chatting(&world, ());
    editor.open("a.txt");
    send(&editor, &chat, "Go");
    editor.wait("the progress", |state| state.sent("$/progress").next().cloned());
    let since = editor.state().log.len();
    editor.state().manner.frozen = true;
    gate.open();
    assert_has(world.model.rounds.request(2).last(), "did not answer");
    wait_until("the turn to end", || !editor.titles(&chat, 0).contains(&"Stop".into()));
    editor.thaw(since);
    assert_has(
        editor.holds(&chat, "Late."),
        "## WorkDSH\n\n- ✓ Read a.txt\n- ✗ Edit a.txt (failed)\n\nLate.",
    );
}

#[test]
fn a_chat_is_never_written_through_a_link() {
    let world = World::new();
    world.sh("mkdir .dsh ../elsewhere && ln -s ../../elsewhere .dsh/chats");
    assert_has(Editor::plain(&world).refusal("chat", ()), "link");
    assert_eq!(world.sh("ls -A ../elsewhere"), "");
}

#[test]
fn a_hundred_thousand_fragments_arrive_whole_in_few_appends() {
    let words: Vec<_> = (0..100_000)
        .map(|number| format!("{number}{}", if number % 10 == 9 { '\n' } else { ' ' }))
        .collect();
    let world =
        World::new().script([deltas(words.iter().map(|word| json!({"content": word})), "stop")]);
    let (editor, chat) = chatting(&world, ());
    send(&editor, &chat, "Count");
    assert!(editor.holds(&chat, "99999").contains(&format!("## WorkDSH\n\n{}", words.concat())));
    let edits = editor.sent("workspace/applyEdit");
    assert!(edits.len() < 2000, "{}", edits.len());
    assert!(json!(edits).to_string().len() < words.concat().len() * 2);
}

#[test]
fn send_fails_and_keeps_the_message_if_the_editor_keeps_refusing_edits() {
    for manner in [
        Manner { refuses: true, ..Manner::default() },
        Manner { types_before: vec!["!"; 200], ..Manner::default() },
    ] {
        let world = World::new();
        let (editor, chat) = chatting(&world, ());
        editor.append(&chat, "Hello");
        editor.state().manner = manner;
        assert_has(editor.refusal("chat", json!({"send": chat})), "not sent");
        assert_has(editor.text(&chat), "Hello");
        assert_eq!(world.model.rounds.count(), 0);
    }
}
