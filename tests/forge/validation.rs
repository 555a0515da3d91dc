use super::*;

fn last_error(world: &World) -> String {
    world.forge_status()["lastError"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn a_refused_reply_writes_nothing_and_its_reason_goes_into_the_retry() {
    let world = world().set("forge.maxRetries", json!(100));
    world.task("One").ok();
    world.run(&["run", "Two", "--continue"]).ok();
    // The first result is sound.
    let second = |result: Value| {
        results(|events| {
            json!([
                with(wiki("good", "Good."), json!({"events": [events[0]]})),
                with(json!({"events": [events[1]]}), result)
            ])
        })
    };
    let cases = [
        (text("Sure! Here it is."), "not one JSON object"),
        (deltas([json!({"content": "{\"results\": ["})], "length"), "output limit"),
        (results(|events| json!([{"events": [events[0]], "action": "discard"}])), "have no result"),
        (
            results(
                |events| json!([{"events": events, "action": "discard"}, {"events": events, "action": "discard"}]),
            ),
            "more than one",
        ),
        (second(json!({"events": ["other"], "action": "discard"})), "no event \"other\""),
        (second(json!({"action": "delete"})), "unknown variant `delete`"),
        (second(json!({"action": "wiki", "id": "a", "title": " "})), "needs \"title\""),
        (second(wiki("../../../escape", "Out.")), "not kebab-case"),
        (second(wiki("Upper_Case", "Odd.")), "not kebab-case"),
        (second(wiki(&"a".repeat(65), "Long.")), "not kebab-case"),
        (second(wiki("good", "Twice.")), "Two results write `good`"),
        (second(json!({"action": "reuse", "id": "nothing"})), "no page or skill `nothing`"),
        (second(skill("unheard-of")), "cannot be a skill yet"),
    ];
    let mut last_reason = "";
    for (reply, reason) in cases {
        world.distil([reply]);
        assert_has(world.model.side.requests().last().unwrap().system(), last_reason);
        assert_has(last_error(&world), reason);
        assert!(!world.exists(".dsh/knowledge-forge/wiki") && !world.exists(".dsh/skills"));
        last_reason = reason;
    }
}

#[test]
fn a_reply_may_come_in_a_code_fence_or_after_thinking() {
    let world = world();
    for (before, after) in [("```json\n", "\n```\n"), ("<think>{}?</think>\n```\n", "```")] {
        world.task("One").ok();
        let reply = then(move |request| {
            let events = each(&shown(request)["events"], "id");
            let result = with(wiki("fences", "Type ``` twice."), json!({"events": events}));
            text(format!("{before}{}{after}", json!({"results": [result]})))
        });
        world.distil([reply]).ok();
    }
    assert_has(world.read(page_path("fences")), "Type ``` twice.");
}

#[test]
fn a_page_that_is_pulled_while_the_model_thinks_is_read_before_it_is_rewritten() {
    let world = world();
    world.learn("true", wiki("ports", "A teammate uses 81."));
    let (path, theirs) = (world.root.join(page_path("ports")), world.read(page_path("ports")));
    world.learn("true", wiki("ports", "Use 80."));
    world.task("Ports again").ok();
    let meanwhile = then(|_| {
        std::fs::write(path, theirs).unwrap();
        verdict(wiki("ports", "Use 82."))
    });
    assert_has(world.distil([meanwhile]).exits(1).stdout, "`ports` changed meanwhile");
    world.distil([verdict(wiki("ports", "Use 81 or 82."))]).ok();
    assert_has(world.model.side.request(3).last(), "A teammate uses 81.");
}

#[test]
fn a_page_that_was_not_shown_is_not_changed_until_it_is() {
    let world = world();
    world.learn("true", wiki("zebra", "Stripes."));
    for n in 0..20 {
        world.write(page_path(&format!("release-{n}")), "# Check the release");
    }
    world.learn("true", wiki("zebra", "Spots."));
    assert_has(last_error(&world), "the request did not show it");
    assert_has(world.read(page_path("zebra")), "Stripes.");
    world.distil([verdict(wiki("zebra", "Spots."))]).ok();
    assert_has(world.read(page_path("zebra")), "Spots.");
}

#[test]
fn a_promotion_needs_one_command_to_succeed_in_two_sessions() {
    let cases = [
        ("sh check.sh one", "sh check.sh two", true),
        ("sh check.sh fail", "sh check.sh", false),
        ("sh check.sh", "sh check.sh fail", false),
        ("sh check.sh", "true", false),
        ("sh check.sh", "sh check.sh fail || true", false),
        ("sh check.sh fail || true", "sh check.sh fail || true", false),
        ("sh check.sh fail | tail", "sh check.sh fail | tail", false),
        ("ls", "ls", false),
    ];
    for (first, second, promoted) in cases {
        let world = world().file("check.sh", "test \"$1\" != fail");
        world.learn(first, wiki("check", "Check."));
        world.learn(second, skill("check"));
        assert_eq!(world.exists(".dsh/skills"), promoted, "{first}, then {second}");
        assert_eq!(last_error(&world).contains("no evidence"), !promoted);
    }

    let world = world();
    world.learn("true", wiki("check", "Check."));
    world.model.rounds.push([command("true")]);
    world.run(&["run", "Again", "--continue"]).ok();
    world.distil([verdict(skill("check"))]);
    assert_has(last_error(&world), "no evidence");
}

#[test]
fn a_skill_that_a_person_wrote_is_unchanged_and_the_receipt_says_why() {
    for folder in [".dsh/skills", ".agents/skills"] {
        let (path, mine) = (
            format!("{folder}/release/SKILL.md"),
            "---\nname: release\ndescription: Mine.\n---\nMy way.",
        );
        let world = world();
        world.learn("true", wiki("release", "Release."));
        world.write(&path, mine);
        world.learn("true", skill("release"));
        assert_eq!(world.read(&path), mine);
        assert_has(last_error(&world), &format!("A person wrote or edited {path}"));
        assert_eq!(world.found("release"), ["release", "release.md"]);
    }
}

#[test]
fn a_persons_edit_survives_even_without_the_database_and_the_news_is_kept_beside_it() {
    let world = world();
    world.learn("true", wiki("ports", "Use 80."));
    // Git on Windows does this, and it is no edit.
    world.write(page_path("ports"), world.read(page_path("ports")).replace('\n', "\r\n"));
    world.learn("true", wiki("ports", "Use 8080."));
    let mine = world.read(page_path("ports")) + "\nAsk before you change it.\n";
    assert_has(&mine, "8080");
    world.write(page_path("ports"), &mine);
    world.sh(&format!("rm {DATABASE}"));

    world.learn("true", wiki("ports", "Use 9090."));
    world.learn("true", wiki("ports", "Use 9091."));
    assert_eq!((world.read(page_path("ports")), &world.forge_status()["wiki"]), (mine, &json!(2)));
    assert_has(world.read(page_path("ports-update")), "9091");
    assert_has(&world.rows("SELECT receipt FROM batches")[0], "A person wrote or edited");
}

#[test]
fn an_edit_made_while_the_model_thinks_survives() {
    let world = world();
    world.learn("true", wiki("ports", "Use 80."));
    world.task("Ports again").ok();
    let path = world.root.join(page_path("ports"));
    let meanwhile = then(|_| {
        std::fs::write(path, "Mine.").unwrap();
        verdict(wiki("ports", "Use 81."))
    });
    world.distil([meanwhile]).ok();
    assert_eq!(world.read(page_path("ports")), "Mine.");
}

#[test]
fn citations_reach_no_secrets_file_and_nothing_outside() {
    let world =
        world().file(".env", "DEBUG=1").file("../outside.txt", "DEBUG=1").file("a.txt", "DEBUG=1");
    let cites =
        [".env", "../outside.txt", "a.txt"].map(|path| json!({"path": path, "quote": "DEBUG"}));
    world.learn("true", with(wiki("debug", "Debugging."), json!({"cites": cites})));
    assert_has(
        world.read(page_path("debug")),
        "cites:\n  - path: \"a.txt\"\n    quote: \"DEBUG\"\nchecksum",
    );
}

#[test]
fn writes_stay_inside_the_project_whatever_is_a_symlink() {
    for link in [
        ".dsh",
        ".dsh/knowledge-forge",
        ".dsh/knowledge-forge/wiki",
        PAGES,
        ".dsh/knowledge-forge/locks",
        DATABASE,
    ] {
        let world = world();
        world.sh(&format!(
            "mkdir -p ../outside $(dirname {link}); ln -s \"$PWD/../outside\" {link}"
        ));
        world.learn("true", wiki("out", "Out."));
        assert_eq!(world.sh("ls -A ../outside"), "", "{link}");
        world.run(&["forge", "doctor"]).exits(1);
    }
    let world = world();
    world.sh("mkdir notes; ln -s notes .dsh");
    world.learn("true", wiki("in", "In."));
    assert!(world.exists("notes/knowledge-forge/wiki/pages/in.md"));
}
