//! The scripted editor's buffers, and how it answers the server.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ChildStdin;

use serde_json::{Value, json};
use url::Url;

/// How it treats the server's edits.
#[derive(Clone, Default)]
pub struct Manner {
    /// Typed at the end of the buffer as each edit arrives, which makes that edit stale. The last comes first.
    pub types_before: Vec<&'static str>,
    /// Typed at the end of the buffer after the next edit, and reported in one change with it.
    pub types_after: Option<&'static str>,
    /// Says that it applied a stale edit, as Neovim does.
    pub claims_success: bool,
    /// Refuses every edit, as for a read-only buffer.
    pub refuses: bool,
    /// Answers no request at all.
    pub frozen: bool,
    /// Never answers this request.
    pub ignores: Option<&'static str>,
    /// Answers this request with null, and does nothing.
    pub shrugs_at: Option<&'static str>,
    /// What another language server says of any buffer that holds this text.
    pub objects_to: Option<&'static str>,
}

#[derive(Default)]
pub struct State {
    pub manner: Manner,
    /// All that the server has sent.
    pub log: Vec<Value>,
    /// Text and version, by URI.
    pub(super) buffers: HashMap<String, (String, i64)>,
    pub(super) stdin: Option<ChildStdin>,
    pub(super) last_id: u64,
}

impl State {
    pub fn sent<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a Value> {
        self.log
            .iter()
            .filter(move |message| message["method"] == method)
            .map(|message| &message["params"])
    }

    pub(super) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        message.as_object_mut().unwrap().retain(|key, value| key != "params" || !value.is_null());
        let body = message.to_string();
        if let Some(stdin) = &mut self.stdin {
            stdin
                .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
                .ok();
        }
    }

    pub(super) fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    pub(super) fn open(&mut self, uri: &str, text: &str) {
        self.buffers.insert(uri.into(), (text.into(), 0));
        let document = json!({"uri": uri, "languageId": "text", "version": 0, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    pub(super) fn close(&mut self, uri: &str) {
        self.buffers.remove(uri);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}));
    }

    pub(super) fn save(&mut self, uri: &str) {
        let text = self.buffers[uri].0.clone();
        std::fs::write(path(uri), &text).unwrap();
        self.notify("textDocument/didSave", json!({"textDocument": {"uri": uri}, "text": text}));
    }

    pub(super) fn typing(&mut self, uri: &str, typed: &str) -> Value {
        let text = &mut self.buffers.get_mut(uri).unwrap().0;
        let line = text.matches('\n').count() as u32;
        let column = text.rsplit('\n').next().unwrap().encode_utf16().count() as u32;
        text.push_str(typed);
        json!({"range": range(line, column, line, column), "text": typed})
    }

    pub(super) fn report(&mut self, uri: &str, changes: Vec<Value>) {
        let version = &mut self.buffers.get_mut(uri).unwrap().1;
        *version += 1;
        let params =
            json!({"textDocument": {"uri": uri, "version": *version}, "contentChanges": changes});
        self.notify("textDocument/didChange", params);
    }

    pub(super) fn handle(&mut self, message: Value) {
        if let (Some(method), false, false) =
            (message["method"].as_str(), message["id"].is_null(), self.manner.frozen)
            && self.manner.ignores != Some(method)
        {
            let is_known = self.manner.shrugs_at != Some(method);
            let result = is_known.then(|| self.answer(method, &message["params"]));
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
        if self.manner.refuses {
            return false;
        }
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

pub(super) fn path(uri: &str) -> PathBuf {
    Url::parse(uri).unwrap().to_file_path().unwrap_or_default()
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
