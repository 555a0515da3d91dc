//! Parses bash as far as screening needs: into its simple commands, in order.
//!
//! Conditions and loops are flattened, since any branch may run. This is not tree-sitter's grammar,
//! whose scanner crashes the process on some text and takes seconds on other.

/// Bounds the stack.
const MAX_DEPTH: usize = 32;

const KEYWORDS: [&str; 12] =
    ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "!"];

pub(super) struct Script {
    pub items: Vec<Item>,
    /// The bodies of the here-documents, which follow the lines that name them.
    pub documents: Vec<Word>,
    /// All of it was understood.
    pub clear: bool,
}

pub(super) enum Item {
    Command(Command),
    Subshell(Vec<Item>),
    /// The commands of its body come next.
    Function(String),
    /// Words that are expanded but not run, such as those of `[[ ]]`.
    Expand(Word),
}

#[derive(Default)]
pub(super) struct Command {
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
    /// The operator after it.
    pub end: &'static str,
}

pub(super) enum Redirect {
    Write(Word),
    Read(Word),
    Text(Word),
    Document(usize),
}

pub(super) type Word = Vec<Part>;

pub(super) enum Part {
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        quoted: bool,
    },
    Output(Vec<Item>),
    /// Has a value that cannot be known, and may hold commands.
    Opaque(Word),
}

/// The text of a word that has no quotes and no expansion.
pub(super) fn bare(word: &Word) -> Option<&str> {
    if let [Part::Bare(text)] = &word[..] { Some(text) } else { None }
}

pub(super) fn parse(source: &str) -> Script {
    let mut parser =
        Parser { rest: source, documents: Vec::new(), due: Vec::new(), depth: 0, clear: true };
    let items = parser.list("");
    Script { items, clear: parser.clear && parser.due.is_empty(), documents: parser.documents }
}

pub(super) struct Parser<'a> {
    pub rest: &'a str,
    pub clear: bool,
    documents: Vec<Word>,
    /// The here-documents that start on the next line.
    due: Vec<Due>,
    depth: usize,
}

struct Due {
    index: usize,
    delimiter: String,
    literal: bool,
    indented: bool,
}

