//! Every scored client scenario of the official conformance suite, other than authorization, with `workdsh run` as
//! the client.

use super::*;

/// The suite starts this with its server's address.
const CLIENT: &str =
    r#"printf %s "$MCP_CONFORMANCE_CONTEXT" > context.json; MCP_URL=$1 exec workdsh run Go --yes"#;

/// The calls that the scenario dictates, or else one to each of its tools.
fn wanted_calls(request: &Request, context: &Value) -> Vec<(String, Value)> {
    if let Some(dictated) = context["toolCalls"].as_array() {
        let each = |call: &Value| {
            (format!("s__{}", call["name"].as_str().unwrap()), call["arguments"].clone())
        };
        return dictated.iter().map(each).collect();
    }
    let arguments = |tool: &str| match tool {
        "s__add_numbers" => json!({"a": 2, "b": 3}),
        "s__json_schema_echo" => {
            json!({"schema": offered(request, "s__json_schema_2020_12_tool")["parameters"]})
        }
        _ => json!({"region": "north"}),
    };
    let tools = request.tools().into_iter().filter(|tool| tool.starts_with("s__"));
    tools.map(|tool| (tool.to_owned(), arguments(tool))).collect()
}

fn passes(revision: &str, scenarios: &[&str]) {
    for scenario in scenarios {
        let world = World::new()
            .file("client.sh", CLIENT)
            .set("mcpServers.s", json!({"url": "${MCP_URL}"}));
        let context = world.root.join("context.json");
        let work = then(move |request| {
            let context =
                serde_json::from_slice(&std::fs::read(context).unwrap()).unwrap_or_default();
            match &wanted_calls(request, &context)[..] {
                [] => text("Done."),
                wanted => {
                    calls(wanted.iter().map(|(name, arguments)| (name.as_str(), arguments.clone())))
                }
            }
        });
        let world = world.script([work, text("Done.")]);
        let mut suite = world.program(&installed("conformance"));
        suite.args([
            "client",
            "--command",
            "sh client.sh",
            "--scenario",
            scenario,
            "--spec-version",
            revision,
        ]);
        let run = Process::start(&mut suite).wait().ok();
        assert_has(run.stdout + &run.stderr, "OVERALL: PASSED");
    }
}

#[test]
fn revision_2025_11_25() {
    let schemas = "json-schema-2020-12-preservation";
    passes(
        "2025-11-25",
        &["initialize", "tools_call", "elicitation-sep1034-client-defaults", "sse-retry", schemas],
    );
}

#[test]
fn revision_2026_07_28() {
    let headers = ["http-standard-headers", "http-custom-headers", "http-invalid-tool-headers"];
    let schemas = ["json-schema-ref-no-deref", "json-schema-2020-12-preservation"];
    let requests = ["tools_call", "request-metadata", "sep-2322-client-request-state"];
    passes("2026-07-28", &[&requests[..], &headers, &schemas].concat());
}
