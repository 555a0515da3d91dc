use super::*;

#[test]
fn a_solved_task_becomes_a_page_then_a_skill_and_goes_stale_with_its_code() {
    let world = world()
        .file("version.txt", "version = 1\nchannel = stable\n")
        .file("check.sh", "grep -q version version.txt")
        .git();
    let cites = json!({"keywords": ["ship", "发布"], "feedback": "Keep the channel.", "cites": [
        {"path": "./version.txt", "quote": "channel = stable"},
        {"path": "version.txt", "quote": "made up"},
    ]});
    let bump = |from: &str, to: &str| {
        [edit("version.txt", from, to), command("sh check.sh"), text("Bumped.")]
    };

    world.model.rounds.push([read("version.txt")].into_iter().chain(bump("1", "2")));
    let first = world.task("Bump the version").ok();
    assert!(first.events("recalled").is_empty());
    world
        .distil([verdict(with(
            wiki("bump-version", "Edit version.txt, then run check.sh."),
            cites.clone(),
        ))])
        .ok();
    let page = world.read(page_path("bump-version"));
    assert_has(&page, "## The user's corrections\n\nKeep the channel.");
    assert_has(&page, &first.session());
    assert_lacks(&page, "made up");
    assert_has(world.read(".dsh/knowledge-forge/wiki/index.md"), "(pages/bump-version.md)");
    assert_eq!(world.found("发布"), ["bump-version"]);
    assert_eq!(world.query("SELECT session FROM events WHERE type = 'learned'"), [first.session()]);

    let asked = world.model.rounds.count();
    let recall = [call("knowledge_search", json!({"query": "ship"})), read("version.txt")];
    world.model.rounds.push(recall.into_iter().chain(bump("2", "3")));
    let second = world.task("Ship a new version").ok();
    assert_has(
        world.model.rounds.request(asked).system(),
        "- bump-version: Edit version.txt, then run check.sh.",
    );
    assert_lacks(world.model.rounds.request(asked).system(), "Keep the channel");
    assert_has(&second.results()[0], "`bump-version`");
    assert_eq!(second.events("recalled")[0]["pages"][0]["id"], "bump-version");
    world.distil([verdict(with(skill("bump-version"), cites))]).ok();
    assert_eq!(shown(&world.model.side.request(1))["pages"][0]["promotable"], true);

    let file = world.read(".dsh/skills/bump-version/SKILL.md");
    let front: Value = serde_saphyr::from_str(file.split("---\n").nth(1).unwrap()).unwrap();
    assert_eq!(
        Vec::from_iter(front.as_object().unwrap().keys()),
        ["name", "description", "metadata"]
    );
    assert_eq!(
        (&front["name"], &front["description"]),
        (&json!("bump-version"), &json!("How to do it: with care."))
    );
    assert!(front["metadata"].as_object().unwrap().values().all(Value::is_string));
    assert_has(&file, "## Steps\n\n1. Edit it\n2. Check it");
    assert!(
        world
            .read(page_path("bump-version"))
            .ends_with("(../../../skills/bump-version/SKILL.md).\n")
    );

    assert_lacks(world.read(".dsh/knowledge-forge/wiki/index.md"), "pages/bump-version.md");

    let use_skill = || {
        world.model.rounds.push([call("knowledge_read", json!({"id": "bump-version"}))]);
        world.task("Bump it again").ok()
    };
    let third = use_skill();
    assert_eq!(third.events("recalled")[0]["pages"][0]["kind"], "skill");
    assert_has(&third.results()[0], "2. Check it");
    world.distil([verdict(json!({"action": "reuse", "id": "bump-version"}))]).ok();
    assert_eq!(world.read(".dsh/skills/bump-version/SKILL.md"), file);
    assert_eq!(world.queue(), "completed 3");

    world.write("version.txt", "version = 3\r\nchannel  =\tstable\r\n");
    assert_eq!(world.hits("bump")[0]["stale"], false);
    world.write("version.txt", "version = 3\nchannel = beta\n");
    assert_eq!((world.found("bump").len(), &world.hits("bump")[0]["stale"]), (1, &json!(true)));
    assert_has(&use_skill().results()[0], "STALE");
    assert_has(
        world.model.rounds.requests().last().unwrap().system(),
        "- bump-version [skill] [stale]:",
    );
    assert_has(world.run(&["forge", "doctor"]).ok().stdout, "is stale: version.txt has changed");
}