impl<'a> Parser<'a> {
    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn eat_any(&mut self, texts: &[&'static str]) -> Option<&'static str> {
        texts.iter().copied().find(|text| self.eat(text))
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !test(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Parses something nested. If it is too deep, the rest is given up.
    pub fn nested<T: Default>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            (self.rest, self.clear) = ("", false);
            return T::default();
        }
        self.depth += 1;
        let parsed = part(self);
        self.depth -= 1;
        parsed
    }

    /// Parses a text that was cut out of this one.
    pub fn within<T: Default>(&mut self, text: &str, part: impl FnOnce(&mut Parser) -> T) -> T {
        let documents = std::mem::take(&mut self.documents);
        let mut inner =
            Parser { rest: text, documents, due: Vec::new(), depth: self.depth, clear: self.clear };
        let parsed = inner.nested(part);
        (self.documents, self.clear) = (inner.documents, inner.clear);
        parsed
    }

    fn skip_blanks(&mut self) {
        while self.eat_any(&[" ", "\t", "\\\n"]).is_some() {}
        if self.rest.starts_with('#') {
            self.take_while(|c| c != '\n');
        }
    }

    /// The commands up to `closer`, which is a parenthesis or nothing.
    pub fn list(&mut self, closer: &str) -> Vec<Item> {
        let (mut items, mut command) = (Vec::new(), Command::default());
        let mut left = usize::MAX;
        loop {
            // Each pass takes some text. One that did not would be repeated until memory ran out.
            if std::mem::replace(&mut left, self.rest.len()) == self.rest.len() {
                (self.rest, self.clear) = ("", false);
            }
            self.skip_blanks();
            if let Some(redirect) = self.redirect() {
                command.redirects.push(redirect);
                continue;
            }
            let operators = [";;&", ";;", ";&", ";", "&&", "&", "||", "|&", "|", "\n", ")"];
            if let Some(end) = self.eat_any(&operators).or(self.rest.is_empty().then_some("")) {
                if !command.words.is_empty() || !command.redirects.is_empty() {
                    items.push(Item::Command(Command { end, ..std::mem::take(&mut command) }));
                }
                match end {
                    _ if end == closer => return items,
                    "\n" => self.read_documents(),
                    ";;&" | ";;" | ";&" => items.push(self.pattern()),
                    ")" | "" => self.clear = false,
                    _ => {}
                }
                if end.is_empty() {
                    return items;
                }
            } else if self.eat("((") {
                items.push(Item::Expand(self.nested(Self::arithmetic)));
            } else if self.eat("(") {
                self.skip_blanks();
                let name = command.words.last().and_then(bare).filter(|_| self.eat(")"));
                items.push(match name.map(str::to_owned) {
                    Some(name) => Item::Function(name),
                    None => {
                        self.clear &= command.words.iter().all(|word| bare(word) == Some("time"));
                        Item::Subshell(self.nested(|parser| parser.list(")")))
                    }
                });
                command.words.clear();
            } else {
                let word = self.word();
                let timed = matches!(&command.words[..], [only] if bare(only) == Some("time"));
                match bare(&word).filter(|_| command.words.is_empty() || timed) {
                    Some(keyword) if KEYWORDS.contains(&keyword) || keyword == "esac" => {}
                    Some("[[") => items.push(self.skip_to("]]")),
                    Some("case") => items.extend([self.skip_to("in"), self.pattern()]),
                    Some("function") => items.push(self.function()),
                    _ => command.words.push(word),
                }
            }
        }
    }

    fn function(&mut self) -> Item {
        self.skip_blanks();
        let name = self.word();
        self.skip_blanks();
        self.eat("()");
        Item::Function(bare(&name).unwrap_or_default().into())
    }

    /// The patterns of the next branch of a `case`, if it has one.
    fn pattern(&mut self) -> Item {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_documents();
            self.skip_blanks();
        }
        let ends = self
            .rest
            .strip_prefix("esac")
            .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
        if ends { Item::Expand(Word::new()) } else { self.skip_to(")") }
    }

    /// Takes words, and the operators between them, up to `end`.
    fn skip_to(&mut self, end: &str) -> Item {
        let mut parts = Word::new();
        loop {
            self.skip_blanks();
            if end == ")" && self.eat(end) {
                break;
            } else if self.rest.is_empty() {
                self.clear = false;
                break;
            }
            let word = self.word();
            if bare(&word) == Some(end) {
                break;
            } else if word.is_empty() {
                self.eat_any(&["|", "&", ";", "(", ")", "<", ">", "\n"]);
            }
            parts.extend(word);
        }
        Item::Expand(parts)
    }

    fn redirect(&mut self) -> Option<Redirect> {
        let start = self.rest;
        self.take_while(|c| c.is_ascii_digit());
        let operators = ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
        let substitutes = self.rest.starts_with("<(") || self.rest.starts_with(">(");
        let Some(operator) = self.eat_any(&operators).filter(|_| !substitutes) else {
            self.rest = start;
            return None;
        };
        self.skip_blanks();
        let word = self.word();
        self.clear &= !word.is_empty();
        Some(match operator {
            "<<<" => Redirect::Text(word),
            "<<" | "<<-" => {
                let mut delimiter = String::new();
                for part in &word {
                    match part {
                        Part::Bare(text) | Part::Quoted(text) => delimiter += text,
                        _ => self.clear = false,
                    }
                }
                let (index, literal) = (self.documents.len(), bare(&word).is_none());
                self.due.push(Due { index, delimiter, literal, indented: operator == "<<-" });
                self.documents.push(Word::new());
                Redirect::Document(index)
            }
            "<" | "<&" => Redirect::Read(word),
            _ => Redirect::Write(word),
        })
    }

    fn read_documents(&mut self) {
        for Due { index, delimiter, literal, indented } in std::mem::take(&mut self.due) {
            let mut body = String::new();
            while !self.rest.is_empty() {
                self.take_while(|c| indented && c == '\t');
                let line = self.take_while(|c| c != '\n');
                self.eat("\n");
                if line == delimiter {
                    break;
                }
                // Bash takes this for the end too, when the parenthesis closes a `$(`.
                self.clear &=
                    !line.strip_prefix(&delimiter).is_some_and(|rest| rest.starts_with(')'));
                body.extend([line, "\n"]);
            }
            self.documents[index] = if literal {
                vec![Part::Quoted(body)]
            } else {
                self.within(&body, |inner| inner.quoted(""))
            };
        }
    }
}
