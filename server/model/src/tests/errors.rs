use std::time::Duration;

use super::endpoint;
use crate::error::{Fault, retry_after};

#[test]
fn each_refusal_says_what_it_means() {
    let unknown_model = include_str!("../../captures/unknown-model-error.response.json");
    let cases = [
        (
            401,
            r#"{"error":{"message":"Bad key sk-not-a-real-key"}}"#,
            "Refused",
            "(HTTP 401: Bad key [key])",
        ),
        (
            400,
            r#"[{"error":{"message":"API key not valid"}}]"#,
            "Refused",
            "rejected the API key (HTTP 400: API",
        ),
        (429, r#"{"error":{"code":"insufficient_quota"}}"#, "Refused", "Add credit"),
        (404, unknown_model, "Refused", "ollama pull m"),
        (
            400,
            r#"{"error":{"message":"Model Not Exist"}}"#,
            "Refused",
            "does not know the model `m`",
        ),
        (400, r#"{"error":"x/m does not support tools"}"#, "Refused", "cannot call tools"),
        (404, "404 page not found", "Refused", "model.baseUrl"),
        (400, r#"{"message":"This model's maximum context length is 8192"}"#, "Overflow", "8192"),
        (400, r#"{"error":{"type":"exceed_context_size_error"}}"#, "Overflow", "too long"),
        (503, "up\x1bstream\r\ndown", "Unavailable", "(HTTP 503: up stream down)"),
    ];
    for (status, body, kind, words) in cases {
        let error = Fault::status(status, body.as_bytes(), None).into_error(&endpoint("ollama"), 0);
        assert!(
            format!("{error:?}").starts_with(kind) && error.to_string().contains(words),
            "{error:?}"
        );
    }
}

#[test]
fn waits_grow_up_to_a_limit() {
    let seconds =
        |retries| Fault::Stalled.wait(&endpoint("openai"), retries).unwrap().as_secs_f64();
    assert!(seconds(0) <= 0.5 && seconds(0) < seconds(1) && seconds(u32::MAX) <= 30.0);
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    assert_eq!(retry_after("1.5"), Some(Duration::from_millis(1500)));
    assert!(retry_after("Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > Duration::from_secs(86_400));
    for useless in ["Sat, 01 Jan 2000 00:00:00 GMT", "-1", "NaN", "soon"] {
        assert_eq!(retry_after(useless), None);
    }
}

#[test]
fn an_address_is_shown_without_its_secrets() {
    let base_url = "https://me:pass@example.com/v1/chat/completions/?key=k".parse().unwrap();
    assert_eq!(
        crate::Endpoint { base_url, ..endpoint("openai") }.address(),
        "https://example.com/v1"
    );
}
