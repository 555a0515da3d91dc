//! Makes a server's tools fit for a model. One bad name or schema makes a provider refuse the whole request.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use model::{ToolSpec, plain_name};
use serde_json::{Map, Value, json};

const MAX_DESCRIPTION: usize = 4000;
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "object", "array", "null"];

pub(super) struct Listed {
    /// As the server knows it.
    pub name: String,
    pub spec: ToolSpec,
    pub read_only: bool,
    /// What it adds to a request, in bytes.
    pub size: usize,
}

/// A short name for a server that is not `taken`. It holds no `__`, so the first one in a tool's name ends it.
pub(super) fn prefix(server: &str, taken: &mut HashSet<String>) -> String {
    let plain = plain_name(server);
    let words: Vec<_> =
        files::clip(&plain, 32).split('_').filter(|word| !word.is_empty()).collect();
    let stem = if words.is_empty() { "mcp".into() } else { words.join("_") };
    let mut names = std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}_{n}")));
    names.find(|name| taken.insert(name.clone())).expect("the numbers never end")
}

/// Sorted by name, so that a server's changing order does not change the requests.
pub(super) fn fit(prefix: &str, mut tools: Vec<Value>) -> Arc<[Arc<Listed>]> {
    tools.retain(|tool| tool["name"].is_string());
    tools.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
    tools.dedup_by(|a, b| a["name"] == b["name"]);
    let fitted = tools.into_iter().map(|mut tool| {
        let name = tool["name"].as_str().unwrap_or_default().to_owned();
        let mut parameters = tool["inputSchema"].take();
        repair(&mut parameters);
        parameters["type"] = "object".into();
        if parameters["properties"].is_null() {
            parameters["properties"] = json!({});
        }
        let description = tool["description"].as_str().or(tool["title"].as_str()).unwrap_or(&name);
        let description = files::clip(description, MAX_DESCRIPTION).to_owned();
        let spec = ToolSpec { name: model_name(prefix, &name), description, parameters };
        let size =
            spec.name.len() + spec.description.len() + spec.parameters.to_string().len() + 80;
        Arc::new(Listed {
            read_only: tool["annotations"]["readOnlyHint"] == true,
            name,
            spec,
            size,
        })
    });
    fitted.collect()
}

/// It depends on no other tool, so a name never comes to mean another one when the list changes.
fn model_name(prefix: &str, tool: &str) -> String {
    let name = format!("{prefix}__{tool}");
    let plain = plain_name(&name);
    if plain == name {
        return name;
    }
    let mut hasher = DefaultHasher::new();
    tool.hash(&mut hasher);
    format!("{}_{:08x}", files::clip(&plain, 55), hasher.finish() as u32)
}

/// Leaves an object. A valid schema keeps its meaning.
fn repair(schema: &mut Value) {
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    let Value::Object(keywords) = schema else {
        *schema = match schema.take() {
            name if name == "array" => json!({"type": name, "items": {}}),
            name if is_type(&name) => json!({"type": name}),
            Value::String(words) => json!({"description": words}),
            Value::Bool(false) => json!({"not": {}}),
            _ => json!({}),
        };
        return;
    };
    keywords.retain(|keyword, value| match (keyword.as_str(), value) {
        ("properties" | "patternProperties" | "$defs" | "definitions", value) => value
            .as_object_mut()
            .map(Map::values_mut)
            .map(|schemas| schemas.for_each(repair))
            .is_some(),
        ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(schemas)) => {
            schemas.iter_mut().for_each(repair);
            !schemas.is_empty()
        }
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", _) => false,
        ("items" | "additionalProperties", value) if !value.is_boolean() => {
            repair(value);
            true
        }
        ("type", Value::Array(names)) => names.iter().all(is_type),
        ("type", name) => is_type(name),
        ("required", names) => {
            names.as_array().is_some_and(|names| names.iter().all(Value::is_string))
        }
        ("enum", values) => values.is_array(),
        ("description" | "title", text) => text.is_string(),
        _ => true,
    });
    if keywords.get("type").is_some_and(|name| name == "array") {
        keywords.entry("items").or_insert(json!({}));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_get_distinct_plain_prefixes() {
        let mut taken = HashSet::new();
        let prefixes =
            ["a.b", "a__b", "my server_", "浏览器", "数据"].map(|name| prefix(name, &mut taken));
        assert_eq!(prefixes, ["a_b", "a_b_2", "my_server", "mcp", "mcp_2"]);
    }

    #[test]
    fn broken_schemas_are_repaired() {
        for (given, repaired) in [
            (json!("string"), json!({"type": "string"})),
            (json!("A path"), json!({"description": "A path"})),
            (json!({"type": "array"}), json!({"type": "array", "items": {}})),
            (
                json!({"type": "str", "required": true, "description": null, "properties": []}),
                json!({}),
            ),
            (
                json!({"anyOf": ["number", {"items": "null"}]}),
                json!({"anyOf": [{"type": "number"}, {"items": {"type": "null"}}]}),
            ),
            (
                json!({"properties": {"type": true}, "additionalProperties": false}),
                json!({"properties": {"type": {}}, "additionalProperties": false}),
            ),
        ] {
            let tools = fit(
                "s",
                vec![json!({"name": "t", "inputSchema": {"properties": {"p": given}}}), json!(7)],
            );
            assert_eq!(
                tools[0].spec.parameters,
                json!({"type": "object", "properties": {"p": repaired}})
            );
        }
    }
}
