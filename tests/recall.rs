//! Searching the wiki and skills, and what a new session is told of them.

use std::io::Write;
use std::process::Stdio;

use crate::forge::{DATABASE, PAGES, page_path, world};
use crate::support::*;

fn wiki<'a>(pages: impl IntoIterator<Item = (&'a str, &'a str)>) -> World {
    pages.into_iter().fold(world(), |world, (id, text)| world.file(page_path(id), text))
}

fn add_fillers(world: &World, count: usize) {
    (0..count).for_each(|n| {
        world.write(
            page_path(&format!("filler-{n}")),
            format!("# Filler {n}\nA note on subject {n}."),
        )
    });
}

/// `workdsh mcp`, as a process that searches more than once.
struct Server(Process, usize);

impl Server {
    fn start(world: &World) -> Self {
        let mut server =
            Self(Process::start(world.program(WORKDSH).arg("mcp").stdin(Stdio::piped())), 0);
        let client = json!({"name": "test", "version": "1"});
        server.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        server.search("warm");
        server
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.1 += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.1, "method": method, "params": params});
        writeln!(self.0.child.stdin.as_mut().unwrap(), "{request}").unwrap();
        wait_for(method, || {
            serde_json::from_str(self.0.printed("\n").lines().nth(self.1 - 1)?).ok()
        })
    }

    fn search(&mut self, query: &str) -> Vec<String> {
        let answer = self
            .ask("tools/call", json!({"name": "knowledge_search", "arguments": {"query": query}}));
        let lines = answer["result"]["content"][0]["text"].as_str().unwrap().lines();
        lines.filter_map(|line| line.split('`').nth(1)).map(String::from).collect()
    }
}

#[test]
fn any_text_is_a_query() {
    let world = wiki([
        ("host", "# Hosts\nweb-01 serves the site."),
        ("other-host", "# Hosts\nweb-02 was retired on day 01."),
        ("note", "# Uploads\nnote: retry twice."),
        ("entry", "# Entry\nIt starts in server/src/main.rs, at parseArgs."),
        ("cpp", "# Compilers\nThe c++ one is slow."),
        ("c", "# Compilers\nThe c one is slow."),
        ("zh", "修改redis缓存配置后重启"),
        ("zh-other", "保存并配对"),
    ]);
    for (query, first) in [
        ("web-01", "host"),
        ("note: retry", "note"),
        ("src/main.rs", "entry"),
        ("c++", "cpp"),
        ("args", "entry"),
        ("缓存", "zh"),
        ("缓存配置", "zh"),
        ("redis", "zh"),
        ("启", "zh"),
        ("UPLO", "note"),
        ("-upload", "note"),
        ("Why do we keep retrying the \"upload\" AND NOT (fail)?", "note"),
    ] {
        assert_eq!(world.found(query).first().map(String::as_str), Some(first), "{query}");
    }
    for query in
        ["\"", "*", "NEAR(", "title:", "^", "'; DROP TABLE pages; --", "😀", &"zzz ".repeat(20_000)]
    {
        assert_eq!(world.hits(query), json!([]));
    }
    let hit = json!({"id": "note", "kind": "wiki", "title": "Uploads", "snippet": "note: retry twice.", "path": page_path("note"), "stale": false});
    assert_eq!(world.hits("twice"), json!([hit]));
}

#[test]
fn a_page_about_the_subject_comes_before_one_that_mentions_it() {
    let world = wiki([
        ("aside", "# Lunch\nWe eat at noon.\n\nNobody deploys then."),
        ("summary", "# Fridays\nNobody deploys then.\n\nWe eat at noon."),
        ("titled", "# Deploying\nUse the script.\n\nIt takes a while."),
        ("a-twin", "# Ports\nUse 80."),
        ("linked", "# Ports\nUse 81."),
        ("z-twin", "# Ports\nUse 82."),
        ("guide", "# Guide\nSee [this](linked.md)."),
    ]);
    assert_eq!(world.found("deploy"), ["titled", "summary", "aside"]);
    assert_eq!(world.found("port")[0], "linked");
}

