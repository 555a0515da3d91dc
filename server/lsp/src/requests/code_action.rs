//! `textDocument/codeAction`. VS Code asks each time the cursor moves, so this is cheap and changes nothing.

use journal::Outcome;
use project::{ACTIONS, AiComment, Citation, FIX_TASK, Project, UPDATE_PAGE_TASK, one_line};
use serde_json::{Value, json};
use tower_lsp_server::gen_lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, CodeActionResponse, CodeActionTriggerKind,
    Command, Diagnostic, Position,
};

use crate::buffer::Buffer;
use crate::editor::problems;
use crate::position::line_of;
use crate::server::Server;

/// How far around the cursor an `AI:` comment is looked for, and how much of each line.
const NEARBY_LINES: u32 = 20;
const MAX_SELECTED_LINES: u32 = 200;
const MAX_LINE_CHARS: usize = 1000;

const MAX_FIXES: usize = 3;
const MAX_DIAGNOSTICS: usize = 10;

/// Editors list quick fixes first.
const URGENT: &str = "quickfix";
const TASK: &str = "refactor.rewrite.workdsh";
const OTHER: &str = "workdsh";

#[derive(Default)]
struct Menu(Vec<(&'static str, Command)>);

impl Menu {
    fn add(&mut self, kind: &'static str, title: &str, command: &str, argument: Value) {
        let (title, command) =
            (format!("WorkDSH: {}", one_line(title)), format!("workdsh.{command}"));
        self.0.push((
            kind,
            Command { title, tooltip: None, command, arguments: Some(vec![argument]) },
        ));
    }
}

pub fn code_action(server: &Server, params: &CodeActionParams) -> Option<Vec<CodeActionResponse>> {
    let buffer = server.link.buffers.get(&params.text_document.uri)?;
    let (uri, range) = (&buffer.uri, params.range);
    let project = server.project(Some(uri)).ok()?;
    server.user_is_at(uri, range.start.line);
    // A light bulb on every line would be noise.
    let is_wanted = params.context.trigger_kind != Some(CodeActionTriggerKind::Automatic)
        || range.start != range.end;

    let mut menu = Menu::default();
    let is_chat = project.chat_session(&buffer.path).is_some();
    // First, so that keys which are meant to send cannot answer a question that has just come.
    if is_chat {
        menu.add(URGENT, "Send", "chat", json!({"send": uri}));
    }
    questions(server, &mut menu);
    if !is_chat && !server.host.is_document(&buffer.path) {
        fixes(&mut menu, &buffer, params);
        if let Some(id) = &buffer.stale_page {
            let task =
                UPDATE_PAGE_TASK.trim().replace("$PAGE", &project.workspace.relative(&buffer.path));
            menu.add(
                URGENT,
                "Update this page with the agent",
                "run",
                json!({"task": task, "uri": uri}),
            );
            menu.add(URGENT, "Forget this page", "forge.forget", json!({"id": id, "uri": uri}));
        }
        for Citation { page, .. } in server.pages_citing(&project, &buffer, range.start) {
            menu.add(
                OTHER,
                &format!("Open the page: {}", page.title),
                "page",
                json!({"id": page.id, "uri": uri}),
            );
        }
        if is_wanted {
            let templates = project.template_names().into_iter().map(|name| format!("/{name}"));
            let tasks =
                ACTIONS.iter().map(|(title, task)| (title.to_string(), task.trim().to_owned()));
            for (title, task) in tasks.chain(templates.map(|command| (command.clone(), command))) {
                let argument = json!({"task": task, "uri": uri, "range": range, "diagnostics": diagnostics(params)});
                menu.add(TASK, &title, "run", argument);
            }
        }
    }
    if is_wanted {
        session(server, &mut menu, &project, &buffer);
    }

    let only = params
        .context
        .only
        .as_ref()
        .map(|kinds| kinds.iter().map(|kind| json!(kind)).collect::<Vec<_>>());
    let is_asked_for = |kind: &str| {
        only.as_ref().is_none_or(|only| {
            only.iter().filter_map(Value::as_str).any(|prefix| kind.starts_with(prefix))
        })
    };
    let actions =
        menu.0.into_iter().filter(|(kind, _)| is_asked_for(kind)).map(|(kind, command)| {
            CodeAction {
                title: command.title.clone(),
                kind: Some(CodeActionKind::Custom(kind.into())),
                command: Some(command),
                ..CodeAction::default()
            }
        });
    Some(actions.map(CodeActionResponse::CodeAction).collect())
}

/// They are offered anywhere, since the user may have moved on since the question came.
fn questions(server: &Server, menu: &mut Menu) {
    let turns = server.turns.lock().unwrap();
    for (id, question) in turns.running.iter().filter_map(|turn| turn.question.as_ref()) {
        for (answer, title) in
            [("once", "Allow once"), ("session", "Allow for this session"), ("no", "Deny")]
        {
            menu.add(
                URGENT,
                &format!("{title}: {}", question.title),
                "answer",
                json!({"id": id, "answer": answer}),
            );
        }
    }
}

/// Those that go with a task.
fn diagnostics(params: &CodeActionParams) -> Vec<&Diagnostic> {
    params.context.diagnostics.iter().take(MAX_DIAGNOSTICS).collect()
}

fn fixes(
    menu: &mut Menu,
    Buffer { uri, text, .. }: &Buffer,
    params @ CodeActionParams { range, context, .. }: &CodeActionParams,
) {
    let last = range.end.line.min(range.start.line.saturating_add(MAX_SELECTED_LINES));
    let first = range.start.line.saturating_sub(NEARBY_LINES);
    let lines =
        (first..=last.saturating_add(NEARBY_LINES)).map_while(|line| line_of(text, line as usize));
    let lines: Vec<String> =
        lines.map(|line| line.slice(..line.len_chars().min(MAX_LINE_CHARS)).into()).collect();
    let selected = (range.start.line - first) as usize..=last.saturating_sub(first) as usize;
    if let Some(comment) = AiComment::find(&lines, selected) {
        let at = Position { line: first + comment.line as u32, character: 0 };
        let argument = json!({"task": comment.task(), "uri": uri, "range": {"start": at, "end": at}, "diagnostics": diagnostics(params)});
        menu.add(URGENT, &format!("Do this: {}", comment.text), "run", argument);
    }
    let diagnostics =
        context.diagnostics.chunks(1).filter_map(|it| Some((it, problems(it).pop()?.message)));
    for (diagnostics, message) in diagnostics.take(MAX_FIXES) {
        let task = FIX_TASK.trim().replace("$DIAGNOSTIC", &one_line(&message));
        let argument =
            json!({"task": task, "uri": uri, "range": range, "diagnostics": diagnostics});
        menu.add(URGENT, &format!("Fix: {message}"), "run", argument);
    }
}

/// All that a client with no plugin needs to steer its turns.
fn session(server: &Server, menu: &mut Menu, project: &Project, Buffer { uri, path, .. }: &Buffer) {
    let turns = server.turns.lock().unwrap();
    let running = turns.running.iter().rfind(|turn| turn.project.root() == project.root());
    let last = turns.last.get(project.root());
    let session = running.map(|turn| &turn.session).or(last.map(|last| &last.session));
    let about = json!({"uri": uri, "session": session});
    if running.is_some() {
        menu.add(OTHER, "Stop", "cancel", about.clone());
    } else if let Some(last) = last {
        if last.outcome != Outcome::Done {
            menu.add(OTHER, "Resume", "resume", about.clone());
        }
        if last.edited {
            menu.add(OTHER, "Review the changes", "review", about.clone());
            menu.add(OTHER, "Undo the changes", "undo", about.clone());
        }
    }
    if session.is_some_and(|session| project.chat_session(path).as_ref() != Some(session)) {
        menu.add(OTHER, "Continue in a chat", "chat", about);
    }
    menu.add(OTHER, "New chat", "chat", json!({"uri": uri}));
}
