//! A paragraph's text, with marks around the stretches whose look changes their meaning.

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Script {
    #[default]
    Normal,
    Raised,
    Lowered,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Marks {
    /// A tracked change, such as `deleted by Sales`.
    pub(crate) change: Option<String>,
    pub(crate) is_hidden: bool,
    /// It is the prompt of a field that nobody has filled in.
    pub(crate) is_placeholder: bool,
    pub(crate) link: Option<String>,
    /// The name of the colour behind it.
    pub(crate) highlight: Option<&'static str>,
    pub(crate) is_red: bool,
    pub(crate) is_struck: bool,
    pub(crate) is_bold: bool,
    pub(crate) is_italic: bool,
    pub(crate) script: Script,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark<'a> {
    Plain,
    Label(&'a str),
    Link(&'a str),
    Highlight(&'static str),
    /// What goes before the text, and what after.
    Around(&'static str, &'static str),
}

/// How many marks a stretch can have.
const LAYERS: usize = 10;

impl Marks {
    /// The marks for a picture or a note within this text, to which its font does not apply.
    pub(crate) fn without_font(&self) -> Self {
        Self { change: self.change.clone(), is_hidden: self.is_hidden, ..Self::default() }
    }

    /// From the outermost to the innermost.
    fn layers(&self) -> [Mark<'_>; LAYERS] {
        let when = |is_on: bool, mark: Mark<'static>| if is_on { mark } else { Mark::Plain };
        [
            self.change.as_deref().map_or(Mark::Plain, Mark::Label),
            when(self.is_hidden, Mark::Around("[hidden: ", "]")),
            when(self.is_placeholder, Mark::Around("[placeholder: ", "]")),
            self.highlight.map_or(Mark::Plain, Mark::Highlight),
            when(self.is_red, Mark::Around("[in red: ", "]")),
            self.link.as_deref().map_or(Mark::Plain, Mark::Link),
            when(self.is_struck, Mark::Around("~~", "~~")),
            when(self.is_bold, Mark::Around("**", "**")),
            when(self.is_italic, Mark::Around("*", "*")),
            match self.script {
                Script::Normal => Mark::Plain,
                Script::Raised => Mark::Around("^{", "}"),
                Script::Lowered => Mark::Around("_{", "}"),
            },
        ]
    }
}

struct Span {
    text: String,
    marks: Marks,
}

#[derive(Default)]
pub(crate) struct Line {
    spans: Vec<Span>,
}

impl Line {
    pub(crate) fn push(&mut self, text: &str, marks: &Marks) {
        if text.is_empty() {
            return;
        }
        match self.spans.last_mut() {
            Some(last) if last.marks == *marks => last.text.push_str(text),
            _ => self.spans.push(Span { text: text.to_owned(), marks: marks.clone() }),
        }
    }

    /// A heading is bold or coloured by its nature.
    pub(crate) fn drop_emphasis(&mut self) {
        for span in &mut self.spans {
            span.marks.is_bold = false;
            span.marks.is_italic = false;
            span.marks.is_red = false;
        }
    }

    pub(crate) fn text(&self) -> String {
        marked(&self.spans, 0).trim().to_owned()
    }
}

/// The text of `spans` with their marks from `layer` inwards. Neighbours share the marks that they have in common.
fn marked(spans: &[Span], layer: usize) -> String {
    if layer == LAYERS {
        return spans.iter().map(|span| span.text.as_str()).collect();
    }
    let mut whole = String::new();
    for group in spans.chunk_by(|one, next| one.marks.layers()[layer] == next.marks.layers()[layer]) {
        let inner = marked(group, layer + 1);
        whole.push_str(&wrapped(inner, group[0].marks.layers()[layer]));
    }
    whole
}

fn wrapped(text: String, mark: Mark<'_>) -> String {
    let words = text.trim();
    let before = &text[..text.len() - text.trim_start().len()];
    let after = &text[text.trim_end().len()..];
    match mark {
        // A change of spaces alone is still a change.
        Mark::Label(label) => format!("[{label}: {text}]"),
        Mark::Link(address) if !words.is_empty() && words != address.trim_start_matches("mailto:") => {
            format!("{before}[{words}]({address}){after}")
        }
        Mark::Highlight(colour) if !words.is_empty() => format!("{before}[highlighted {colour}: {words}]{after}"),
        Mark::Around(open, close) if !words.is_empty() => format!("{before}{open}{words}{close}{after}"),
        _ => text,
    }
}

/// `[label: text]`, or with several lines, the text between `[label:` and `]` on lines of their own.
pub(crate) fn bracketed(label: &str, text: &str) -> String {
    if text.is_empty() {
        format!("[{label}]")
    } else if text.contains('\n') {
        format!("[{label}:\n{text}\n]")
    } else {
        format!("[{label}: {text}]")
    }
}

/// Such as `comment by Sales`.
pub(crate) fn by_author(what: &str, author: Option<&str>) -> String {
    match author {
        Some(author) if !author.trim().is_empty() => format!("{what} by {}", author.trim()),
        _ => what.to_owned(),
    }
}

/// For a place where a line must not end, such as a cell.
pub(crate) fn one_line(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join("<br>")
}
