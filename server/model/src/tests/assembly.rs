use std::time::Duration;

use futures_util::stream;
use journal::{Call, Reply, Usage};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::endpoint;
use crate::Progress;
use crate::draft::{Draft, MAX_REPLY_BYTES};
use crate::error::Fault;

/// The reply in `body`, when it arrives in packets of the given sizes.
fn receive(body: &[u8], sizes: &[usize]) -> Result<Reply, Fault> {
    let mut rest = bytes::Bytes::copy_from_slice(body);
    let packets = sizes
        .iter()
        .cycle()
        .map_while(|&size| (!rest.is_empty()).then(|| rest.split_to(size.min(rest.len()))).map(Ok));
    let packets = stream::iter(packets.collect::<Vec<_>>());
    let mut shown = String::new();
    let mut show = |progress: Progress<'_>| {
        if let Progress::Text(text) = progress {
            shown += text;
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let draft =
        runtime.block_on(crate::stream::read(packets, Duration::from_secs(60), &mut show))?;
    let reply = draft.into_reply(&endpoint("openrouter"))?;
    assert_eq!(shown, reply.text);
    Ok(reply)
}

fn whole(body: &str) -> Result<Reply, Fault> {
    receive(body.as_bytes(), &[usize::MAX])
}

fn event(delta: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}))
}

fn finish(reason: &str) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": {}, "finish_reason": reason}]}))
}

const DONE: &str = "data: [DONE]\n\n";

