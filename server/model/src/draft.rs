//! Joins the fragments of a reply.

use std::collections::HashSet;

use journal::{Call, Reply, Usage};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::error::Fault;
use crate::{Endpoint, OnProgress, Progress};

/// Ten times the longest reply that any provider allows.
pub(crate) const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_CALLS: usize = 1024;

// Servers write a missing field as `null` as often as they leave it out, so each is an `Option`.
#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    /// From a server that does not stream.
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<i64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<i64>,
    call: Call,
    signature: Option<Value>,
}

#[derive(Default)]
pub(crate) struct Draft {
    reply: Reply,
    calls: Vec<PartialCall>,
    details: Vec<Map<String, Value>>,
    finish: Option<String>,
    size: usize,
}

impl Draft {
    /// The bytes that the model has written. While this grows, the stream is alive.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_finished(&self) -> bool {
        self.finish.is_some()
    }

    pub fn add(&mut self, json: &[u8], progress: OnProgress<'_>) -> Result<(), Fault> {
        let chunk: Chunk =
            serde_json::from_slice(json).map_err(|error| Fault::Garbled(error.to_string()))?;
        if chunk.error.is_some() {
            return Err(Fault::in_stream(json));
        }
        if let Some(usage) = chunk.usage {
            let count = |place| {
                usage.pointer(place).and_then(Value::as_u64).map(|n| n.min(u32::MAX.into()))
            };
            self.reply.usage = Usage {
                input: count("/prompt_tokens").unwrap_or(0),
                cached: count("/prompt_cache_hit_tokens")
                    .or(count("/prompt_tokens_details/cached_tokens"))
                    .unwrap_or(0),
                output: count("/completion_tokens").unwrap_or(0),
            };
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        if let Some(delta) = choice.delta.or(choice.message) {
            self.add_delta(delta, progress);
        }
        self.finish = self.finish.take().or(filled(choice.finish_reason));
        if self.size > MAX_REPLY_BYTES || self.calls.len() > MAX_CALLS {
            Err(Fault::TooLong)
        } else {
            Ok(())
        }
    }

    fn add_delta(&mut self, delta: Delta, progress: OnProgress<'_>) {
        if let Some(text) = filled(delta.reasoning_content).or(filled(delta.reasoning)) {
            progress(Progress::Reasoning(&text));
            self.size += text.len();
            self.reply.reasoning += &text;
        }
        if let Some(text) = filled(delta.content).or(filled(delta.refusal)) {
            progress(Progress::Text(&text));
            self.size += text.len();
            self.reply.text += &text;
        }
        delta.reasoning_details.into_iter().flatten().for_each(|detail| self.add_detail(detail));
        delta.tool_calls.into_iter().flatten().for_each(|call| self.add_call(call));
    }

    /// OpenRouter wants these back in order, with neighbouring pieces of text joined under their signature.
    fn add_detail(&mut self, detail: Map<String, Value>) {
        let is_text =
            |detail: &Map<_, _>| detail.get("type").is_some_and(|kind| kind == "reasoning.text");
        let weight =
            |value: &Value| value.as_str().map_or_else(|| value.to_string().len(), str::len);
        match self.details.last_mut().filter(|last| is_text(last) && is_text(&detail)) {
            Some(last) => {
                for (key, value) in detail {
                    match (last.get_mut(&key), &value) {
                        (Some(Value::String(text)), Value::String(more)) if key == "text" => {
                            self.size += more.len();
                            *text += more;
                        }
                        (Some(old), _) if !old.is_null() && old != "" => {}
                        _ => {
                            self.size += key.len() + weight(&value);
                            last.insert(key, value);
                        }
                    }
                }
            }
            None => {
                self.size +=
                    64 + detail.iter().map(|(key, value)| key.len() + weight(value)).sum::<usize>();
                self.details.push(detail);
            }
        }
    }

    fn add_call(&mut self, delta: CallDelta) {
        let FunctionDelta { name, arguments } = delta.function.unwrap_or_default();
        let (id, name) = (filled(delta.id), filled(name));
        let arguments = match arguments {
            Some(Value::String(text)) => text,
            other => other.map(|object| object.to_string()).unwrap_or_default(),
        };
        if id.is_none() && name.is_none() && arguments.is_empty() && delta.extra_content.is_none() {
            return;
        }
        // Some servers give every call the index 0, some no index, some no id, and some repeat the name throughout.
        let same_place = |old: &PartialCall| {
            (delta.index.is_none() || old.index == delta.index)
                && (name.is_none() && delta.index.is_some()
                    || id.as_ref().is_none_or(|id| old.call.id.is_empty() || *id == old.call.id))
        };
        let starts_anew = |old: &Call| match &name {
            Some(name) if !old.name.is_empty() => {
                *name != old.name
                    || (arguments.starts_with('{') || arguments.is_empty() && id.is_none())
                        && old.arguments.ends_with('}')
                        && serde_json::from_str::<serde::de::IgnoredAny>(&old.arguments).is_ok()
            }
            _ => false,
        };
        let by_id =
            self.calls.iter().rposition(|old| same_place(old) && Some(&old.call.id) == id.as_ref());
        let place = by_id.or_else(|| self.calls.iter().rposition(same_place));
        let place =
            place.filter(|&place| !starts_anew(&self.calls[place].call)).unwrap_or_else(|| {
                self.calls.push(PartialCall { index: delta.index, ..PartialCall::default() });
                self.calls.len() - 1
            });
        let PartialCall { call, signature, .. } = &mut self.calls[place];
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if let Some(value) = value.filter(|_| field.is_empty()) {
                self.size += value.len();
                *field = value;
            }
        }
        self.size += arguments.len();
        call.arguments += &arguments;
        if let Some(extra) = delta.extra_content {
            self.size += extra.to_string().len();
            *signature = Some(extra);
        }
    }

    pub fn into_reply(self, endpoint: &Endpoint) -> Result<Reply, Fault> {
        let mut reply = Reply { model: endpoint.name.clone(), ..self.reply };
        match self.finish.as_deref() {
            Some("length") => reply.cut = true,
            Some("content_filter") => return Err(Fault::Filtered),
            Some(reason @ ("insufficient_system_resource" | "error")) => {
                return Err(Fault::Dropped(reason.into()));
            }
            _ => {}
        }
        let (mut ids, mut signatures) = (HashSet::new(), Map::new());
        for PartialCall { mut call, signature, .. } in self.calls {
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = format!("call_{}", journal::random_name());
            }
            if call.arguments.trim().is_empty() && !reply.cut {
                call.arguments = "{}".into();
            }
            signatures.extend(signature.map(|signature| (call.id.clone(), signature)));
            reply.calls.push(call);
        }
        if !signatures.is_empty() || !self.details.is_empty() {
            let replay = reply
                .replay
                .insert(json!({"provider": endpoint.provider.name, "calls": signatures}));
            if !self.details.is_empty() {
                replay["details"] = self.details.into();
            }
        }
        let is_empty = reply.text.trim().is_empty() && reply.calls.is_empty();
        if is_empty && !reply.cut { Err(Fault::Empty) } else { Ok(reply) }
    }
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
