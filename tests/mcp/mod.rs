//! MCP: real servers, the official conformance suite, and a server with every known fault.

mod conformance;
mod faults;
mod real_servers;
mod serving;
mod tools;

use crate::support::*;

/// A program of an npm package that `scripts/test` installs.
fn installed(program: &str) -> String {
    let path = format!("{REPOSITORY}/tests/node_modules/.bin/{program}");
    assert!(std::path::Path::new(&path).exists(), "{program} is missing: scripts/test installs it");
    path
}

/// Lets the project's scripts import those packages.
fn link_packages(world: &World) {
    world.sh(&format!("ln -s '{REPOSITORY}/tests/node_modules' ."));
}

const FAULTY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/mcp/server.mjs");

/// A world whose server `s` has this fault.
fn faulty(fault: &str) -> World {
    World::new()
        .set("mcpServers.s", json!({"command": "node", "args": [FAULTY, fault], "allow": ["*"]}))
}

/// The model calls a tool that takes no arguments.
fn uses(tool: &str) -> Reply {
    call(tool, json!({}))
}

/// What follows `word` in each such line of the faulty server's log.
fn logged(root: &std::path::Path, word: &str) -> Vec<String> {
    let log = std::fs::read_to_string(root.join("server.log")).unwrap_or_default();
    log.lines().filter_map(|line| Some(line.strip_prefix(word)?.trim().to_owned())).collect()
}

fn offered(request: &Request, tool: &str) -> Value {
    let tools = request.body["tools"].as_array().unwrap();
    let found = tools.iter().find(|offered| offered["function"]["name"] == tool);
    found.unwrap_or_else(|| panic!("no {tool} in {:?}", request.tools()))["function"].clone()
}

/// The ids of the live processes that work in `folder`.
fn processes_in(folder: &std::path::Path) -> Vec<String> {
    let all = std::fs::read_dir("/proc").unwrap().flatten();
    let here =
        all.filter(|process| process.path().join("cwd").read_link().is_ok_and(|cwd| cwd == folder));
    here.map(|process| process.file_name().into_string().unwrap()).collect()
}
