//! A request's body, in the form that its provider accepts.
//!
//! How a message is written depends only on the messages before it, and the messages come last. So each request of a
//! session extends the one before, and the provider's prompt cache hits.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use journal::{Call, Reply};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::provider::CallIds;
use crate::{Endpoint, Message, Request, plain_name};

/// What depends on the model behind an address, and is learned from its refusals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dialect {
    pub send_reasoning: bool,
    /// Some of OpenAI's models take tools only when they are told not to reason.
    pub no_effort: bool,
}

impl Dialect {
    pub fn of(endpoint: &Endpoint) -> Self {
        Self { send_reasoning: endpoint.provider.wants_reasoning, no_effort: false }
    }

    /// The dialect to try after this refusal, if it suggests one.
    pub fn after(self, refusal: &str) -> Option<Self> {
        if refusal.contains("reasoning_content") {
            Some(Self { send_reasoning: !self.send_reasoning, ..self })
        } else {
            (refusal.contains("reasoning_effort") && !self.no_effort)
                .then_some(Self { no_effort: true, ..self })
        }
    }
}

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    options: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "function")]
enum Tool<'a> {
    #[serde(rename = "function")]
    Function { name: &'a str, description: &'a str, parameters: &'a Value },
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum WireMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: &'a str,
    },
    Assistant {
        content: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_details: Option<&'a Value>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<WireCall<'a>>,
    },
    Tool {
        tool_call_id: Cow<'a, str>,
        content: &'a str,
    },
}

#[derive(Serialize)]
struct WireCall<'a> {
    id: Cow<'a, str>,
    r#type: &'static str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Cow<'a, Value>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: String,
    arguments: &'a str,
}

pub(crate) fn write(endpoint: &Endpoint, dialect: Dialect, request: Request<'_>) -> Vec<u8> {
    let tools = request.tools.iter().map(|tool| Tool::Function {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
    });
    let mut history =
        History { endpoint, dialect, ids: HashSet::new(), renamed: HashMap::new(), renames: 0 };
    let body = Body {
        options: options(endpoint, dialect, request),
        tools: tools.collect(),
        messages: request.messages.iter().map(|message| history.next(message)).collect(),
    };
    serde_json::to_vec(&body).expect("every key is a string")
}

fn options(endpoint: &Endpoint, dialect: Dialect, request: Request<'_>) -> Map<String, Value> {
    let mut options = Map::new();
    options.insert("model".into(), endpoint.name.as_str().into());
    options.insert("stream".into(), true.into());
    options.insert("stream_options".into(), json!({"include_usage": true}));
    if dialect.no_effort {
        options.insert("reasoning_effort".into(), "none".into());
    }
    // Ollama's default here is 1, at which a small model strays from any format. Other providers may refuse the field.
    if request.json && endpoint.provider.name == "ollama" {
        options.insert("temperature".into(), 0.into());
    }
    options.extend(endpoint.extra.clone());
    if request.json {
        options.insert("response_format".into(), json!({"type": "json_object"}));
    }
    if let Some(tokens) = request.max_tokens {
        options.insert(endpoint.provider.max_tokens_field.into(), tokens.into());
    }
    options.retain(|key, value| match key.as_str() {
        "messages" | "tools" => false,
        "tool_choice" | "parallel_tool_calls" if request.tools.is_empty() => false,
        // The user's `null` takes out a field that their server refuses.
        _ => !value.is_null(),
    });
    options
}

struct History<'a> {
    endpoint: &'a Endpoint,
    dialect: Dialect,
    ids: HashSet<&'a str>,
    /// The calls whose ids this provider would refuse, by the id that their results name.
    renamed: HashMap<&'a str, String>,
    renames: usize,
}

impl<'a> History<'a> {
    fn next(&mut self, message: &'a Message) -> WireMessage<'a> {
        match message {
            Message::System(content) => WireMessage::System { content },
            Message::User(content) => WireMessage::User { content },
            Message::Assistant(reply) => self.assistant(reply),
            Message::Tool { call, content } => WireMessage::Tool {
                tool_call_id: self
                    .renamed
                    .get(call.as_str())
                    .map_or(call.into(), |id| id.clone().into()),
                content: if content.is_empty() { "(no output)" } else { content },
            },
        }
    }

    fn assistant(&mut self, reply: &'a Reply) -> WireMessage<'a> {
        let Endpoint { provider, name, .. } = self.endpoint;
        let replay = reply
            .replay
            .as_ref()
            .filter(|replay| replay["provider"] == provider.name && reply.model == *name);
        let calls = reply.calls.iter().enumerate().map(|(place, call)| {
            let signature =
                replay.and_then(|replay| replay["calls"].get(&call.id)).map(Cow::Borrowed);
            // Google's stand-in, for a call that its model did not write. It signs only a reply's first call.
            let stand_in = || {
                Cow::Owned(
                    json!({"google": {"thought_signature": "skip_thought_signature_validator"}}),
                )
            };
            WireCall {
                id: self.id(&call.id),
                r#type: "function",
                function: function(call),
                extra_content: signature
                    .or_else(|| (provider.wants_signature && place == 0).then(stand_in)),
            }
        });
        let tool_calls: Vec<_> = calls.collect();
        WireMessage::Assistant {
            content: match reply.text.trim() {
                "" if tool_calls.is_empty() => "(no reply)",
                "" => "",
                _ => &reply.text,
            },
            reasoning_content: self.dialect.send_reasoning.then_some(&reply.reasoning),
            reasoning_details: replay.and_then(|replay| replay.get("details")),
            tool_calls,
        }
    }

    fn id(&mut self, id: &'a str) -> Cow<'a, str> {
        let plain = || id.len() <= 40 && plain_name(id) == id;
        match self.endpoint.provider.call_ids {
            CallIds::Any => return id.into(),
            CallIds::Plain if plain() => return id.into(),
            CallIds::Unique if plain() && self.ids.insert(id) => return id.into(),
            CallIds::Plain | CallIds::Unique => self.renames += 1,
        }
        let name = format!("renamed_{}", self.renames);
        self.renamed.insert(id, name.clone());
        name.into()
    }
}

/// A broken call was answered with an error, but providers refuse a history that repeats it as it was.
fn function(call: &Call) -> Function<'_> {
    let Call { name, arguments, .. } = call;
    let is_object = arguments.trim_start().starts_with('{')
        && serde_json::from_str::<IgnoredAny>(arguments).is_ok();
    Function {
        name: plain_name(if name.is_empty() { "unnamed" } else { name }),
        arguments: if is_object { arguments } else { "{}" },
    }
}
