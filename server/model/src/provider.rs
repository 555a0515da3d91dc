//! What differs between providers.

#[derive(Debug, PartialEq)]
pub struct Provider {
    pub name: &'static str,
    pub base_url: &'static str,
    pub key_variable: Option<&'static str>,
    pub default_model: Option<&'static str>,
    pub context_window: Option<usize>,
    /// The name of the field that caps a reply.
    pub(crate) max_tokens_field: &'static str,
    /// Refuses a history in which an assistant message has no `reasoning_content`.
    pub(crate) wants_reasoning: bool,
    /// Refuses tool calls that bear no signature, such as those of another model.
    pub(crate) wants_signature: bool,
    pub(crate) call_ids: CallIds,
}

/// Which call ids a provider accepts in a history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CallIds {
    Any,
    /// Up to 40 letters, digits, `_` and `-`.
    Plain,
    /// Plain, and none twice in a conversation.
    Unique,
}

const fn row(
    name: &'static str,
    base_url: &'static str,
    key_variable: Option<&'static str>,
) -> Provider {
    Provider {
        name,
        base_url,
        key_variable,
        default_model: None,
        context_window: None,
        max_tokens_field: "max_tokens",
        wants_reasoning: false,
        wants_signature: false,
        call_ids: CallIds::Any,
    }
}

/// The first is the default.
pub static PROVIDERS: &[Provider] = &[
    Provider {
        default_model: Some("deepseek-flash"),
        context_window: Some(1_048_576),
        wants_reasoning: true,
        ..row("deepseek", "https://api.deepseek.com", Some("DEEPSEEK_API_KEY"))
    },
    Provider {
        max_tokens_field: "max_completion_tokens",
        call_ids: CallIds::Plain,
        ..row("openai", "https://api.openai.com/v1", Some("OPENAI_API_KEY"))
    },
    row("openrouter", "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
    row("ollama", "http://localhost:11434/v1", None),
    row("llamacpp", "http://127.0.0.1:8080/v1", None),
    row("vllm", "http://localhost:8000/v1", None),
    Provider {
        wants_signature: true,
        ..row(
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            Some("GEMINI_API_KEY"),
        )
    },
    Provider {
        call_ids: CallIds::Unique,
        ..row("anthropic", "https://api.anthropic.com/v1", Some("ANTHROPIC_API_KEY"))
    },
];

impl Provider {
    pub fn find(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.name.eq_ignore_ascii_case(name))
    }
}
