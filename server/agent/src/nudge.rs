//! Telling a final answer from a reply that was meant to call a tool.

use journal::Reply;
use model::ToolSpec;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nudge {
    /// "Let me read the file."
    Described,
    /// The call is in the text, in the model's own markup.
    Leaked,
    Cut,
}

/// With bars and spaces taken out, as DeepSeek's come in several kinds.
const MARKUP: &[&str] = &[
    "<DSML",
    "<tool_call",
    "<tool▁call",
    "<function=",
    "<function_calls",
    "<invokename=",
    "[TOOL_CALLS]",
];
const INTENTS: &[&str] = &[
    "i'll ",
    "i will ",
    "let me ",
    "let's ",
    "i'm going to ",
    "i am going to ",
    "i need to ",
    "i should ",
    "我将",
    "我来",
    "让我",
    "我先",
    "我会",
    "我要",
    "我需要",
    "我现在",
    "现在我",
    "接下来",
    "下面我",
];
const ENGLISH_STEPS: &[&str] = &[
    "read", "open", "look", "check", "inspect", "examine", "view", "search", "grep", "find",
    "list", "run", "execute", "test", "verify", "edit", "change", "modify", "update", "fix",
    "apply", "replace", "write", "create", "add", "call", "use", "start", "begin",
];
const CHINESE_STEPS: &[&str] = &[
    "读", "看", "打开", "检查", "搜索", "查找", "列出", "运行", "执行", "测试", "验证", "编辑",
    "修改", "更新", "修复", "替换", "写入", "创建", "调用", "使用",
];
/// These make a sentence an offer or a question, which rightly ends a turn.
const OFFERS: &[&str] = &[
    "if ",
    "once ",
    "when you",
    "next time",
    "from now",
    "know",
    "?",
    "？",
    "如果",
    "如需",
    "以后",
    "你可以",
    "您可以",
    "建议",
    "吗",
];

impl Nudge {
    pub(crate) fn needed(reply: &Reply, tools: &[ToolSpec]) -> Option<Self> {
        if reply.cut {
            Some(Self::Cut)
        } else if has_markup(&reply.text) || is_bare_call(&reply.text, tools) {
            Some(Self::Leaked)
        } else {
            announces_a_step(&reply.text).then_some(Self::Described)
        }
    }

    pub(crate) fn prompt(self) -> &'static str {
        match self {
            Self::Described => include_str!("prompts/nudge-described.md"),
            Self::Leaked => include_str!("prompts/nudge-leaked.md"),
            Self::Cut => include_str!("prompts/nudge-cut.md"),
        }
    }
}

/// Markup between backticks is being talked about, not used.
fn has_markup(text: &str) -> bool {
    let prose: String =
        text.split('`').step_by(2).flat_map(str::chars).filter(|c| !"|｜‖ ".contains(*c)).collect();
    MARKUP.iter().any(|tag| prose.contains(tag))
}

/// The whole reply is a call in JSON, fenced or not.
fn is_bare_call(text: &str, tools: &[ToolSpec]) -> bool {
    let json = text.trim().trim_matches('`').trim_start_matches("json");
    serde_json::from_str::<Value>(json).is_ok_and(|value| {
        let call = value.get(0).unwrap_or(&value);
        tools.iter().any(|tool| call["name"] == tool.name)
    })
}

/// The last sentence says what the writer is about to do.
fn announces_a_step(text: &str) -> bool {
    let line = text.trim().lines().last().unwrap_or_default().to_lowercase().replace('’', "'");
    let line = line.trim_end_matches(['.', '。', '!', '！', '…']);
    let sentence = [". ", "! ", "。", "！"]
        .iter()
        .fold(line, |rest, end| rest.rsplit(end).next().unwrap_or(rest));
    let plan = INTENTS.iter().find_map(|intent| {
        let (before, plan) = sentence.split_once(intent)?;
        // "The API will" does not say "I will".
        let within_word = intent.is_ascii() && before.ends_with(|c: char| c.is_ascii_alphabetic());
        (!within_word).then_some(plan)
    });
    plan.is_some_and(|plan| {
        let mut first_words = plan.split(|c: char| !c.is_alphabetic()).take(4);
        let step = first_words.any(|word| ENGLISH_STEPS.contains(&word))
            || CHINESE_STEPS.iter().any(|verb| plan.contains(verb));
        let is_past = plan.contains("已经") || plan.replace("了解", "").contains('了');
        step && !is_past
            && !plan.starts_with("not ")
            && !OFFERS.iter().any(|offer| sentence.contains(offer))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(expected: Option<Nudge>, texts: &[&str]) {
        let tools = [ToolSpec {
            name: "read_file".into(),
            description: String::new(),
            parameters: Value::Null,
        }];
        for text in texts {
            assert_eq!(
                Nudge::needed(&Reply { text: text.to_string(), ..Reply::default() }, &tools),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn a_described_call_is_nudged() {
        check(
            Some(Nudge::Described),
            &[
                "I'll read the file first.",
                "The bug is in add. Let me now fix src/a.py:",
                "I will use the read_file tool to look at a.txt.",
                "Let me take a look at the tests...",
                "好的。我来读取 a.txt 文件。",
                "为了找到原因，我先读取日志，了解情况。",
                "接下来我将调用 read_file 工具：",
            ],
        );
    }

    #[test]
    fn a_leaked_call_is_nudged() {
        check(
            Some(Nudge::Leaked),
            &[
                r#"<｜DSML｜tool_calls><｜DSML｜invoke name="read_file"></｜DSML｜invoke></｜DSML｜tool_calls>"#,
                "Reading.\n<｜｜DSML｜｜ calls>",
                "<|DSML| calls>",
                "<‖DSML‖tool_calls>",
                r#"<tool_call>[{"name": "read_file"}]</tool_call>"#,
                "```json\n{\"name\": \"read_file\", \"arguments\": {}}\n```",
            ],
        );
    }

    #[test]
    fn a_final_answer_is_not() {
        check(
            None,
            &[
                "I read the file and fixed the bug. The tests pass.",
                "Done. Let me know if you want me to run the tests.",
                "I'll update the docs too if you like.",
                "I will not change the lock file.",
                "Let me explain: I'll check nothing more. The value is 3.",
                "The parser looks for `<tool_call>` tags.",
                r#"{"name": "left-pad", "version": "1.0.0"}"#,
                "我已经修改了文件，测试通过。",
                "如果需要，我会运行测试。",
                "Done. The API will use the cache.",
                "CI should run the tests again.",
                "我先读取了配置，然后修复了问题。",
                "修好了。接下来你可以运行测试。",
                "",
            ],
        );
    }
}
