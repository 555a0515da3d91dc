//! `workdsh mcp`, as other agents see it.

use super::*;

const CLIENT: &str = r#"
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "another-agent", version: "1" });
await client.connect(new StdioClientTransport({ command: "workdsh", args: ["mcp"] }));
const call = (name, args) => client.callTool({ name, arguments: args });
console.log(JSON.stringify({
  tools: (await client.listTools()).tools,
  found: await call("knowledge_search", { query: "deploy" }),
  page: await call("knowledge_read", { id: "deploying" }),
  missing: await call("knowledge_read", { id: "../../../../client" }),
  wrong: await call("knowledge_search", { query: 7 }),
}));
await client.close();
"#;

fn with_a_page() -> World {
    World::new().file(
        ".dsh/knowledge-forge/wiki/pages/deploying.md",
        "# Deploying\n\nDeploy with `make ship`.\n",
    )
}

#[test]
fn the_typescript_sdks_client_searches_and_reads_with_no_model_set_up() {
    let world = with_a_page().file("client.mjs", CLIENT).file("client.md", "Not a page");
    std::fs::remove_file(world.config()).unwrap();
    link_packages(&world);
    let seen: Value = serde_json::from_str(&world.sh("node client.mjs")).unwrap();

    for (tool, name) in
        seen["tools"].as_array().unwrap().iter().zip(["knowledge_search", "knowledge_read"])
    {
        assert_eq!(
            (&tool["name"], &tool["annotations"]["readOnlyHint"]),
            (&json!(name), &json!(true))
        );
    }
    assert_has(seen["found"]["content"][0]["text"].to_string(), "`deploying`");
    assert_has(seen["page"]["content"][0]["text"].to_string(), "make ship");
    assert_eq!([&seen["missing"]["isError"], &seen["wrong"]["isError"]], [true, true]);
}

#[test]
fn one_workdsh_reads_anothers_knowledge() {
    let other = with_a_page();
    let entry = json!({"command": WORKDSH, "args": ["mcp", "--workspace", other.root]});
    let read = call("other__knowledge_read", json!({"id": "deploying"}));
    let world = World::new().set("mcpServers.other", entry).script([read, text("Done.")]);
    assert_has(&world.task("Go").ok().results()[0], "make ship");
}

#[test]
fn it_ends_with_its_input_and_leaves_nothing_in_the_project() {
    let world = World::new();
    assert_eq!(world.run(&["mcp"]).ok().stdout, "");
    assert!(!world.exists(".dsh"));
}
