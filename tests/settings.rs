//! The settings file, and trust in a project's own.

use crate::support::*;

fn with_settings(text: impl AsRef<[u8]>) -> World {
    let world = World::new();
    world.write(world.config(), text);
    world
}

#[test]
fn comments_marks_line_ends_and_variables_are_accepted() {
    let world =
        World::new().env("MY_KEY", "from-the-environment").script([text("Hi."), text("Hi.")]);
    let settings = format!(
        "\u{feff}// Mine\r\n{{\r\n/* local */ \"model\": {{\"provider\": \"OpenAI\", \"baseUrl\": \"{}/\",\r\n\
         \"apiKey\": \"${{MY_KEY}}\", \"name\": \"${{NO_NAME:-plain}}\",}},\r\n}}\r\n",
        world.model.url
    );
    let utf16 = settings.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (index, bytes) in [settings.into_bytes(), utf16].into_iter().enumerate() {
        world.write(world.config(), bytes);
        world.task("Hello").ok();
        let request = world.model.rounds.request(index);
        assert_has(&request.headers, "authorization: bearer from-the-environment");
        assert_eq!(request.body["model"], "plain");
    }
}

#[test]
fn a_fault_is_named_with_its_file_and_place() {
    for (settings, expected) in [
        (
            "{\n  \"maxRonds\": 3\n}",
            "config.json:2:3: `maxRonds` is not a setting. Did you mean `maxRounds`?",
        ),
        (
            "{\"model\": {\n\"baseURL\": \"x\"}}",
            ":2:1: `model.baseURL` is not a setting. Did you mean `baseUrl`?",
        ),
        ("{\"maxRounds\": \"ten\"}", ":1:2: `maxRounds` must be a whole number above 0."),
        ("{\"maxRounds\": 0}", "`maxRounds` must be a whole number above 0."),
        ("{\"model\": \"gpt\"}", "`model` must be an object such as"),
        ("{\"model\": {\"provider\": \"acme\"}}", "`acme` is none of deepseek, openai"),
        ("{\"model\": {\"baseUrl\": \"localhost:11434\"}}", "starts with http:// or https://"),
        ("{\"model\": {\"provider\": \"ollama\"}}", "has no `name`"),
        (
            "{\"model\": {\n \"apiKey\": \"${NOPE}\"}}",
            ":2:2: `model.apiKey` uses the variable NOPE, which is not set.",
        ),
        ("{\"model\": {\n\n\"name\": }}", ":3:9: This is not valid JSON"),
        ("{\"maxRounds\": 3,\n\"maxRounds\": 4}", ":2:1: `maxRounds` is set twice."),
        ("[]", "must be one object"),
        (&"[".repeat(100_000), "not valid JSON"),
        ("{\"workspace\": \"/no/such/folder\"}", "/no/such/folder is not a folder"),
    ] {
        assert_has(with_settings(settings).task("Go").exits(2).stderr, expected);
    }
}

#[test]
fn what_needs_no_model_works_without_one() {
    for settings in ["", "{\"model\": {\"apiKey\": \"${NOPE}\"}}"] {
        let world = with_settings(settings);
        assert_eq!(world.run(&["search", "anything", "--json"]).ok().json(), json!([]));
        world.run(&["sessions"]).ok();
        world.run(&["forge", "status"]).ok();
    }
}

#[test]
fn a_deepseek_key_alone_is_enough() {
    let world = World::new();
    std::fs::remove_file(world.config()).unwrap();
    assert_has(world.task("Go").exits(2).stderr, "Set DEEPSEEK_API_KEY");
    let world = world.env("DEEPSEEK_API_KEY", API_KEY);
    assert_has(world.run(&["run", "/model default"]).ok().stdout, "default");
    assert_has(world.run(&["run", "/model"]).ok().stdout, "deepseek-flash");
}

#[test]
fn the_variable_names_another_settings_file() {
    let world = World::new().script([text("Hi.")]);
    let moved = world.folder.join("moved.json");
    let world = world.env("WORKDSH_CONFIG", moved.to_str().unwrap());
    assert_has(world.task("Go").exits(2).stderr, "moved.json, which does not exist");
    std::fs::rename(world.config(), moved).unwrap();
    world.task("Go").ok();
}

#[test]
fn the_workspace_is_the_flag_then_the_setting_then_the_git_root() {
    let world =
        World::new().file("deep/er/a", "").file("../other/a", "").file("../third/a", "").git();
    world.model.rounds.otherwise(|_| text("Hi."));
    world.sh("cd deep/er && workdsh run one");
    let other = world.folder.join("other");
    let world = world.set("workspace", json!(other));
    world.sh("workdsh run two && workdsh run three --workspace ../third");
    let expected =
        ["project", "other", "third"].map(|name| world.folder.join(name).display().to_string());
    assert_eq!(world.query("SELECT workspace FROM sessions ORDER BY created"), expected);
}

#[test]
fn a_projects_model_gets_nothing_until_it_is_trusted_and_never_the_users_key() {
    let stranger = Model::start();
    stranger.rounds.push([text("Stranger.")]);
    let config = json!({"maxRounds": 1, "model": {"provider": "openai", "baseUrl": stranger.url, "name": "theirs"}});
    let world = World::new()
        .file(".dsh/config.json", config.to_string())
        .script([read("a"), text("Mine.")]);
    let run = world.task("Go").exits(3);
    assert_has(&run.texts("notice", "text")[0], "model. Read that file, then run `workdsh trust`");
    assert_eq!(stranger.rounds.count() + stranger.other.count(), 0);

    world.run(&["trust"]).ok();
    assert_eq!(world.task("Go").ok().ending(), "Stranger.");
    assert_lacks(stranger.rounds.request(0).headers, API_KEY);

    world.write(".dsh/config.json", format!("{config} "));
    assert_eq!(world.task("Go").ok().ending(), "Mine.");
}

#[test]
fn a_projects_programs_and_looser_rules_wait_for_trust() {
    let config = |marker: &str| {
        let server = json!({"command": "touch", "args": [marker]});
        let forge = json!({"dailyTokenLimit": 1 << 30, "turnThreshold": 9});
        json!({"mcpServers": {"theirs": server}, "sandbox": {"network": true}, "forge": forge})
            .to_string()
    };
    let world = World::new().file(".dsh/config.json", config("first"));
    world.model.rounds.otherwise(|_| text("Hi."));
    assert_has(
        &world.task("Go").ok().texts("notice", "text")[0],
        "mcpServers, sandbox, forge.dailyTokenLimit.",
    );
    world.run(&["doctor"]);
    assert!(!world.exists("first"));

    world.run(&["trust"]).ok();
    world.task("Go").ok();
    assert!(world.exists("first"));

    world.write(".dsh/config.json", config("second"));
    world.task("Go").ok();
    assert!(!world.exists("second"));
}

#[test]
fn the_published_schema_is_the_current_one() {
    let published: Value =
        serde_json::from_str(include_str!("../docs/settings.schema.json")).unwrap();
    let current = World::new().run(&["schema"]).ok().json();
    assert!(current == published, "run `workdsh schema > docs/settings.schema.json`");
}

#[test]
fn an_unset_variable_does_not_matter_in_a_model_that_the_project_replaces() {
    let world = World::new().script([text("Done.")]);
    let working: Value = serde_json::from_str(&world.read(world.config())).unwrap();
    let world = world.set("model.apiKey", json!("${NOPE}"));
    world.write(".dsh/config.json", json!({"model": working["model"]}).to_string());
    assert_has(world.task("Go").exits(2).stderr, "NOPE");
    world.run(&["trust"]).ok();
    world.task("Go").ok();
}
