//! A scripted model on loopback. It is as strict about histories as the strictest provider.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// Answers one request.
pub struct Reply(Box<Respond>);
type Respond = dyn FnOnce(&Request, &mut TcpStream) -> io::Result<()> + Send;

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// In lower case, a line each.
    pub headers: String,
    pub text: String,
    pub body: Value,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    /// The text of the last message.
    pub fn last(&self) -> &str {
        self.messages().last().unwrap()["content"].as_str().unwrap()
    }

    pub fn system(&self) -> &str {
        self.messages()[0]["content"].as_str().unwrap()
    }

    pub fn tools(&self) -> Vec<&str> {
        self.body["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .collect()
    }

    /// Whether a prompt cache that `earlier` filled covers the start of this request.
    pub fn extends(&self, earlier: &Self) -> bool {
        let json = |messages: &[Value]| serde_json::to_string(messages).unwrap();
        let shared = self.messages().get(..earlier.messages().len());
        self.body["tools"] == earlier.body["tools"]
            && shared.map(json) == Some(json(earlier.messages()))
    }

    fn fault(&self) -> Option<String> {
        let mut open: Vec<&Value> = Vec::new();
        for message in self.messages() {
            if message["role"] == "tool" {
                let Some(index) = open.iter().position(|id| **id == message["tool_call_id"]) else {
                    return Some(format!("a result without its call: {message}"));
                };
                open.remove(index);
            } else if !open.is_empty() {
                break;
            }
            for call in message["tool_calls"].as_array().into_iter().flatten() {
                open.push(&call["id"]);
                if serde_json::from_str::<Value>(call["function"]["arguments"].as_str()?).is_err() {
                    return Some(format!("invalid tool call arguments: {call}"));
                }
            }
            if message["role"] == "assistant"
                && open.is_empty()
                && message["content"].as_str().is_none_or(str::is_empty)
            {
                return Some("an empty assistant message".into());
            }
        }
        open.first().map(|id| format!("the call {id} has no result"))
    }
}

/// Writes whatever it likes. The connection stays open unless it returns an error.
pub fn raw(
    write: impl FnOnce(&Request, &mut TcpStream) -> io::Result<()> + Send + 'static,
) -> Reply {
    Reply(Box::new(write))
}

/// Decides once the request is there, and may wait or change files first.
pub fn then(decide: impl FnOnce(&Request) -> Reply + Send + 'static) -> Reply {
    raw(|request, socket| decide(request).0(request, socket))
}

pub fn http(status: u16, headers: &str, body: impl Into<String>) -> Reply {
    let body = body.into();
    let response = format!(
        "HTTP/1.1 {status} Scripted\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    raw(move |_, socket| socket.write_all(response.as_bytes()))
}

pub fn error(status: u16, message: &str) -> Reply {
    http(
        status,
        "",
        json!({"error": {"message": message, "type": "invalid_request_error"}}).to_string(),
    )
}

/// The start of a stream that ends with its connection.
pub const STREAM_HEAD: &str =
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n";

pub fn chunk(delta: &Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta}]}))
}

/// Each request counts 100 tokens in, 40 of them cached, and 10 out.
pub fn last_chunk(finish: &str) -> String {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}});
    let end =
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage});
    format!("data: {end}\n\ndata: [DONE]\n\n")
}

pub fn deltas(deltas: impl IntoIterator<Item = Value>, finish: &str) -> Reply {
    let body: String =
        deltas.into_iter().map(|delta| chunk(&delta)).chain([last_chunk(finish)]).collect();
    http(200, "Content-Type: text/event-stream\r\n", body)
}

pub fn text(text: impl AsRef<str>) -> Reply {
    deltas([json!({"content": text.as_ref()})], "stop")
}

/// `arguments` need not be JSON.
pub fn call_delta(index: usize, name: &str, arguments: &str) -> Value {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let id = format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed));
    json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]})
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    let each = calls
        .into_iter()
        .enumerate()
        .map(|(index, (name, arguments))| call_delta(index, name, &arguments.to_string()));
    deltas(each, "tool_calls")
}

pub fn call(name: &str, arguments: Value) -> Reply {
    calls([(name, arguments)])
}

pub fn read(path: &str) -> Reply {
    call("read_file", json!({"path": path}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

pub fn command(command: &str) -> Reply {
    call("run_command", json!({"command": command}))
}

/// Streams a word, then nothing more until the client hangs up.
pub fn hang() -> Reply {
    raw(|_, socket| {
        socket.write_all(
            format!("{STREAM_HEAD}{}", chunk(&json!({"content": "Thinking"}))).as_bytes(),
        )?;
        socket.read_exact(&mut [0])
    })
}

/// Holds a reply back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<AtomicBool>);

impl Gate {
    pub fn before(&self, reply: Reply) -> Reply {
        let gate = self.clone();
        then(move |_| {
            super::wait_until("the gate", || gate.0.load(Ordering::SeqCst));
            reply
        })
    }

    pub fn open(&self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

type Rule = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

/// Replies in order, and then by a rule.
#[derive(Default)]
pub struct Script {
    replies: Mutex<VecDeque<Reply>>,
    rule: Mutex<Option<Rule>>,
    requests: Mutex<Vec<Request>>,
}

impl Script {
    pub fn push(&self, replies: impl IntoIterator<Item = Reply>) {
        self.replies.lock().unwrap().extend(replies);
    }

    pub fn otherwise(&self, rule: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        *self.rule.lock().unwrap() = Some(Arc::new(rule));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// Waits for it. The first is 0.
    #[track_caller]
    pub fn request(&self, index: usize) -> Request {
        super::wait_for(&format!("model request {index}"), || {
            self.requests.lock().unwrap().get(index).cloned()
        })
    }

    fn reply(&self, request: &Request) -> Reply {
        let next = self.replies.lock().unwrap().pop_front();
        self.requests.lock().unwrap().push(request.clone());
        let rule = self.rule.lock().unwrap().clone();
        next.or_else(|| Some(rule?(request)))
            .unwrap_or_else(|| error(400, "the test's script has no reply left"))
    }
}

#[derive(Clone)]
pub struct Model {
    /// Ends in `/v1`.
    pub url: String,
    /// Answers the requests that offer tools.
    pub rounds: Arc<Script>,
    /// Answers the completions that offer none: the forge's, and summaries.
    pub side: Arc<Script>,
    /// Answers every other path.
    pub other: Arc<Script>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let model =
            Self { url, rounds: Arc::default(), side: Arc::default(), other: Arc::default() };
        model.other.otherwise(|request| match request.path.as_str() {
            "/v1/models" => http(200, "", json!({"data": [{"id": "scripted"}]}).to_string()),
            _ => http(404, "", ""),
        });
        let server = model.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.serve(socket));
            }
        });
        model
    }

    fn serve(&self, mut socket: TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let mut reader = BufReader::new(socket.try_clone()?);
        loop {
            let request = read_request(&mut reader)?;
            let reply = if !request.path.ends_with("/chat/completions") {
                self.other.reply(&request)
            } else if let Some(fault) = request.fault() {
                error(400, &fault)
            } else if request.tools().is_empty() {
                self.side.reply(&request)
            } else {
                self.rounds.reply(&request)
            };
            reply.0(&request, &mut socket)?;
        }
    }
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Request> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let (path, headers) = (head.split(' ').nth(1).unwrap().to_owned(), head.to_lowercase());
    let length =
        headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut bytes = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut bytes)?;
    let text = String::from_utf8(bytes).unwrap();
    Ok(Request { path, headers, body: serde_json::from_str(&text).unwrap_or_default(), text })
}
