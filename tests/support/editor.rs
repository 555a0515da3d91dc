//! A scripted editor that speaks LSP to the real `workdsh lsp`. Like Helix it never saves or reloads by itself,
//! unless it is given a plugin. Its columns count UTF-16 units.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use serde_json::{Value, json};
use url::Url;

use super::{DEADLINE, WORKDSH, World};

/// It is killed when dropped.
pub struct Editor {
    pub server: Child,
    root: PathBuf,
    shared: Arc<(Mutex<State>, Condvar)>,
}

/// How it treats the server's edits.
#[derive(Clone, Default)]
pub struct Manner {
    /// Typed at the end of the buffer as each edit arrives, which makes that edit stale. The last comes first.
    pub types_before: Vec<&'static str>,
    /// Typed at the end of the buffer after the next edit, and reported in one change with it.
    pub types_after: Option<&'static str>,
    /// Says that it applied a stale edit, as Neovim does.
    pub claims_success: bool,
    /// Answers no request at all.
    pub frozen: bool,
    /// What another language server says of any buffer that holds this text.
    pub objects_to: Option<&'static str>,
}

#[derive(Default)]
pub struct State {
    pub manner: Manner,
    /// All that the server has sent.
    pub log: Vec<Value>,
    /// Text and version, by URI.
    buffers: HashMap<String, (String, i64)>,
    stdin: Option<ChildStdin>,
    last_id: u64,
}

impl Editor {
    /// With the project as its folder, and no plugin.
    pub fn plain(world: &World) -> Self {
        Self::start(world, json!({"rootUri": uri(&world.root)}))
    }

    pub fn plugin(world: &World) -> Self {
        let capabilities = json!({"experimental": {"workdsh": {"events": true, "files": true}}});
        Self::start(world, json!({"rootUri": uri(&world.root), "capabilities": capabilities}))
    }

    /// `params` are those of `initialize`.
    pub fn start(world: &World, params: Value) -> Self {
        Self::launch(world, world.program(WORKDSH).args(["lsp", "--stdio"]), params)
    }

    pub fn launch(world: &World, command: &mut Command, mut params: Value) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let state = State { stdin: server.stdin.take(), ..State::default() };
        let shared = Arc::new((Mutex::new(state), Condvar::new()));
        let (mut stdout, sink) = (BufReader::new(server.stdout.take().unwrap()), shared.clone());
        std::thread::spawn(move || {
            while let Some(message) = receive(&mut stdout) {
                sink.0.lock().unwrap().handle(message);
                sink.1.notify_all();
            }
        });
        let editor = Self { server, root: world.root.clone(), shared };
        params.as_object_mut().unwrap().entry("capabilities").or_insert(json!({}));
        editor.request("initialize", params);
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Waits until `probe` finds something.
    #[track_caller]
    pub fn wait<T>(&self, what: &str, mut probe: impl FnMut(&State) -> Option<T>) -> T {
        let mut found = None;
        let waited = self.shared.1.wait_timeout_while(self.state(), DEADLINE, |state| {
            found = probe(state);
            found.is_none()
        });
        let state = waited.unwrap().0;
        found.unwrap_or_else(|| {
            let last = state
                .log
                .iter()
                .rev()
                .take(30)
                .rev()
                .map(|message| format!("{:.400}\n", message.to_string()));
            panic!(
                "timed out waiting for {what}:\n{}{:.2000}",
                last.collect::<String>(),
                format!("{:?}", state.buffers)
            )
        })
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.state().notify(method, params);
    }

    /// The whole response.
    #[track_caller]
    pub fn ask(&self, method: &str, params: Value) -> Value {
        let mut state = self.state();
        state.last_id += 1;
        let (id, from) = (state.last_id, state.log.len());
        state.send(json!({"id": id, "method": method, "params": params}));
        drop(state);
        self.wait(method, |state| {
            state.log[from..].iter().find(|it| it["id"] == id && it["method"].is_null()).cloned()
        })
    }

    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        let mut response = self.ask(method, params);
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    /// `name` is without `workdsh.`.
    #[track_caller]
    pub fn command(&self, name: &str, argument: impl Into<Value>) -> Value {
        self.request("workspace/executeCommand", invocation(name, argument.into()))
    }

