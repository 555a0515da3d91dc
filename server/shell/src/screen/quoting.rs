//! Parses one word: its quotes, escapes and expansions.

use super::syntax::{Parser, Part, Word};

impl Parser<'_> {
    /// Empty if an operator or a blank comes next.
    pub fn word(&mut self) -> Word {
        let mut word = Word::new();
        loop {
            let is_list = matches!(word.last(), Some(Part::Bare(text)) if text.ends_with('='));
            if self.eat("<(") || self.eat(">(") {
                word.push(Part::Opaque(vec![Part::Output(self.nested(|parser| parser.list(")")))]));
            } else if is_list && self.eat("(") {
                word.push(Part::Opaque(self.nested(|parser| parser.enclosed('(', ')'))));
            } else if self.rest.is_empty() || self.rest.starts_with(|c| " \t\n;&|()<>".contains(c))
            {
                return word;
            } else {
                self.piece(&mut word);
            }
        }
    }

    /// Adds one character, quotation or expansion to a word.
    fn piece(&mut self, word: &mut Word) {
        if self.eat("\\\n") {
        } else if self.eat("\\") {
            word.extend(self.character().map(|c| Part::Quoted(c.into())));
        } else if self.eat("'") {
            word.push(Part::Quoted(self.take_while(|c| c != '\'').into()));
            self.clear &= self.eat("'");
        } else if self.eat("$'") {
            let text = self.escaped_until('\'', "");
            // Its escapes can spell any character.
            word.push(if text.contains('\\') {
                Part::Opaque(Word::new())
            } else {
                Part::Quoted(text)
            });
        } else if self.eat("\"") || self.eat("$\"") {
            word.extend(self.nested(|parser| parser.quoted("\"")));
        } else if let Some(expansion) = self.expansion(false) {
            word.push(expansion);
        } else if let Some(c) = self.character() {
            match word.last_mut() {
                Some(Part::Bare(text)) => text.push(c),
                _ => word.push(Part::Bare(c.into())),
            }
        }
    }

    fn character(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// The inside of double quotes or, with no `closer`, of a here-document.
    pub fn quoted(&mut self, closer: &str) -> Word {
        let (mut word, mut text) = (Word::new(), String::new());
        while !self.rest.is_empty() && (closer.is_empty() || !self.rest.starts_with(closer)) {
            if let Some(expansion) = self.expansion(true) {
                word.extend([Part::Quoted(std::mem::take(&mut text)), expansion]);
            } else if !self.eat("\\\n") {
                let escapes = |c| "$`\\".contains(c) || closer.contains(c);
                self.rest = self
                    .rest
                    .strip_prefix('\\')
                    .filter(|rest| rest.starts_with(escapes))
                    .unwrap_or(self.rest);
                text.extend(self.character());
            }
        }
        self.clear &= self.eat(closer);
        word.push(Part::Quoted(text));
        word
    }

    fn expansion(&mut self, quoted: bool) -> Option<Part> {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if self.eat("`") {
            let code = self.escaped_until('`', "$`\\");
            Some(Part::Output(self.within(&code, |inner| inner.list(""))))
        } else if self.eat("$((") {
            Some(Part::Opaque(self.nested(Self::arithmetic)))
        } else if self.eat("$(") {
            Some(Part::Output(self.nested(|parser| parser.list(")"))))
        } else if self.eat("${") {
            // Since bash 5.3, `${ command; }` runs the command.
            self.clear &= !self.rest.starts_with([' ', '\t', '\n', '|']);
            let name = self.take_while(is_name).to_owned();
            // `${HOME:?}` and `${HOME:-x}` are `$HOME`, if that is set.
            let plain = ["}", ":?", ":-"].iter().any(|next| self.rest.starts_with(next));
            let rest = self.nested(|parser| parser.enclosed('}', '}'));
            let inert = rest.iter().all(|part| matches!(part, Part::Bare(_) | Part::Quoted(_)));
            Some(if plain && inert { Part::Variable { name, quoted } } else { Part::Opaque(rest) })
        } else {
            let rest = self.rest.strip_prefix('$')?;
            self.rest =
                rest.starts_with(|c| is_name(c) || "@*#?$!-".contains(c)).then_some(rest)?;
            let long = !rest.starts_with(|c: char| c.is_ascii_digit());
            let name = self.take_while(|c| long && is_name(c));
            let name = if name.is_empty() { self.character()?.into() } else { name.into() };
            Some(Part::Variable { name, quoted })
        }
    }

    /// After `((`.
    pub fn arithmetic(&mut self) -> Word {
        let inside = self.enclosed('(', ')');
        // Otherwise it was one subshell in another.
        self.clear &= self.eat(")");
        inside
    }

    /// All up to the matching `closer`, blanks and operators too.
    fn enclosed(&mut self, opener: char, closer: char) -> Word {
        let (mut word, mut open) = (Word::new(), 1);
        while let Some(c) = self.rest.chars().next() {
            open += if c == closer { -1 } else { i32::from(c == opener) };
            if open == 0 {
                break;
            }
            self.piece(&mut word);
        }
        self.clear &= self.character().is_some();
        word
    }

    /// The text up to `closer`. A backslash is dropped before the `unescaped` characters.
    fn escaped_until(&mut self, closer: char, unescaped: &str) -> String {
        let mut text = String::new();
        while let Some(c) = self.character() {
            if c == closer {
                return text;
            }
            let escaped = if c == '\\' { self.character() } else { None };
            text.extend(escaped.is_none_or(|next| !unescaped.contains(next)).then_some(c));
            text.extend(escaped);
        }
        self.clear = false;
        text
    }
}
