//! Reads a package's install script, without running it, for the commands that it would run.
//!
//! It follows variables, `for` loops and functions, and takes every branch. A word that depends on anything else,
//! such as a command's output, is unknown.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;

/// Stands for what can't be known, within a word.
const UNKNOWN: char = '\0';
/// The words after which another command starts.
const OPENERS: [&str; 9] = ["if", "then", "elif", "else", "while", "until", "do", "!", "{"];
/// These three bound the work that a script can cause.
const MAX_STEPS: u32 = 100_000;
const MAX_NESTING: u32 = 16;
const MAX_VALUE: usize = 8 << 10;

/// Words as they are written, with their quotes.
type Statement = Vec<String>;

/// Returns the arguments of each use of a program.
pub fn uses_of(program: &str, script: &str) -> Vec<Vec<String>> {
    if !script.contains(program) {
        return Vec::new();
    }
    let statements = Lexer::split(script);
    let mut reader = Reader {
        program,
        variables: [("DPKG_ROOT".into(), String::new())].into(),
        functions: HashMap::new(),
        steps: 0,
        uses: Vec::new(),
    };
    reader.follow(&statements, 0);
    reader.uses
}

pub fn is_known(word: &str) -> bool {
    !word.contains(UNKNOWN)
}

struct Lexer<'a> {
    letters: Peekable<Chars<'a>>,
    word: String,
    statement: Statement,
    statements: Vec<Statement>,
    /// The line that ends a here-document, which starts on the next line.
    document_end: Option<String>,
}

impl Lexer<'_> {
    fn split(script: &str) -> Vec<Statement> {
        let mut lexer = Lexer {
            letters: script.chars().peekable(),
            word: String::new(),
            statement: Vec::new(),
            statements: Vec::new(),
            document_end: None,
        };
        while let Some(letter) = lexer.letters.next() {
            lexer.take(letter);
        }
        lexer.end_statement();
        lexer.statements
    }

    fn take(&mut self, letter: char) {
        match letter {
            '\\' => match self.letters.next() {
                Some('\n') | None => {}
                Some(escaped) => self.word.extend(['\\', escaped]),
            },
            '#' if self.word.is_empty() => while self.letters.next_if(|&next| next != '\n').is_some() {},
            '\'' | '"' | '`' => self.take_quoted(letter),
            '(' if self.word.ends_with('$') => {
                skip_brackets(&mut self.letters);
                self.word.pop();
                self.word.push(UNKNOWN);
            }
            '(' if self.letters.next_if_eq(&')').is_some() => {
                self.end_word();
                self.statement.insert(0, "()".into());
                self.end_statement();
            }
            ' ' | '\t' => self.end_word(),
            ';' | '&' | '|' | '(' | ')' => self.end_statement(),
            '\n' => {
                self.end_statement();
                self.skip_document();
            }
            _ => self.word.push(letter),
        }
    }

    fn take_quoted(&mut self, quote: char) {
        let mut inside = String::new();
        while let Some(letter) = self.letters.next().filter(|&letter| letter != quote) {
            match letter {
                '\\' if quote != '\'' => inside.extend([letter].into_iter().chain(self.letters.next())),
                '$' if quote == '"' && self.letters.next_if_eq(&'(').is_some() => {
                    skip_brackets(&mut self.letters);
                    inside.push(UNKNOWN);
                }
                '`' if quote == '"' => inside.push(UNKNOWN),
                _ => inside.push(letter),
            }
        }
        match quote {
            '`' => self.word.push(UNKNOWN),
            _ => self.word.push_str(&format!("{quote}{inside}{quote}")),
        }
    }

    fn end_word(&mut self) {
        if self.word.is_empty() {
            return;
        }
        let is_opener = self.statement.is_empty() && OPENERS.contains(&self.word.as_str());
        self.statement.push(std::mem::take(&mut self.word));
        if is_opener {
            self.end_statement();
        }
    }

    /// Drops the statement's redirections, from the first on.
    fn end_statement(&mut self) {
        self.end_word();
        let mut words = std::mem::take(&mut self.statement);
        let is_redirection = |word: &String| word.trim_start_matches(['1', '2']).starts_with(['<', '>']);
        let redirections = words.split_off(words.iter().position(is_redirection).unwrap_or(words.len()));
        if let Some((_, rest)) = redirections.join(" ").split_once("<<") {
            let end = rest.trim_start_matches('-').split_whitespace().next();
            self.document_end = end.map(|end| end.replace(['\'', '"', '\\'], ""));
        }
        if !words.is_empty() {
            self.statements.push(words);
        }
    }

    fn skip_document(&mut self) {
        let Some(end) = self.document_end.take() else { return };
        while self.letters.peek().is_some() {
            let line: String = self.letters.by_ref().take_while(|&letter| letter != '\n').collect();
            if line.trim() == end {
                return;
            }
        }
    }
}