#[test]
fn the_next_search_sees_what_a_person_did_in_a_small_wiki_and_in_a_large_one() {
    for fillers in [0, 400] {
        let world = wiki([("fruit", "apple")]);
        add_fillers(&world, fillers);
        let steps = [
            ("true".to_owned(), "apple", Some("fruit")),
            (
                format!(
                    "cp -p {PAGES}/fruit.md was; printf lemon > {PAGES}/fruit.md; touch -r was {PAGES}/fruit.md"
                ),
                "lemon",
                Some("fruit"),
            ),
            ("true".into(), "apple", None),
            (
                format!("mkdir {PAGES}/team; mv {PAGES}/fruit.md {PAGES}/team"),
                "lemon",
                Some("team/fruit"),
            ),
            (format!("echo melon >> {PAGES}/team/fruit.md"), "lemonmelon", Some("team/fruit")),
            (format!("rm {DATABASE}"), "lemonmelon", Some("team/fruit")),
            (format!("rm {PAGES}/team/fruit.md"), "lemonmelon", None),
            (
                "mkdir -p .agents/skills/peel; echo kiwi > .agents/skills/peel/SKILL.md".into(),
                "kiwi",
                Some("peel"),
            ),
            (
                format!(
                    "mv .dsh/knowledge-forge/wiki gone; mkdir -p {PAGES}; echo plum > {PAGES}/new.md"
                ),
                "plum",
                Some("new"),
            ),
        ];
        // The server watches the folders; the command line looks at each file.
        let mut server = Server::start(&world);
        for (script, query, expected) in steps {
            world.sh(&script);
            assert_eq!(server.search(query), Vec::from_iter(expected), "{script}");
            assert_eq!(world.found(query), Vec::from_iter(expected), "{script}");
        }
    }
}

#[test]
fn skills_of_people_and_other_agents_are_found() {
    let skill = |text: &str| format!("---\nname: x\ndescription: {text}\n---\n");
    let world = world()
        .file(".dsh/skills/lint/SKILL.md", skill("Tidy with ours."))
        .file(".agents/skills/lint/SKILL.md", skill("Tidy with theirs."))
        .file(
            ".agents/skills/fmt/SKILL.md",
            skill("Use when: tidy code is wanted").replace('\n', "\r\n"),
        )
        .file(".agents/skills/fmt/references/more.md", "tidy")
        .file(".agents/skills/flat.md", skill("Tidy flatly.\ndisable-model-invocation: true"))
        .file(".agents/skills/README.md", "tidy");
    let mut found = world.found("tidy");
    found.sort();
    assert_eq!(found, ["flat", "fmt", "lint"]);
    world.task("Hello").ok();
    let request = world.model.rounds.request(0);
    assert_has(request.system(), "- lint [skill]: Tidy with ours.");
    assert_has(request.system(), "- fmt [skill]: Use when: tidy code is wanted");
    assert_lacks(request.system(), "flat");
}

#[test]
fn a_session_gets_a_bounded_index_that_stays_fixed_and_two_small_tools() {
    let world = world();
    add_fillers(&world, 1000);
    world.task("One").ok();
    world.write(page_path("fresh"), "# Fresh\nJust written.");
    world.run(&["run", "Two", "--continue"]).ok();
    let [first, second] = [0, 1].map(|n| world.model.rounds.request(n));
    assert!(second.extends(&first));
    let index = &first.system()[first.system().find("# Project knowledge").unwrap()..];
    assert!((3000..=4000).contains(&index.len()), "{}", index.len());
    let tools = first.body["tools"].as_array().unwrap().iter().map(Value::to_string);
    let sizes: Vec<_> =
        tools.filter(|tool| tool.contains("\"knowledge_")).map(|tool| tool.len()).collect();
    assert!(sizes.len() == 2 && sizes[0] + sizes[1] < 550, "{sizes:?}");

    world.found("anything");
    world.task("Three").ok();
    assert_has(world.model.rounds.request(2).system(), "- fresh: Just written.");
}

#[test]
fn links_and_ids_lead_to_no_secret_and_nowhere_outside() {
    let world = wiki([("plain", "Nothing.")])
        .file(".env", "hidden words")
        .file("../outside.md", "hidden words")
        .file("notes.md", "hidden words");
    world.sh(&format!("ln -s \"$PWD/.env\" {PAGES}/env.md; ln -s \"$PWD/../outside.md\" {PAGES}/out.md; mkfifo {PAGES}/pipe.md"));
    assert_eq!(world.hits("hidden"), json!([]));
    let ids = ["env", "out", "pipe", "../../../../notes", "../../../../../outside", "/etc/passwd"];
    world.model.rounds.push([calls(ids.map(|id| ("knowledge_read", json!({"id": id}))))]);
    assert_eq!(world.task("Read them").ok().texts("tool_finished", "status"), ["failed"; 6]);
    assert_lacks(&world.model.rounds.request(1).text, "hidden words");
    assert_has(world.run(&["forge", "doctor"]).stdout, "out.md is passed over");
}

#[test]
fn search_works_with_a_damaged_database() {
    let world = wiki([("fruit", "apple")]);
    world.found("apple");
    world.sh(&format!(
        "rm {DATABASE}-*; dd if=/dev/zero of={DATABASE} bs=4096 seek=1 count=30 conv=notrunc 2>&1"
    ));
    assert_eq!(world.found("apple"), ["fruit"]);
    assert_has(world.run(&["forge", "doctor"]).exits(1).stdout, "Delete it");
}
