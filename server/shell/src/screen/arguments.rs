//! A command's arguments, with options in any order and grouping.

#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(pub &'a [String]);

impl<'a> Arguments<'a> {
    /// A long option may be cut short, as in `--recur`.
    pub fn has(self, letters: &str, long: &str) -> bool {
        self.0.iter().take_while(|word| *word != "--").any(|word| match word.strip_prefix("--") {
            Some(name) => long.starts_with(name),
            None => word.starts_with('-') && word.contains(|c| letters.contains(c)),
        })
    }

    pub fn operands(self) -> impl Iterator<Item = &'a str> {
        let mut ended = false;
        self.0.iter().map(String::as_str).filter(move |word| {
            let is_operand = ended || !word.starts_with('-');
            ended |= *word == "--";
            is_operand && !word.is_empty()
        })
    }

    pub fn holds(self, words: &[&str]) -> bool {
        self.0.iter().any(|word| words.contains(&word.as_str()))
    }

    /// The leading options, and the rest. `valued` lists the options that take the next word.
    pub fn split(self, valued: &str) -> (&'a [String], &'a [String]) {
        let mut count = 0;
        while let Some(word) = self.0.get(count).filter(|word| word.starts_with('-')) {
            // In `-Eu root` it is the last letter that takes the value.
            let takes = |option: &str| {
                word == option
                    || option.len() == 2
                        && !word.starts_with("--")
                        && word.len() <= 3
                        && word.ends_with(&option[1..])
            };
            count += 1 + usize::from(valued.split_whitespace().any(takes));
        }
        self.0.split_at(count.min(self.0.len()))
    }
}
