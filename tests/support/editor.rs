//! A scripted editor that speaks LSP to the real `workdsh lsp`. Like Helix it never saves or reloads by itself,
//! unless it is given a plugin. Its columns count UTF-16 units.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::editor_state::path;
use super::{DEADLINE, State, WORKDSH, World, range, uri};

/// It is killed when dropped.
pub struct Editor {
    pub server: Child,
    root: PathBuf,
    shared: Arc<(Mutex<State>, Condvar)>,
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

fn invocation(name: &str, argument: Value) -> Value {
    json!({"command": format!("workdsh.{name}"), "arguments": Vec::from_iter(Some(argument).filter(|it| !it.is_null()))})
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
