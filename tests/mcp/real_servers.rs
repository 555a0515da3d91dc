//! The official servers, Playwright's, and the one in the manual.

use std::net::TcpListener;

use super::*;

/// `server-everything` on HTTP. It has a tool that prints its environment, so it gets next to none.
fn everything_on(world: &World, transport: &str) -> (Process, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = world.program(&installed("mcp-server-everything"));
    let server = Process::start(command.arg(transport).env("PORT", address.port().to_string()));
    wait_until("the server to listen", || std::net::TcpStream::connect(address).is_ok());
    (server, format!("http://{address}"))
}

fn exercise_everything(world: World, entry: Value) {
    let world = world.set("mcpServers.e", entry).script([
        calls([("e__echo", json!({"message": "你好"})), ("e__get-sum", json!({"a": 2, "b": 3}))]),
        call("e__trigger-long-running-operation", json!({"duration": 1, "steps": 4})),
        uses("e__get-tiny-image"),
        text("Done."),
    ]);
    // These tools are marked read-only, so none asks.
    let run = world.task("Go").ok();
    let results = run.results();
    assert_has(&results[0], "你好");
    assert_has(&results[1], "is 5");
    assert_has(run.texts("tool_progress", "text").join(" "), "1/4");
    assert_saved_png(&world, &results[3]);
}

fn assert_saved_png(world: &World, result: &str) {
    let path = result.lines().find_map(|line| line.strip_prefix("Saved image/png as "));
    let path = std::path::Path::new(path.unwrap_or_else(|| panic!("no image in {result}")));
    assert!(
        path.starts_with(&world.home) && std::fs::read(path).unwrap().starts_with(b"\x89PNG"),
        "{path:?}"
    );
}

#[test]
fn everything_over_stdio() {
    exercise_everything(
        World::new(),
        json!({"command": installed("mcp-server-everything"), "args": ["stdio"]}),
    );
}

#[test]
fn everything_over_streamable_http() {
    let world = World::new();
    let (_server, origin) = everything_on(&world, "streamableHttp");
    exercise_everything(world, json!({"url": format!("{origin}/mcp")}));
}

#[test]
fn everything_over_sse() {
    let world = World::new();
    let (_server, origin) = everything_on(&world, "sse");
    exercise_everything(world, json!({"url": format!("{origin}/sse")}));
}

#[test]
fn the_transport_is_found_out_when_the_settings_suggest_the_wrong_one() {
    let world = World::new();
    let (_server, origin) = everything_on(&world, "sse");
    // The server ignores letter case; the guess from the address does not.
    let world = world.set("mcpServers.e", json!({"url": format!("{origin}/SSE"), "type": "http"}));
    let world = world.script([call("e__echo", json!({"message": "found"})), text("Done.")]);
    assert_has(&world.task("Go").ok().results()[0], "Echo: found");
}

#[test]
fn a_server_killed_in_mid_call_fails_that_call_and_comes_back() {
    let script = format!("echo $$ > pid; exec '{}' stdio", installed("mcp-server-everything"));
    let world = World::new()
        .set("mcpServers.e", json!({"command": "sh", "args": ["-c", script]}))
        .script([
            call("e__trigger-long-running-operation", json!({"duration": 600, "steps": 6000})),
            call("e__echo", json!({"message": "back"})),
            text("Done."),
        ]);
    let workdsh = world.start(&["run", "Go", "--json"]);
    workdsh.event("tool_progress");
    world.sh("kill -KILL $(cat pid)");
    let results = workdsh.wait().ok().results();
    assert_has(&results[0], "the connection dropped");
    assert_has(&results[1], "Echo: back");
}

#[test]
fn a_remote_server_that_dies_in_mid_call_fails_that_call() {
    for (transport, path) in [("streamableHttp", "mcp"), ("sse", "sse")] {
        let world = World::new();
        let (server, origin) = everything_on(&world, transport);
        let world =
            world.set("mcpServers.e", json!({"url": format!("{origin}/{path}"), "timeout": 10}));
        let long =
            call("e__trigger-long-running-operation", json!({"duration": 600, "steps": 6000}));
        let world = world.script([long, text("Done.")]);
        let workdsh = world.start(&["run", "Go", "--json"]);
        workdsh.event("tool_progress");
        drop(server);
        assert_has(&workdsh.wait().ok().results()[0], "may have had its effect");
    }
}

#[test]
fn filesystem_reads_freely_and_writes_with_consent() {
    let world = World::new().file("a.txt", "one");
    let (old, new) = (world.root.join("a.txt"), world.root.join("b.txt"));
    let world = world.set(
        "mcpServers.fs",
        json!({"command": installed("mcp-server-filesystem"), "args": ["."]}),
    );
    let write = call("fs__write_file", json!({"path": new, "content": "two"}));
    let world =
        world.script([call("fs__read_text_file", json!({"path": old})), write, text("Done.")]);
    assert_eq!(world.task("Go").exits(3).results(), ["one"]);
    assert!(!world.exists("b.txt"));
    world.run(&["resume", "--yes"]).ok();
    assert_eq!(world.read("b.txt"), "two");
}

#[test]
fn playwright_opens_a_page_takes_a_screenshot_and_reads_the_title() {
    let world = World::new();
    let page = "<title>Local page</title><h1>Hello</h1>";
    world.model.other.otherwise(move |_| http(200, "Content-Type: text/html\r\n", page));
    let browser = world.sh("command -v chromium");
    // Chromium's own sandbox does not start as root, which is how containers run tests.
    let args = ["--headless", "--isolated", "--no-sandbox", "--executable-path", browser.trim()];
    let url = world.model.url.clone();
    let entry = json!({"command": installed("playwright-mcp"), "args": args, "allow": ["*"]});
    let world = world.set("mcpServers.web", entry).script([
        call("web__browser_navigate", json!({"url": url})),
        call("web__browser_take_screenshot", json!({"type": "png"})),
        call("web__browser_evaluate", json!({"function": "() => document.title"})),
        text("Done."),
    ]);
    let results = world.task("Go").ok().results();
    assert_saved_png(&world, &results[1]);
    assert_has(&results[2], "\"Local page\"");
    assert!(world.model.rounds.request(3).tools().contains(&"web__browser_click"));
    wait_until("the browser to end", || processes_in(&world.root).is_empty());
}

#[test]
fn the_server_in_the_manual_works() {
    let manual = include_str!("../../docs/mcp.md");
    let (source, rest) = manual.split_once("```js\n").unwrap().1.split_once("```").unwrap();
    let settings = rest.split_once("```json\n").unwrap().1.split_once("```").unwrap().0;
    let settings: Value = serde_json::from_str(settings).unwrap();
    let world =
        World::new().file("words.mjs", source).set("mcpServers", settings["mcpServers"].clone());
    link_packages(&world);
    let world =
        world.script([call("words__count", json!({"text": "one two three"})), text("Done.")]);
    assert_eq!(world.task("Go").ok().results(), ["3"]);
}