    /// The message of a command that must fail.
    #[track_caller]
    pub fn refusal(&self, name: &str, argument: impl Into<Value>) -> String {
        let response = self.ask("workspace/executeCommand", invocation(name, argument.into()));
        response["error"]["message"].as_str().unwrap_or_else(|| panic!("{response}")).into()
    }

    /// `name` is a path in the project, or already a URI.
    pub fn uri(&self, name: &str) -> String {
        if name.contains(':') { name.into() } else { uri(&self.root.join(name)) }
    }

    pub fn open(&self, name: &str) {
        self.open_with(name, &std::fs::read_to_string(path(&self.uri(name))).unwrap());
    }

    pub fn open_with(&self, name: &str, text: &str) {
        self.state().open(&self.uri(name), text);
    }

    pub fn close(&self, name: &str) {
        self.state().close(&self.uri(name));
    }

    pub fn text(&self, name: &str) -> String {
        self.state().buffers[&self.uri(name)].0.clone()
    }

    /// Waits until the buffer holds `part`, and returns all of it.
    #[track_caller]
    pub fn holds(&self, name: &str, part: &str) -> String {
        self.wait(part, |state| {
            Some(&state.buffers.get(&self.uri(name))?.0).filter(|it| it.contains(part)).cloned()
        })
    }

    /// Types at the end of the buffer.
    pub fn append(&self, name: &str, text: &str) {
        let (uri, mut state) = (self.uri(name), self.state());
        let change = state.typing(&uri, text);
        state.report(&uri, vec![change]);
    }

    pub fn reload(&self, name: &str) {
        let (uri, mut state) = (self.uri(name), self.state());
        let text = std::fs::read_to_string(path(&uri)).unwrap();
        state.buffers.get_mut(&uri).unwrap().0 = text.clone();
        state.report(&uri, vec![json!({"text": text})]);
    }

    pub fn save(&self, name: &str) {
        self.state().save(&self.uri(name));
    }

    /// Returns once the server has handled all that was sent.
    pub fn sync(&self) {
        self.request("workspace/symbol", json!({"query": ""}));
    }

    #[track_caller]
    pub fn actions(&self, name: &str, range: Value, context: Value) -> Vec<Value> {
        let params =
            json!({"textDocument": {"uri": self.uri(name)}, "range": range, "context": context});
        self.request("textDocument/codeAction", params).as_array().cloned().unwrap_or_default()
    }

    /// Of the code actions at the start of a line, without the server's name.
    pub fn titles(&self, name: &str, line: u32) -> Vec<String> {
        let actions = self.actions(name, range(line, 0, line, 0), json!({"diagnostics": []}));
        actions
            .iter()
            .map(|action| action["title"].as_str().unwrap().replace("WorkDSH: ", ""))
            .collect()
    }

    /// Waits for a code action to be offered, and picks it.
    #[track_caller]
    pub fn pick(&self, name: &str, range: Value, title: &str) -> Value {
        let action = super::wait_for(title, || {
            let mut actions =
                self.actions(name, range.clone(), json!({"diagnostics": []})).into_iter();
            actions.find(|action| action["title"].as_str().unwrap().contains(title))
        });
        self.request("workspace/executeCommand", action["command"].clone())
    }

    #[track_caller]
    pub fn act(&self, name: &str, title: &str) -> Value {
        self.pick(name, range(0, 0, 0, 0), title)
    }

    /// The params of what the server has sent so far.
    pub fn sent(&self, method: &str) -> Vec<Value> {
        self.state().sent(method).cloned().collect()
    }

