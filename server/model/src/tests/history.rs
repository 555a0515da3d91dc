use journal::{Call, Reply};
use serde_json::{Value, json};

use super::endpoint;
use crate::body::{Dialect, write};
use crate::{Endpoint, Message, PROVIDERS, Request};

fn bytes(endpoint: &Endpoint, messages: &[Message]) -> Vec<u8> {
    write(endpoint, Dialect::of(endpoint), Request { messages, ..Request::default() })
}

fn sent(provider: &str, messages: &[Message]) -> Value {
    serde_json::from_slice::<Value>(&bytes(&endpoint(provider), messages)).unwrap()["messages"]
        .take()
}

fn round(id: &str, arguments: &str, replay: Option<Value>) -> [Message; 2] {
    let calls = vec![Call { id: id.into(), name: "read".into(), arguments: arguments.into() }];
    let reply =
        Reply { reasoning: "hm".into(), calls, model: "m".into(), replay, ..Reply::default() };
    [Message::Assistant(reply), Message::Tool { call: id.into(), content: "ok".into() }]
}

#[test]
fn each_request_extends_the_last() {
    let history =
        [round("a", "{}", None), round("a", "{", None), round("functions.read:0", "{}", None)]
            .concat();
    for provider in PROVIDERS {
        let endpoint = endpoint(provider.name);
        for end in 1..history.len() {
            let earlier = bytes(&endpoint, &history[..end]);
            assert!(
                bytes(&endpoint, &history[..=end])
                    .starts_with(earlier.strip_suffix(b"]}").unwrap())
            );
        }
    }
}

#[test]
fn reasoning_goes_back_only_where_it_is_wanted() {
    let history = [&round("a", "{}", None)[..], &[Message::Assistant(Reply::default())]].concat();
    let deepseek = sent("DeepSeek", &history);
    assert_eq!(
        (&deepseek[0]["content"], &deepseek[0]["reasoning_content"]),
        (&json!(""), &json!("hm"))
    );
    assert_eq!(
        deepseek[2],
        json!({"role": "assistant", "content": "(no reply)", "reasoning_content": ""})
    );
    assert!(!sent("openai", &history).to_string().contains("reasoning"));
}

#[test]
fn arguments_are_always_an_object() {
    for (written, expected) in
        [(r#"{"a": 1}"#, r#"{"a": 1}"#), (r#"{"a": "x"#, "{}"), ("", "{}"), ("[1]", "{}")]
    {
        assert_eq!(
            sent("ollama", &round("a", written, None))[0]["tool_calls"][0]["function"]["arguments"],
            expected
        );
    }
}

#[test]
fn signatures_go_back_only_to_their_writer() {
    let history = round(
        "a",
        "{}",
        Some(json!({"provider": "openrouter", "calls": {"a": "signed"}, "details": [1]})),
    );
    let own = sent("openrouter", &history);
    assert_eq!(own[0]["reasoning_details"], json!([1]));
    assert_eq!(own[0]["tool_calls"][0]["extra_content"], "signed");

    let other_model = Endpoint { name: "other".into(), ..endpoint("openrouter") };
    assert!(!String::from_utf8(bytes(&other_model, &history)).unwrap().contains("signed"));
    let stand_in = &sent("gemini", &history)[0]["tool_calls"][0]["extra_content"];
    assert_eq!(stand_in["google"]["thought_signature"], "skip_thought_signature_validator");
}

#[test]
fn ids_that_a_provider_would_refuse_are_renamed_with_their_results() {
    let history =
        [round("a", "{}", None), round("a", "{}", None), round("read:0", "{}", None)].concat();
    for (provider, expected) in [
        ("deepseek", ["a", "a", "read:0"]),
        ("openai", ["a", "a", "renamed_1"]),
        ("anthropic", ["a", "renamed_1", "renamed_2"]),
    ] {
        let sent = sent(provider, &history);
        for (n, id) in expected.into_iter().enumerate() {
            assert_eq!(sent[2 * n]["tool_calls"][0]["id"], id);
            assert_eq!(sent[2 * n + 1]["tool_call_id"], id);
        }
    }
}

#[test]
fn the_users_fields_add_replace_and_remove() {
    let extra =
        json!({"temperature": 0, "stream_options": null, "messages": 1, "tool_choice": "auto"});
    let endpoint = Endpoint { extra: serde_json::from_value(extra).unwrap(), ..endpoint("openai") };
    let body = write(
        &endpoint,
        Dialect::of(&endpoint),
        Request { max_tokens: Some(9), ..Request::default() },
    );
    let expected =
        r#"{"model":"m","stream":true,"temperature":0,"max_completion_tokens":9,"messages":[]}"#;
    assert_eq!(String::from_utf8(body).unwrap(), expected);
}
