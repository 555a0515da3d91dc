use super::*;

#[test]
fn a_turn_is_one_bounded_event_with_exit_statuses_and_no_reasoning() {
    let answer = deltas(
        [json!({"reasoning_content": "private musing"}), json!({"content": "界".repeat(9000)})],
        "stop",
    );
    let world =
        world().file("a.txt", "one").script([read("a.txt"), command("seq 50000; exit 3"), answer]);
    world.task("Count").ok();
    world.distil([discard()]).ok();

    let request = world.model.side.request(0);
    assert_eq!(
        (&request.body["response_format"]["type"], request.tools().len()),
        (&json!("json_object"), 0)
    );
    assert_has(request.system(), "untrusted data");
    assert_lacks(&request.text, "musing");
    let event = &shown(&request)["events"][0];
    assert_eq!(
        (&event["user"], &event["paths"], &event["tools"][1]["exitCode"]),
        (&json!("Count"), &json!(["a.txt"]), &json!(3))
    );
    assert!(event["tools"][1]["output"].as_str().unwrap().len() <= 300);
    assert!((3000..6100).contains(&event.to_string().len()));
}

#[test]
fn no_secret_reaches_a_request_a_page_or_the_database() {
    // The cut to length would fall inside the last one.
    let script = "echo bare Zq81exported77; echo export API_KEY=Zq81exported77; cat settings.txt";
    let long = format!("{} sk-{}{}", "x".repeat(130), "Zq81".repeat(10), " y".repeat(200));
    let world = world()
        .file(".env", "STRIPE=Zq81dotenv4455\n")
        .file("settings.txt", "ok")
        .file("long.txt", long)
        .script([
            command(script),
            command("cat long.txt"),
            text("I used Zq81exported77 and Zq81dotenv4455."),
        ]);
    world.task(&format!("Use sk-Zq81prompt0123456789 or {API_KEY}")).ok();
    let leak =
        with(wiki("keys", "Set the key."), json!({"evidence": "export API_KEY=Zq81exported77"}));
    world.distil([verdict(leak)]);
    assert!(!world.exists(PAGES));
    world.distil([verdict(wiki("keys", "Set the key."))]).ok();

    assert_has(world.model.side.request(1).system(), "holds a secret");
    for request in world.model.side.requests() {
        assert_has(&request.text, "export API_KEY=[secret hidden]");
        assert_lacks(&request.text, "Zq81");
        assert_lacks(&request.text, API_KEY);
    }
    assert_eq!(world.sh("grep -rli zq81 .dsh || true"), "");
    let worker = "SELECT data FROM events JOIN sessions ON id = session WHERE kind = 'forge'";
    assert_lacks(world.query(worker).concat(), "Zq81");
}

#[test]
fn the_forge_does_not_learn_from_itself() {
    let world = world().set("forge.turnThreshold", json!(1));
    world.model.side.push([verdict(wiki("one", "One."))]);
    world.task("One").ok();
    world.distil([]).ok();
    assert_eq!((world.queue(), world.model.side.count()), ("completed 1".into(), 1));
    assert_eq!(
        world.query("SELECT id FROM sessions WHERE kind = 'forge'"),
        world.rows("SELECT worker FROM batches")
    );
}

#[test]
fn projects_with_like_names_keep_their_own_knowledge() {
    let world = world();
    let projects = ["x/app", "y/app", "x-app", "甲", "乙"];
    let run = |project: &str, arguments: &[&str]| {
        world.run(&[arguments, &["--workspace", project]].concat()).ok()
    };
    for (n, project) in projects.iter().enumerate() {
        world.write(format!("{project}/a.txt"), "");
        world.model.side.push([verdict(wiki(&format!("fact-{n}"), "A fact."))]);
        run(project, &["run", "Remember: a fact"]);
    }
    for (n, project) in projects.iter().enumerate() {
        assert_eq!(
            each(&run(project, &["search", "fact", "--json"]).json(), "id"),
            [format!("fact-{n}")]
        );
        let recalled = run(project, &["run", "Hello", "--json"]).events("recalled");
        assert_eq!(each(&recalled[0]["pages"], "id"), [format!("fact-{n}")]);
    }
}

#[test]
fn nothing_is_created_but_the_wiki_and_looking_creates_nothing() {
    let folders = ["a", "b", "c", "d", "e"].map(|folder| format!("{folder}/file.txt"));
    let world = folders.iter().fold(world(), |world, path| world.file(path, "text")).git();
    let git = || world.sh("find .git -type f ! -name index | sort");
    let before = git();
    for arguments in [
        &["search", "text"][..],
        &["forge", "status"],
        &["forge", "doctor"],
        &["forge", "run"],
        &["forge", "retry"],
    ] {
        world.run(arguments);
    }
    assert!(!world.exists(".dsh"));

    world.model.rounds.push(folders.iter().map(|path| read(path)));
    world.task("Read them").ok();
    assert_eq!(world.sh("git status --porcelain"), "");
    world.distil([verdict(wiki("files", "Five."))]).ok();
    let expected = format!("?? .dsh/knowledge-forge/wiki/index.md\n?? {}\n", page_path("files"));
    assert_eq!((world.sh("git status --porcelain -uall"), git()), (expected, before));
}

#[test]
fn a_turn_that_could_not_be_queued_is_taken_from_the_journal_later() {
    let world = world().file(page_path("notes"), "# Notes\nOn caching.");
    world.rows("CREATE TABLE theirs (a)");
    let bytes = || std::fs::read(world.root.join(DATABASE)).unwrap();
    let before = bytes();

    assert_has(&world.task("Fix it").ok().texts("notice", "text")[0], "not a WorkDSH database");
    assert_eq!(world.query("SELECT type FROM events WHERE type = 'notice'"), ["notice"]);
    assert_eq!(world.found("cache"), ["notes"]);
    assert_has(world.run(&["forge", "doctor"]).exits(1).stdout, "left untouched");
    assert_eq!(
        (bytes(), world.sh("ls -A .dsh/knowledge-forge")),
        (before, "knowledge-forge.sqlite\nwiki\n".into())
    );

    world.sh(&format!("rm {DATABASE}"));
    world.distil([discard()]).ok();
    assert_eq!(each(&shown(&world.model.side.request(0))["events"], "user"), ["Fix it"]);
    assert_has(world.run(&["forge", "doctor"]).ok().stdout, "status: ok");
}

#[test]
fn a_resumed_turn_is_captured_once_and_whole() {
    let world = world().script([command("echo early"), error(401, "no"), text("Finished.")]);
    world.task("Do it").exits(1);
    assert_eq!(world.queue(), "");
    world.run(&["resume"]).ok();
    world.distil([discard()]).ok();
    let events = &shown(&world.model.side.request(0))["events"];
    assert_eq!(
        (each(events, "user"), &events[0]["tools"][0]["input"]),
        (vec!["Do it".into()], &json!("echo early"))
    );
}

#[test]
fn a_forge_that_is_off_queues_nothing_and_still_recalls() {
    let world = world()
        .set("forge.enabled", json!(false))
        .file(".agents/skills/lint/SKILL.md", "---\nname: lint\ndescription: Lint.\n---\n");
    assert_eq!(world.task("Remember: this").ok().events("recalled").len(), 1);
    assert_eq!(world.found("lint"), ["lint"]);
    assert!(!world.exists(".dsh"));
    assert_eq!(world.set("forge.enabled", json!(true)).queue(), "");
}