    /// Waits for a message that holds `part`.
    #[track_caller]
    pub fn message(&self, part: &str) -> String {
        self.wait(part, |state| {
            let mut messages =
                state.sent("window/showMessage").filter_map(|it| it["message"].as_str());
            messages.find(|message| message.contains(part)).map(String::from)
        })
    }

    #[track_caller]
    pub fn event(&self, event_type: &str) -> Value {
        self.wait(event_type, |state| {
            state.sent("workdsh/event").find(|it| it["type"] == event_type).cloned()
        })
    }

    /// Waits for the server to show a file that holds `part`, and gives its URI and text.
    #[track_caller]
    pub fn document(&self, part: &str) -> (String, String) {
        self.wait(part, |state| {
            let uris = state.sent("window/showDocument").filter_map(|it| it["uri"].as_str());
            let mut texts = uris
                .filter_map(|uri| Some((uri.to_owned(), std::fs::read_to_string(path(uri)).ok()?)));
            texts.find(|(_, text)| text.contains(part))
        })
    }

    /// Waits until the buffer has this many diagnostics.
    #[track_caller]
    pub fn diagnostics(&self, name: &str, count: usize) -> Vec<Value> {
        self.wait("diagnostics", |state| {
            let published = state
                .sent("textDocument/publishDiagnostics")
                .filter(|it| it["uri"] == self.uri(name));
            published.last()?["diagnostics"].as_array().filter(|all| all.len() == count).cloned()
        })
    }

    /// Answers the requests that came while it was frozen, from the log's entry `since` on.
    pub fn thaw(&self, since: usize) {
        let mut state = self.state();
        state.manner.frozen = false;
        for message in state.log.split_off(since) {
            state.handle(message);
        }
    }