/// Skips to just past the bracket that closes one which is open.
fn skip_brackets(letters: &mut Peekable<Chars<'_>>) {
    let mut depth = 1;
    while depth > 0 {
        match letters.next() {
            Some('(') => depth += 1,
            Some(')') | None => depth -= 1,
            Some(_) => {}
        }
    }
}

struct Reader<'a> {
    program: &'a str,
    variables: HashMap<String, String>,
    functions: HashMap<&'a str, &'a [Statement]>,
    steps: u32,
    uses: Vec<Vec<String>>,
}

impl<'a> Reader<'a> {
    fn follow(&mut self, mut statements: &'a [Statement], nesting: u32) {
        self.steps += 1;
        while let Some(statement) = statements.split_off_first()
            && self.steps < MAX_STEPS
            && nesting < MAX_NESTING
        {
            self.steps += 1;
            match &statement[..] {
                [mark, .., name] if mark == "()" => {
                    self.functions.insert(name, take_block(&mut statements, "{", "}"));
                }
                [keyword, name, _, items @ ..] if keyword == "for" => {
                    let body = take_block(&mut statements, "do", "done");
                    for item in self.expand_all(items) {
                        self.variables.insert(name.clone(), item);
                        self.follow(body, nesting + 1);
                    }
                }
                words => self.follow_command(words, nesting),
            }
        }
    }

    fn follow_command(&mut self, mut words: &[String], nesting: u32) {
        if matches!(words, [first, ..] if ["local", "export", "readonly"].contains(&first.as_str())) {
            words = &words[1..];
        }
        while let Some((name, value)) = words.first().and_then(|word| word.split_once('='))
            && name.chars().all(is_name_letter)
        {
            let value = self.expand(value).join(" ");
            self.variables.insert(name.into(), value);
            words = &words[1..];
        }
        let fields = self.expand_all(words);
        let Some((command, arguments)) = fields.split_first() else { return };
        if let Some(&body) = self.functions.get(command.as_str()) {
            self.call(body, arguments, nesting);
        } else if command.rsplit('/').next() == Some(self.program) {
            self.uses.push(arguments.into());
        }
    }

    fn call(&mut self, body: &'a [Statement], arguments: &[String], nesting: u32) {
        let mut saved = Vec::new();
        for number in 1..=9 {
            let value = arguments.get(number - 1).cloned().unwrap_or_default();
            let old = self.variables.insert(number.to_string(), value);
            saved.push((number.to_string(), old.unwrap_or(UNKNOWN.into())));
        }
        self.follow(body, nesting + 1);
        self.variables.extend(saved);
    }

    fn expand_all(&self, words: &[String]) -> Vec<String> {
        words.iter().flat_map(|word| self.expand(word)).collect()
    }

    /// Removes a word's quotes, and puts in its variables. One that is not quoted may split it into several.
    fn expand(&self, word: &str) -> Vec<String> {
        let mut fields = vec![String::new()];
        let mut size = 0;
        let mut quote = None;
        let mut letters = word.chars().peekable();
        while let Some(letter) = letters.next() {
            let mut may_split = false;
            let text = match letter {
                '\'' | '"' if quote.is_none_or(|open| open == letter) => {
                    quote = quote.xor(Some(letter));
                    continue;
                }
                _ if quote == Some('\'') => letter.into(),
                '\\' => {
                    letters.next().filter(|&escaped| escaped != '\n').map(String::from).unwrap_or_default()
                }
                '$' => {
                    may_split = quote.is_none();
                    self.variables.get(&take_name(&mut letters)).cloned().unwrap_or(UNKNOWN.into())
                }
                _ => letter.into(),
            };
            size += text.len();
            if size > MAX_VALUE {
                return vec![UNKNOWN.into()];
            }
            for letter in text.chars() {
                match fields.last_mut() {
                    Some(field) if !(may_split && letter.is_whitespace()) => field.push(letter),
                    _ => fields.push(String::new()),
                }
            }
        }
        if !word.contains(['\'', '"']) {
            fields.retain(|field| !field.is_empty());
        }
        fields
    }
}

/// Takes what follows a `$`.
fn take_name(letters: &mut Peekable<Chars<'_>>) -> String {
    if letters.next_if_eq(&'{').is_some() {
        return letters.by_ref().take_while(|&letter| letter != '}').collect();
    }
    if let Some(digit) = letters.next_if(char::is_ascii_digit) {
        return digit.into();
    }
    std::iter::from_fn(|| letters.next_if(|&letter| is_name_letter(letter))).collect()
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Takes the statements up to the `closer` that matches the first `opener`.
fn take_block<'a>(statements: &mut &'a [Statement], opener: &str, closer: &str) -> &'a [Statement] {
    let mut depth = 0;
    let end = statements.iter().position(|statement| {
        depth += i32::from(statement[0] == opener) - i32::from(statement[0] == closer);
        depth <= 0
    });
    statements.split_off(..end.unwrap_or(statements.len())).unwrap_or_default()
}