#[test]
fn reads_what_ollama_really_sent() {
    let reply = whole(include_str!("../../captures/two-tool-calls-stream.response.sse")).unwrap();
    let calls: Vec<_> = reply.calls.iter().map(|call| (&*call.id, &*call.arguments)).collect();
    assert_eq!(
        calls,
        [("call_bl9d6y51", r#"{"path":"./a.py"}"#), ("call_c2294yns", r#"{"path":"./b.py"}"#)]
    );
    assert_eq!(reply.usage, Usage { input: 473, cached: 0, output: 55 });

    assert_eq!(
        whole(include_str!("../../captures/text-stream.response.sse")).unwrap().text,
        "Hello!"
    );
    assert!(
        whole(include_str!("../../captures/tool-call-cut-by-max-tokens.response.sse")).unwrap().cut
    );

    let mut draft = Draft::default();
    draft
        .add(include_bytes!("../../captures/json-object-reply.response.json"), &mut |_| {})
        .unwrap();
    assert!(
        serde_json::from_str::<Value>(&draft.into_reply(&endpoint("ollama")).unwrap().text)
            .unwrap()
            .is_object()
    );
}

#[test]
fn tells_calls_apart_however_they_are_labelled() {
    // Each fragment is [index, id, name, arguments].
    let cases = [
        json!([
            [0, "x", "a", "{\"n\":"],
            [1, "y", "a", "{\"n\":"],
            [0, null, null, "1}"],
            [1, null, null, "2}"]
        ]),
        json!([[0, "x", "a", "{\"n\":1}"], [0, "y", "a", ""], [0, null, null, "{\"n\":2}"]]),
        json!([
            [0, "x", "a", "{\"n\":"],
            [0, "y", "a", "{\"n\":"],
            [0, "x", null, "1}"],
            [0, "y", null, "2}"]
        ]),
        json!([[null, "x", "a", "{\"n\":1}"], [null, "y", "a", "{\"n\":2}"]]),
        json!([[null, null, "a", "{\"n\":1}"], [null, null, "a", "{\"n\":2}"]]),
        json!([[0, "", "a", "{\"n\":1}"], [0, "", "a", ""], [0, "", "", "{\"n\":2}"]]),
        json!([
            [0, "x", "a", "{\"n\":"],
            [0, "x", "a", "1}"],
            [1, "x", "a", "{\"n\":2}"],
            [1, "x", "a", ""]
        ]),
        json!([[0, "x", "a", "{\"n\":"], [0, "other", null, "1}"], [1, "y", "a", {"n": 2}], [2, null, null, ""]]),
    ];
    for case in cases {
        let fragments = case.as_array().unwrap().iter().map(|f| {
            event(json!({"tool_calls": [{"index": f[0], "id": f[1], "function": {"name": f[2], "arguments": f[3]}}]}))
        });
        let calls = whole(&(fragments.collect::<String>() + DONE)).unwrap().calls;
        let joined: Vec<_> =
            calls.iter().map(|call| format!("{}{}", call.name, call.arguments)).collect();
        assert_eq!(joined, [r#"a{"n":1}"#, r#"a{"n":2}"#], "{case}");
        assert!(
            calls[0].id != calls[1].id && calls.iter().all(|call| !call.id.is_empty()),
            "{case}"
        );
    }
}

#[test]
fn only_a_whole_reply_counts() {
    let text = event(json!({"content": "hi"}));
    let cases = [
        (format!("{text}{}", finish("stop")), "Ok"),
        (format!("{text}data: [DONE]"), "Ok"),
        (text.clone(), "Err(Dropped"),
        (format!("{text}data: {{\"choi"), "Err(Garbled"),
        (format!("{text}{}{DONE}", finish("insufficient_system_resource")), "Err(Dropped"),
        (format!("{text}{}{DONE}", finish("content_filter")), "Err(Filtered"),
        (
            format!("{text}data: {{\"error\":{{\"code\":402}}}}\n\n{DONE}"),
            "Err(Status { status: 402",
        ),
        (event(json!({"content": " \n", "reasoning": "hm"})) + DONE, "Err(Empty"),
        (format!("data: {}", "x".repeat(MAX_REPLY_BYTES)), "Err(TooLong"),
    ];
    for (body, expected) in cases {
        let got = format!("{:?}", whole(&body));
        assert!(got.starts_with(expected), "{got} for {body:.200}");
    }
}

#[test]
fn keeps_signatures_for_their_provider() {
    let detail = |detail| event(json!({"reasoning_details": [detail]}));
    let body = detail(json!({"type": "reasoning.text", "text": "a", "signature": null}))
        + &detail(json!({"type": "reasoning.text", "text": "b", "signature": "s"}))
        + &event(
            json!({"tool_calls": [{"id": "x", "function": {"name": "a"}, "extra_content": {"k": 1}}]}),
        )
        + DONE;
    let details = json!([{"type": "reasoning.text", "text": "ab", "signature": "s"}]);
    let expected = json!({"provider": "openrouter", "calls": {"x": {"k": 1}}, "details": details});
    assert_eq!(whole(&body).unwrap().replay, Some(expected));
}

fn any_json() -> impl Strategy<Value = Value> {
    let key = "choices|delta|content|tool_calls|function|arguments|name|id|index|usage|error|code|type|text";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        ".{0,4}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((key, inner), 0..4).prop_map(Value::from_iter)
        ]
    })
}

proptest! {
    #[test]
    fn any_chunking_gives_the_same_reply(
        words in vec("[a界😀\"\\\\\r\n:]{0,4}", 0..6),
        values in vec("[a界😀{}\"\n]{0,8}", 1..4),
        fragment in 1..9_usize,
        line_end in "\n|\r\n|\r",
        filler in "|: keep-alive\n\n|\n\n|event: ping\ndata: 1\n\n",
        sizes in vec(1..80_usize, 1..6),
    ) {
        let calls: Vec<_> = values.iter().enumerate().map(|(n, value)| {
            Call { id: format!("c{n}"), name: "tool".into(), arguments: json!({"v": value}).to_string() }
        }).collect();
        let mut events: Vec<_> = words.iter().map(|word| event(json!({"content": word, "reasoning": word}))).collect();
        for (index, call) in calls.iter().enumerate() {
            events.push(event(json!({"tool_calls": [{"index": index, "id": call.id, "function": {"name": "tool"}}]})));
            for part in call.arguments.chars().collect::<Vec<_>>().chunks(fragment) {
                let function = json!({"arguments": String::from_iter(part)});
                events.push(event(json!({"tool_calls": [{"index": index, "function": function}]})));
            }
        }
        let unfinished = events.join(&filler).replace('\n', &line_end);
        let text = words.concat();
        let expected = Reply { reasoning: text.clone(), text, calls, model: "m".into(), ..Reply::default() };
        let body = format!("{unfinished}{}{DONE}", finish("tool_calls"));
        prop_assert_eq!(receive(body.as_bytes(), &sizes).unwrap(), expected);

        let cut = sizes.iter().product::<usize>() % (unfinished.len() + 1);
        prop_assert!(receive(&unfinished.as_bytes()[..cut], &sizes).is_err());
    }

    #[test]
    fn garbage_gives_a_usable_reply_or_an_error(
        parts in vec(prop_oneof![
            1 => vec(any::<u8>(), 0..20),
            2 => any_json().prop_map(|json| format!("data: {json}\n\n").into_bytes()),
            2 => any_json().prop_map(|json| event(json).into_bytes()),
            9 => (0..2, "[xy]?", "[ab]?", any_json()).prop_map(|(index, id, name, arguments)| {
                let call = json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
                event(json!({"tool_calls": [call]})).into_bytes()
            }),
        ], 0..6),
        sizes in vec(1..80_usize, 1..4),
    ) {
        match receive(&[parts.concat(), DONE.into()].concat(), &sizes) {
            Ok(reply) => {
                let ids: std::collections::HashSet<_> = reply.calls.iter().map(|call| call.id.as_str()).collect();
                prop_assert!(ids.len() == reply.calls.len() && !ids.contains(""));
            }
            Err(fault) => prop_assert!(!fault.into_error(&endpoint("openai"), 0).to_string().contains(char::is_control)),
        }
    }
}