    pub fn hang_up(&self) {
        self.state().stdin = None;
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        super::wait_for("the server to exit", || self.server.try_wait().unwrap()).code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

impl State {
    pub fn sent<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a Value> {
        self.log
            .iter()
            .filter(move |message| message["method"] == method)
            .map(|message| &message["params"])
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        message.as_object_mut().unwrap().retain(|key, value| key != "params" || !value.is_null());
        let body = message.to_string();
        if let Some(stdin) = &mut self.stdin {
            stdin
                .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
                .ok();
        }
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    fn open(&mut self, uri: &str, text: &str) {
        self.buffers.insert(uri.into(), (text.into(), 0));
        let document = json!({"uri": uri, "languageId": "text", "version": 0, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    fn close(&mut self, uri: &str) {
        self.buffers.remove(uri);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}));
    }

    fn save(&mut self, uri: &str) {
        let text = self.buffers[uri].0.clone();
        std::fs::write(path(uri), &text).unwrap();
        self.notify("textDocument/didSave", json!({"textDocument": {"uri": uri}, "text": text}));
    }

    fn typing(&mut self, uri: &str, typed: &str) -> Value {
        let text = &mut self.buffers.get_mut(uri).unwrap().0;
        let line = text.matches('\n').count() as u32;
        let column = text.rsplit('\n').next().unwrap().encode_utf16().count() as u32;
        text.push_str(typed);
        json!({"range": range(line, column, line, column), "text": typed})
    }

    fn report(&mut self, uri: &str, changes: Vec<Value>) {
        let version = &mut self.buffers.get_mut(uri).unwrap().1;
        *version += 1;
        let params =
            json!({"textDocument": {"uri": uri, "version": *version}, "contentChanges": changes});
        self.notify("textDocument/didChange", params);
    }

    fn handle(&mut self, message: Value) {
        if let (Some(method), false, false) =
            (message["method"].as_str(), message["id"].is_null(), self.manner.frozen)
        {
            let result = self.answer(method, &message["params"]);
            self.send(json!({"id": message["id"], "result": result}));
        }
        self.log.push(message);
    }

    fn answer(&mut self, method: &str, params: &Value) -> Value {
        let uri = params["uri"].as_str().unwrap_or_default();
        match method {
            "workspace/applyEdit" => {
                return json!({"applied": self.edit(&params["edit"]["documentChanges"][0])});
            }
            "window/showDocument" | "workdsh/open" => {
                let is_wanted = method == "workdsh/open" || !self.buffers.contains_key(uri);
                if let (true, Ok(text)) = (is_wanted, std::fs::read_to_string(path(uri))) {
                    self.open(uri, &text);
                }
                return json!({"success": true});
            }
            "workdsh/save" => params["uris"]
                .as_array()
                .unwrap()
                .iter()
                .for_each(|uri| self.save(uri.as_str().unwrap())),
            "workdsh/delete" => {
                self.close(uri);
                std::fs::remove_file(path(uri)).unwrap();
            }
            "workdsh/diagnostics" => {
                let found =
                    self.manner.objects_to.filter(|word| self.buffers[uri].0.contains(word));
                let error = |word| json!({"range": range(0, 0, 0, 1), "severity": 1, "message": format!("{word} is undefined")});
                return found.into_iter().map(error).collect();
            }
            _ => {}
        }
        Value::Null
    }

    fn edit(&mut self, change: &Value) -> bool {
        if change["kind"] == "delete" {
            return std::fs::remove_file(path(change["uri"].as_str().unwrap())).is_ok();
        }
        let uri = change["textDocument"]["uri"].as_str().unwrap();
        if let Some(typed) = self.manner.types_before.pop() {
            let change = self.typing(uri, typed);
            self.report(uri, vec![change]);
        }
        let Some((text, _)) =
            self.buffers.get_mut(uri).filter(|it| change["textDocument"]["version"] == it.1)
        else {
            return self.manner.claims_success;
        };
        let mut changes = Vec::new();
        for edit in change["edits"].as_array().unwrap().iter().rev() {
            let (start, end) =
                (offset(text, &edit["range"]["start"]), offset(text, &edit["range"]["end"]));
            text.replace_range(start..end, edit["newText"].as_str().unwrap());
            changes.push(json!({"range": edit["range"], "text": edit["newText"]}));
        }
        changes.extend(self.manner.types_after.take().map(|typed| self.typing(uri, typed)));
        self.report(uri, changes);
        true
    }
}

pub fn uri(path: &std::path::Path) -> String {
    Url::from_file_path(path).unwrap().into()
}

pub fn range(line: u32, column: u32, end_line: u32, end_column: u32) -> Value {
    json!({"start": {"line": line, "character": column}, "end": {"line": end_line, "character": end_column}})
}

fn path(uri: &str) -> PathBuf {
    Url::parse(uri).unwrap().to_file_path().unwrap_or_default()
}

fn invocation(name: &str, argument: Value) -> Value {
    json!({"command": format!("workdsh.{name}"), "arguments": Vec::from_iter(Some(argument).filter(|it| !it.is_null()))})
}

fn offset(text: &str, position: &Value) -> usize {
    let number = |key: &str| position[key].as_u64().unwrap() as usize;
    let start: usize = text.split_inclusive('\n').take(number("line")).map(str::len).sum();
    let mut units = 0;
    let within = text[start..].chars().take_while(|c| {
        units += c.len_utf16();
        units <= number("character")
    });
    start + within.map(char::len_utf8).sum::<usize>()
}

fn receive(stdout: &mut BufReader<impl Read>) -> Option<Value> {
    let mut headers = String::new();
    while !headers.ends_with("\r\n\r\n") {
        stdout.read_line(&mut headers).ok().filter(|length| *length > 0)?;
    }
    let length = headers.strip_prefix("Content-Length: ").expect("stdout holds nothing but LSP");
    let mut body = vec![0; length.trim().parse().unwrap()];
    stdout.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).unwrap())
}
