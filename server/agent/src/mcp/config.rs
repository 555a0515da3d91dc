//! One entry of `mcpServers`, in the forms that other tools write.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use url::Url;

/// An MCP server: a `command` to start, or a `url` to connect to.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields, rename_all = "camelCase")]
#[serde(expecting = "an object with a `command` or a `url`")]
pub struct ServerConfig {
    /// The program to start. It is run without a shell.
    pub command: Option<String>,
    /// Its arguments.
    pub args: Vec<Text>,
    /// Its own environment variables.
    pub env: BTreeMap<String, Text>,
    /// The folder to start it in. Default: the workspace.
    pub cwd: Option<PathBuf>,
    /// The address of a server that speaks streamable HTTP or SSE.
    #[serde(alias = "serverUrl", alias = "httpUrl", deserialize_with = "web_address")]
    #[schemars(with = "Option<String>")]
    pub url: Option<Url>,
    /// HTTP headers, such as `Authorization`.
    pub headers: BTreeMap<String, Text>,
    /// `stdio`, `http` or `sse`. It is found out when left out.
    #[serde(rename = "type", alias = "transport", alias = "transportType")]
    kind: Option<String>,
    /// The seconds that the start, or a call without progress, may take. Default: 60.
    timeout: Option<f64>,
    /// The tools that run without a question. `*` is all of them.
    #[serde(alias = "alwaysAllow")]
    allow: Vec<String>,
    /// Another name for `allow`.
    auto_approve: Vec<String>,
    /// Keeps the entry without starting the server.
    disabled: bool,
    /// The opposite of `disabled`.
    enabled: Option<bool>,
    /// A note for people.
    description: Option<String>,
}

/// A string, which may be written as a bare number or `true`: people write ports that way.
#[derive(Clone, PartialEq, JsonSchema)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            bare @ (Value::Number(_) | Value::Bool(_)) => Ok(Self(bare.to_string())),
            _ => Err(D::Error::custom("expected a string")),
        }
    }
}

fn web_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    let url = Url::parse(&String::deserialize(deserializer)?).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(Some)
        .ok_or_else(|| D::Error::custom("expected an address that starts with http:// or https://"))
}

impl<'de> Deserialize<'de> for ServerConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let config = Self::deserialize(deserializer)?;
        let kinds = ["", "stdio", "local", "http", "streamablehttp", "remote", "sse"];
        let fault = match (&config.command, &config.url) {
            _ if !config.is_enabled() => return Ok(config),
            (None, None) => "an MCP server needs a `command` or a `url`",
            (Some(_), Some(_)) => "an MCP server has a `command` or a `url`, not both",
            _ if !kinds.contains(&config.kind().as_str()) => "`type` must be stdio, http or sse",
            _ if config.timeout.is_some_and(|seconds| seconds <= 0.0) => {
                "`timeout` must be more than 0 seconds"
            }
            _ => return Ok(config),
        };
        Err(D::Error::custom(fault))
    }
}

/// The rest may hold tokens.
impl std::fmt::Debug for ServerConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ServerConfig").field("command", &self.command).finish_non_exhaustive()
    }
}

impl ServerConfig {
    pub fn is_enabled(&self) -> bool {
        !self.disabled && self.enabled != Some(false)
    }

    pub(super) fn allows(&self, tool: &str) -> bool {
        self.allow.iter().chain(&self.auto_approve).any(|allowed| allowed == tool || allowed == "*")
    }

    pub(super) fn timeout(&self) -> Duration {
        let number = self.timeout.unwrap_or(60.0);
        // Some tools count in milliseconds, and nobody means to wait for more than an hour.
        let seconds = if number > 3600.0 { number / 1000.0 } else { number };
        Duration::from_secs_f64(seconds.min(3600.0))
    }

    pub(super) fn suggests_sse(&self) -> bool {
        self.kind() == "sse"
            || self
                .url
                .as_ref()
                .is_some_and(|url| url.path().trim_end_matches('/').ends_with("/sse"))
    }

    fn kind(&self) -> String {
        self.kind.as_deref().unwrap_or_default().to_lowercase().replace(['-', '_'], "")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn takes_what_other_tools_write() {
        let pasted = json!({"command": "x", "args": ["-p", 80], "env": {"A": true}, "transportType": "stdio",
            "timeout": 30000, "autoApprove": ["a"], "alwaysAllow": ["b"], "disabled": false});
        let config: ServerConfig = from_value(pasted).unwrap();
        assert_eq!(
            (&*config.args[1].0, &*config.env["A"].0, config.timeout().as_secs()),
            ("80", "true", 30)
        );
        assert_eq!(["a", "b", "c"].map(|tool| config.allows(tool)), [true, true, false]);
        let remote: ServerConfig =
            from_value(json!({"serverUrl": "https://x.test/sse/", "type": "Streamable-HTTP"}))
                .unwrap();
        assert!(remote.suggests_sse());
    }

    #[test]
    fn names_what_is_wrong() {
        for (entry, words) in [
            (json!("npx server"), "an object with a `command`"),
            (json!({}), "needs a `command` or a `url`"),
            (json!({"comand": "x"}), "unknown field `comand`"),
            (json!({"command": "x", "url": "http://x.test"}), "not both"),
            (json!({"url": "localhost:3000"}), "starts with http://"),
            (json!({"url": "http://x.test", "type": "ws"}), "stdio, http or sse"),
            (json!({"command": "x", "timeout": -1}), "more than 0"),
        ] {
            let error = from_value::<ServerConfig>(entry).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
