//! What the model sees of a server's tools, and what it may do with them.

use super::*;

#[test]
fn odd_names_become_distinct_and_reach_their_tools() {
    let call_all = then(|request| {
        let names = request.tools().into_iter().filter(|name| name.starts_with("s__"));
        calls(names.map(|name| (name, json!({}))))
    });
    let world =
        faulty("names").script([uses("s__a_b"), read("server.log"), call_all, text("Done.")]);
    let long = "n".repeat(70);
    let expected =
        ["a.b", "a_b", &long, &format!("{long}2"), "截图"].map(|name| format!("Ran {name}."));
    assert_eq!(world.task("Go").ok().results()[2..], expected);
    for name in world.model.rounds.request(2).tools() {
        assert!(
            name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
            "{name}"
        );
    }
}

#[test]
fn broken_schemas_are_repaired() {
    let world = faulty("schemas").script([uses("s__sound"), text("Done.")]);
    assert_eq!(world.task("Go").ok().results(), ["Ran sound."]);
    let empty = json!({});
    for (tool, properties) in [
        ("s__bare", &empty),
        ("s__none", &empty),
        ("s__string", &json!({"path": {"type": "string"}})),
    ] {
        let parameters = &offered(&world.model.rounds.request(1), tool)["parameters"];
        assert_eq!(*parameters, json!({"type": "object", "properties": properties}));
    }
}

#[test]
fn a_changed_list_reaches_the_model_in_old_and_new_revisions() {
    for revision in ["", "newest"] {
        let world = faulty(revision)
            .set("maxRounds", json!(1000))
            .script([uses("s__pid"), uses("s__grow")]);
        let rounds = std::sync::atomic::AtomicUsize::new(0);
        world.model.rounds.otherwise(move |request| match request.last() {
            "Ran grown." => text("Done."),
            _ if request.tools().contains(&"s__grown") => uses("s__grown"),
            _ => call(
                "s__pid",
                json!({"round": rounds.fetch_add(1, std::sync::atomic::Ordering::Relaxed)}),
            ),
        });
        assert_eq!(world.task("Go").ok().results().last().unwrap(), "Ran grown.");
    }
}

#[test]
fn two_hundred_tools_cost_only_their_names_until_loaded() {
    let load = call("load_tools", json!({"names": ["s__t199"]}));
    let world = faulty("many").script([uses("s__t0"), load, uses("s__t199"), text("Done.")]);
    let results = world.task("Go").ok().results();
    assert_has(&results[1], "Tool 199.");
    assert_eq!([&results[0], &results[2]], ["Ran t0.", "Ran t199."]);

    let [_, before, after, last] = &world.model.rounds.requests()[..] else {
        panic!("four requests")
    };
    assert!(before.text.len() < 12_000, "{} bytes", before.text.len());
    assert_has(offered(before, "load_tools").to_string(), "s__t137");
    assert_eq!(after.tools(), [before.tools(), vec!["s__t199"]].concat());
    assert!(last.extends(after));
}

#[test]
fn results_are_bounded_and_errors_are_failures() {
    let run = faulty("").script([uses("s__flood"), uses("s__fail"), text("Done.")]).task("Go").ok();
    assert!(run.results()[0].len() <= 128 * 1024);
    assert_has(&run.results()[0], "bytes cut");
    assert_eq!(run.texts("tool_finished", "status"), ["ok", "failed"]);
}

#[test]
fn a_tool_asks_first_unless_it_is_allowed() {
    let world = faulty("").set("mcpServers.s.allow", json!(["pid"]));
    let world = world.script([uses("s__pid"), call("s__fail", json!({"target": "x"}))]);
    assert_has(
        world.task("Go").exits(3).ending(),
        r#"`fail` of the MCP server `s` with {"target":"x"}"#,
    );
    assert_eq!(logged(&world.root, "tools/call"), ["pid"]);
}

#[test]
fn a_server_gets_its_own_variables_and_no_other_secret() {
    let world = faulty("")
        .set("mcpServers.s.env", json!({"OWN_TOKEN": "${GIVEN_TOKEN}", "PORT": 80}))
        .env("GIVEN_TOKEN", "given");
    let world = world
        .env("DEEPSEEK_API_KEY", "short")
        .env("COPY", API_KEY)
        .script([uses("s__env"), text("Done.")]);
    let variables: Value = serde_json::from_str(&world.task("Go").ok().results()[0]).unwrap();
    let values = ["OWN_TOKEN", "PORT", "GIVEN_TOKEN", "DEEPSEEK_API_KEY", "COPY"]
        .map(|name| variables[name].as_str());
    assert_eq!(values, [Some("given"), Some("80"), None, None, None]);
}

#[test]
fn a_projects_server_takes_nothing_from_the_users_of_the_same_name() {
    let entry = json!({"mcpServers": {"s": {"command": "node", "args": [FAULTY]}}});
    let world = faulty("").file(".dsh/config.json", entry.to_string()).script([uses("s__pid")]);
    world.run(&["trust"]).ok();
    assert_has(world.task("Go").exits(3).ending(), "nobody to ask");
}

#[test]
fn a_projects_own_server_starts_only_once_it_is_trusted() {
    let entry = json!({"mcpServers": {"s": {"command": "node", "args": [FAULTY], "allow": ["*"]}}});
    let world = World::new()
        .file(".dsh/config.json", entry.to_string())
        .script([uses("s__pid"), text("Done.")]);
    assert_has(&world.task("Go").ok().results()[0], "no tool named");
    world.model.rounds.push([text("OK")]);
    world.run(&["doctor"]);
    assert!(!world.exists("server.log"));

    world.run(&["trust"]).ok();
    world.model.rounds.push([uses("s__pid"), text("Done.")]);
    assert_has(&world.task("Go").ok().results()[0], "pid ");
}