#[test]
fn a_newer_fact_replaces_the_older_one() {
    let world = world();
    world.learn(
        "false",
        with(wiki("jq", "jq is missing."), json!({"blockers": "jq is broken here."})),
    );
    world.learn(
        "true",
        with(wiki("jq", "jq is installed and works."), json!({"outcome": "Installed."})),
    );
    assert_has(world.model.side.request(1).last(), "jq is broken here.");
    assert_eq!(world.hits("jq")[0]["snippet"], "jq is installed and works.");
    assert_eq!(world.sh("grep -rlE 'missing|broken' .dsh/knowledge-forge/wiki || true"), "");
    assert!(world.found("broken").is_empty());
}

#[test]
fn remember_is_distilled_at_once() {
    let world = world();
    world
        .model
        .side
        .push([verdict(wiki("tabs", "Use tabs.")), verdict(wiki("zh", "用中文回答。"))]);
    world.task("Do you remember: what is this?").ok();
    world.task("Remember: use tabs").ok();
    world.task("记住：用中文回答").ok();
    assert_eq!(world.queue(), "pending 1, completed 2");
    assert_eq!(shown(&world.model.side.request(0))["events"][0]["remember"], true);
    assert_eq!(world.found("tabs"), ["tabs"]);
}

#[test]
fn whoever_says_remember_hears_when_nothing_was_written() {
    for (limit, reply, notice) in [
        (9000, text("no"), "will try again. The reply is not one JSON object"),
        (9000, discard(), "nothing new to remember"),
        (10, discard(), "`forge.dailyTokenLimit`"),
    ] {
        let world = world().set("forge.dailyTokenLimit", json!(limit));
        world.model.side.push([reply]);
        assert_has(world.run(&["run", "Remember: use tabs"]).ok().stderr, notice);
    }
}

#[test]
fn old_turns_do_not_bring_back_what_was_forgotten_but_new_ones_may() {
    let world = world();
    world.learn("true", wiki("release", "Old."));
    world.learn("true", skill("release"));
    world.task("More on the release").ok();
    world.task("Yet more").ok();
    world.run(&["forge", "forget", "release"]).ok();
    assert!(!world.exists(".dsh/skills/release") && !world.exists(page_path("release")));
    assert_lacks(world.read(".dsh/knowledge-forge/wiki/index.md"), "release");

    let renamed = with(wiki("release", "Old."), json!({"id": "releasing"}));
    world.distil([verdict(wiki("release", "Old.")), verdict(renamed)]).ok();
    assert_eq!((world.queue(), world.found("release")), ("completed 4".into(), vec![]));
    world.learn("true", wiki("release", "New."));
    assert_eq!(world.found("release"), ["release"]);

    world.write("notes.md", "mine");
    for id in ["nothing", "../../../../notes"] {
        assert_has(
            world.run(&["forge", "forget", id]).exits(1).stderr,
            "There is no page or skill",
        );
    }
}

#[test]
fn old_turns_of_a_forgotten_pages_session_do_not_bring_it_back_under_another_name() {
    let world = world();
    world.learn("true", wiki("release", "Old."));
    world.run(&["run", "More on that", "--continue"]).ok();
    world.run(&["forge", "forget", "release"]).ok();
    world.distil([verdict(wiki("shipping", "Old."))]).ok();
    assert_eq!((world.queue(), world.found("shipping")), ("completed 2".into(), vec![]));

    world.run(&["run", "Something new", "--continue"]).ok();
    world.distil([verdict(wiki("shipping", "New."))]).ok();
    assert_eq!(world.found("shipping"), ["shipping"]);
}

#[test]
fn slash_commands_search_and_operate_the_forge() {
    let world = world();
    world.task("Fix the login").ok();
    let say = |line: &str| world.run(&["run", line]).ok().stdout;
    assert_has(say("/knowledge-forge"), "1 pending");
    world.model.side.push([text("no"), verdict(wiki("login", "Wait for the cookie."))]);
    assert_has(say("/knowledge-forge run"), "not one JSON object");
    assert_has(say("/knowledge-forge retry"), "Turns queued again: 1");
    assert_has(say("/knowledge-forge run"), "1 completed");
    assert_has(say("/search cookies"), "`login`");
    world.run(&["run", "/knowledge-forge explode"]).exits(2);
}
