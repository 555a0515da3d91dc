//! The loop: rounds, limits, repeats and nudges.

use crate::support::*;

fn plan(step: &str) -> Reply {
    call("update_plan", json!({"steps": [{"step": step, "status": "in_progress"}]}))
}

#[test]
fn a_task_runs_to_its_answer_and_is_journalled() {
    let world = World::new().script([plan("Look"), text("All done.")]);
    let run = world.task("Do it").ok();
    assert_eq!(run.ending(), "All done.");
    assert_eq!(run.events("plan")[0]["steps"], json!([{"step": "Look", "status": "in_progress"}]));
    assert_eq!(world.query("SELECT title FROM sessions"), ["Do it"]);
    assert_eq!(
        world.query("SELECT role FROM messages ORDER BY seq"),
        ["user", "system", "assistant", "tool", "assistant"]
    );
    assert_eq!(
        world.query("SELECT name || ' ' || status FROM tool_calls WHERE duration_ms >= 0"),
        ["update_plan ok"]
    );
}

#[test]
fn unused_dependencies_are_found_by_reading_and_searching() {
    let world = World::new().fixture("storefront").script([
        read("package.json"),
        call("search_files", json!({"content": "^import .* from \"[^.]"})),
        then(|request| {
            let seen = |index: usize| request.messages()[index]["content"].as_str().unwrap();
            let names = ["express", "left-pad", "lodash", "zod", "react"].into_iter();
            let unused: Vec<_> =
                names.filter(|name| seen(3).contains(name) && !seen(5).contains(name)).collect();
            text(format!("Unused: {}", unused.join(", ")))
        }),
    ]);
    let run = world.run(&["run", "Which dependencies in package.json are unused?"]).ok();
    assert_eq!(run.stdout, "Unused: left-pad, lodash\n");
}

#[test]
fn the_first_request_is_small_and_each_one_extends_the_last() {
    let world = World::new().file("a.txt", "one\n");
    let world = world.script([
        read("a.txt"),
        edit("a.txt", "one", "two"),
        text("Done."),
        plan("More"),
        text("Again."),
    ]);
    world.task("First").ok();
    world.write("AGENTS.md", "Written after the session began.");
    world.run(&["run", "Second", "--continue"]).ok();
    let requests = world.model.rounds.requests();
    assert!(requests[0].text.len() < 6000, "{} bytes", requests[0].text.len());
    assert_eq!(requests.len(), 5);
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn the_projects_instructions_are_in_the_prompt() {
    let world = World::new()
        .file("AGENTS.md", "\u{feff}Use tabs.\r\nNever push.\r\n")
        .script([text("Yes.")]);
    world.task("Hello").ok();
    assert_has(world.model.rounds.request(0).system(), ")\nUse tabs.\nNever push.\n");
}

#[test]
fn instructions_and_templates_that_link_out_of_the_project_are_not_read() {
    let world = World::new().file("../home/diary.md", "private words").script([text("Yes.")]);
    world.sh("ln -s ../home/diary.md AGENTS.md; mkdir -p .dsh/tasks; ln -s ../../../home/diary.md .dsh/tasks/leak.md");
    assert_has(&world.task("Hello").ok().texts("notice", "text")[0], "outside the project");
    assert_lacks(world.model.rounds.request(0).text, "private words");
    assert_has(world.run(&["run", "/leak"]).exits(2).stderr, "links out of the project");
}

#[test]
fn the_round_limit_reports_progress_and_resume_goes_on() {
    let world = World::new()
        .script((0..25).map(|round| plan(&round.to_string())))
        .script([text("Finished.")]);
    let stopped = world.task("Go").exits(3).ending();
    assert_has(&stopped, "limit of 25 rounds");
    assert_has(&stopped, "25 × update_plan");
    assert_eq!(world.run(&["resume", "--json"]).ok().ending(), "Finished.");
    assert!(world.model.rounds.request(25).extends(&world.model.rounds.request(24)));
    assert_has(world.run(&["resume"]).exits(2).stderr, "nothing to resume");
}

#[test]
fn the_same_call_twice_in_a_row_runs_once() {
    let append = || command("echo x >> log");
    let world = World::new().script([append(), append(), read("log"), append(), text("Done.")]);
    let run = world.run(&["run", "Go", "--json", "--yes"]).ok();
    assert_eq!(run.texts("tool_finished", "status"), ["ok", "skipped", "ok", "ok"]);
    assert_eq!(world.read("log"), "x\nx\n");
}

#[test]
fn a_model_that_repeats_itself_forever_is_stopped() {
    let rounds: [fn() -> Reply; 3] = [
        || read("a"),
        || calls([("read_file", json!({"path": "a"})), ("read_file", json!({"path": "b"}))]),
        || call("no_such_tool", json!({})),
    ];
    for round in rounds {
        let world = World::new().file("a", "1").file("b", "2");
        world.model.rounds.otherwise(move |_| round());
        assert_has(world.task("Go").exits(3).ending(), "kept repeating the same call");
        assert_eq!(world.model.rounds.count(), 4);
    }
}

#[test]
fn faulty_calls_go_back_to_the_model() {
    let world = World::new().script([
        call("fly", json!({})),
        call("read_file", json!({"file": 3})),
        deltas([call_delta(0, "read_file", "[1]")], "tool_calls"),
        read("missing.txt"),
        text("Sorry."),
    ]);
    let results = world.task("Go").ok().results();
    assert_has(&results[0], "no tool named `fly`. The tools are: ");
    assert_has(&results[1], "`path`");
    assert_has(&results[2], "not a valid JSON object");
    assert_has(&results[3], "missing.txt");
}

#[test]
fn a_call_whose_arguments_stop_midway_does_nothing() {
    for (finish, why) in
        [("length", "cut off at the output limit"), ("tool_calls", "not a valid JSON object")]
    {
        let half = call_delta(0, "write_file", r#"{"path": "new.txt", "content": "half of i"#);
        let world = World::new().script([deltas([half], finish), text("I see.")]);
        world.task("Write").ok();
        assert!(!world.exists("new.txt"));
        assert_has(world.model.rounds.request(1).last(), why);
    }
}

#[test]
fn read_only_calls_of_a_round_start_together_and_others_wait_their_turn() {
    let read = |path| ("read_file", json!({"path": path}));
    let change = ("edit_file", json!({"path": "a", "old_string": "old", "new_string": "new"}));
    let world = World::new().file("a", "old").file("b", "bee");
    let world = world.script([calls([read("a"), read("b"), change, read("a")]), text("Done.")]);
    let results = world.task("Go").ok().results();
    let order =
        world.query("SELECT substr(type, 6, 1) FROM events WHERE type LIKE 'tool%' ORDER BY seq");
    assert_eq!(order.concat(), "ssffsfsf");
    for (index, part) in [(0, "old"), (1, "bee"), (3, "new")] {
        assert_has(&results[index], part);
    }
}

#[test]
fn a_described_call_gets_one_nudge_and_an_answer_gets_none() {
    for described in ["Let me read the file first.", "我先读取这个文件。"] {
        let world = World::new().script([text(described), text(described)]);
        assert_eq!(world.task("Go").ok().events("nudged").len(), 1);
        assert_has(world.model.rounds.request(1).last(), "called no tool");
    }
    let world = World::new().script([text("I read the file. Let me know if I should change it.")]);
    assert!(world.task("Go").ok().events("nudged").is_empty());
}

#[test]
fn leaked_call_markup_never_passes_for_an_answer() {
    let leak = || {
        let halves = [
            "<｜DS",
            "ML｜ calls><｜DSML｜ invoke name=\"read_file\"></｜DSML｜ invoke></｜DSML｜ calls>",
        ];
        deltas(halves.map(|half| json!({"content": half})), "stop")
    };
    let world = World::new().script([leak(), plan("Real"), text("Done.")]);
    assert_eq!(world.task("Go").ok().ending(), "Done.");
    let world = World::new().script([leak(), leak()]);
    assert_has(world.task("Go").exits(1).ending(), "wrote its tool call as text");
}

#[test]
fn a_reply_cut_at_the_output_limit_is_not_the_answer() {
    let world = World::new().script([deltas([], "length"), text("Shorter.")]);
    assert_eq!(world.task("Go").ok().ending(), "Shorter.");
}

#[test]
fn no_result_takes_more_than_a_quarter_of_the_window() {
    let world = World::new()
        .set("model.contextWindow", json!(16000))
        .file("big", "界界界\n".repeat(50_000));
    let world = world.script([read("big"), command("cat big"), text("Done.")]);
    world.model.side.otherwise(|_| text("Notes."));
    for result in world.run(&["run", "Go", "--json", "--yes"]).ok().results() {
        assert!((4000..=16000).contains(&result.len()), "{} bytes", result.len());
    }
}

#[test]
fn a_title_is_cut_between_characters() {
    for padding in ["", "a", "ab"] {
        let world = World::new().script([text("好")]);
        world.task(&format!("{padding}{}", "界".repeat(500))).ok();
        assert!(world.query("SELECT title FROM sessions")[0].ends_with("界…"));
    }
}

#[test]
fn templates_run_by_file_name_and_as_commands() {
    let world =
        World::new().file(".dsh/tasks/Review.MD", "\u{feff}# Review\r\nCheck $ARGUMENTS well.\r\n");
    let world = world.file("notes/job.md", "Do the job.");
    world.model.rounds.otherwise(|request| text(request.last()));
    assert_eq!(world.task("/review src/a.rs").ok().ending(), "# Review\nCheck src/a.rs well.");
    assert_eq!(world.task("review.md").ok().ending(), "# Review\nCheck  well.");
    assert_eq!(world.task("notes/job.md").ok().ending(), "Do the job.");
    assert_eq!(world.task("Explain notes/job.md").ok().ending(), "Explain notes/job.md");
    assert_eq!(world.task("/etc/hosts is wrong").ok().ending(), "/etc/hosts is wrong");
    assert_has(world.run(&["run", "reveiw.md"]).exits(2).stderr, "no task file reveiw.md");
    world.write(".dsh/tasks/blank.md", "\n");
    assert_has(world.run(&["run", "/blank"]).exits(2).stderr, "is empty");
    assert_has(world.run(&["run", "/help"]).ok().stdout, "Review");
}

#[test]
fn a_session_switches_models_and_stays_switched() {
    let other = Model::start();
    other.rounds.push([text("Two."), text("Three.")]);
    let world =
        World::new().set("models.deep", json!({"provider": "deepseek", "baseUrl": other.url}));
    let world = world.script([plan("Step"), text("One."), text("Four.")]);
    world.task("First").ok();
    world.run(&["run", "Second", "--continue", "--model", "deep"]).ok();
    world.run(&["run", "Third", "--continue"]).ok();
    let request = other.rounds.request(1);
    assert_eq!(request.body["model"], "deepseek-flash");
    assert_lacks(&request.headers, API_KEY);
    let mut replies = request.messages().iter().filter(|message| message["role"] == "assistant");
    assert!(replies.all(|message| message["reasoning_content"] == ""));

    world.run(&["run", "/model default", "--continue"]).ok();
    assert_eq!(world.run(&["run", "Fourth", "--continue"]).ok().stdout, "Four.\n");
    assert_has(world.run(&["run", "Go", "--model", "nope"]).exits(2).stderr, "Use default, deep");
}

#[test]
fn the_api_key_is_in_no_event_journal_or_request_body() {
    let world =
        World::new().file("notes.txt", format!("key: {API_KEY}")).env("WORKDSH_LOG", "trace");
    let world =
        world.script([read("notes.txt"), error(401, &format!("Incorrect API key: {API_KEY}"))]);
    let run = world.task(&format!("My key is {API_KEY}")).exits(1);
    assert_lacks(run.stdout + &run.stderr, API_KEY);
    assert_lacks(world.model.rounds.request(1).text, API_KEY);
    assert_eq!(world.sh(&format!("grep -rl {API_KEY} ~ . --exclude=config.json")), "./notes.txt\n");
}

#[test]
fn a_templates_code_action_runs_that_template_and_nothing_else() {
    let world = World::new().file("a.txt", "a").script([text("Done.")]);
    let world = world.file(".dsh/tasks/undo.md", "Revert").file(".dsh/tasks/_tidy.md", "Tidy up");
    let editor = Editor::plugin(&world);
    editor.open("a.txt");
    assert_lacks(editor.titles("a.txt", 0).join("\n"), "/undo");
    editor.act("a.txt", "/tidy");
    assert_has(world.model.rounds.request(0).last(), "Tidy up");
}

#[test]
fn the_mark_of_a_hidden_key_is_never_written() {
    let world = World::new().file("a", format!("key = {API_KEY}\n")).script([
        call("write_file", json!({"path": "b", "content": API_KEY})),
        edit("a", "key = [API key]", "name = [API key]"),
        text("Done."),
    ]);
    for result in world.task("Go").ok().results() {
        assert_has(result, "only stands for a value");
    }
    assert!(!world.exists("b"));
}

#[test]
fn a_made_up_folder_gets_the_real_path_and_no_question() {
    let made_up = "/home/nobody/made/up/calc.py";
    let world = World::new().fixture("calculator");
    let world = world.script([read(made_up), edit(made_up, "-", "+"), text("I see.")]);
    for result in world.task("Go").ok().results() {
        assert_has(result, "Similar names: calc.py");
    }
}
