//! Reads RTF, with the same marks as a Word file gets.

mod fonts;
mod groups;
mod story;
mod tokens;

use std::collections::{BTreeSet, HashMap};
use std::mem::{replace, take};

use longhaul_core::text;

use self::fonts::Fonts;
use self::groups::{Aside, Destination, Group};
use self::story::Story;
use self::tokens::{Token, Tokens};
use super::colour::Colour;
use super::drawing::{Marks, SHAPES_LEFT_OUT, Script, bracketed, by_author, one_line};
use super::{code_page, damaged, office};
use crate::Document;

const MAX_DEPTH: usize = 500;
const MAX_NAME_CHARACTERS: usize = 80;
const MAX_LINK_CHARACTERS: usize = 2000;
/// The result by which a form's field says that it has its default.
const UNSET_RESULT: i32 = 25;

/// What holds until its group ends.
#[derive(Clone, Default)]
struct State {
    destination: Destination,
    marks: Marks,
    font: Option<i32>,
    wide_font: Option<i32>,
    is_double_byte: bool,
    /// How many characters follow a `\u` for readers that know no Unicode.
    fallback_length: usize,
    /// `inserted` or `deleted`.
    change: Option<&'static str>,
    author: Option<usize>,
    is_in_table: bool,
    heading: Option<usize>,
}

/// A group that has not ended.
struct Open {
    outer_state: State,
    /// If its text is gathered apart, the story that goes on after it.
    aside: Option<(Aside, Story)>,
}

#[derive(Default)]
struct Reader {
    state: State,
    open: Vec<Open>,
    story: Story,
    margins: BTreeSet<String>,
    /// Text that waits to be decoded, since one character may take several bytes or units.
    bytes: Vec<u8>,
    units: Vec<u16>,
    fallback_left: usize,
    /// Whether `\*` has said that the group is to be skipped unless its word is known.
    is_optional: bool,
    fonts: Fonts,
    default_font: i32,
    /// The levels of the styles that are headings.
    headings: HashMap<i32, usize>,
    authors: Vec<String>,
    /// The number and the name of the font, style or author that is being defined.
    entry_number: i32,
    entry_name: String,
    /// An entry that states no colour is the automatic one.
    colours: Vec<Option<Colour>>,
    entry_colour: Option<Colour>,
    /// The latest property of a shape.
    property: String,
    /// How many groups are open in the shape in hand, while it has shown nothing.
    empty_shape_depth: Option<usize>,
    has_empty_shape: bool,
    commenter: String,
    field_result: Option<i32>,
    field_default: i32,
}

pub(super) fn read(bytes: &[u8]) -> Result<Document, String> {
    let mut reader = Reader { state: State { fallback_length: 1, ..State::default() }, ..Reader::default() };
    let start = bytes.iter().position(|byte| *byte == b'{').unwrap_or(0);
    let tokens = Tokens { rest: &bytes[start..] };
    for token in tokens {
        reader.accept(token);
        if reader.open.len() > MAX_DEPTH {
            return Err(damaged(format!("its groups are nested over {MAX_DEPTH} deep")));
        }
    }

    let mut remarks = Vec::new();
    if !reader.open.is_empty() {
        remarks.push("The file is cut off, so text may be missing.".to_owned());
    }
    reader.flush();
    while !reader.open.is_empty() {
        reader.close();
    }
    if reader.has_empty_shape {
        remarks.push(SHAPES_LEFT_OUT.to_owned());
    }
    let mut blocks = vec![reader.story.finish()];
    blocks.extend(reader.margins);
    Ok(Document { parts: office::sections(&blocks.join("\n\n")), remarks })
}

impl Reader {
    fn accept(&mut self, token: Token<'_>) {
        match token {
            Token::Open => {
                self.flush();
                self.fallback_left = 0;
                self.open.push(Open { outer_state: self.state.clone(), aside: None });
            }
            Token::Close => {
                self.flush();
                self.fallback_left = 0;
                self.close();
            }
            _ if self.state.destination == Destination::Skipped => {}
            Token::Word("u", Some(unit)) => {
                self.flush_bytes();
                // Units from 32,768 on are written as negative numbers.
                self.units.push(unit as u16);
                self.fallback_left = self.state.fallback_length;
            }
            Token::Byte(_) if self.fallback_left > 0 => self.fallback_left -= 1,
            Token::Byte(byte) => {
                self.flush_units();
                self.bytes.push(byte);
            }
            // This may stand between the two halves of a character.
            Token::Word("uc", Some(length)) => self.state.fallback_length = usize::try_from(length).unwrap_or(0),
            Token::Word(word, number) => {
                self.flush();
                self.fallback_left = 0;
                self.word(word, number);
            }
        }
    }

    fn word(&mut self, word: &str, number: Option<i32>) {
        let is_optional = replace(&mut self.is_optional, word == "*");
        if matches!(word, "shpinst" | "do") {
            self.empty_shape_depth = Some(self.open.len());
        }
        if word == "sv" {
            self.property_value();
        } else if let Some(group) = groups::group(word) {
            self.enter(group);
        } else if is_optional {
            self.state.destination = Destination::Skipped;
        } else if let Some(sign) = groups::sign(word) {
            self.write(sign);
        } else if self.state.destination == Destination::Text {
            self.text_word(word, number.unwrap_or(1));
        } else {
            self.definition_word(word, number.unwrap_or(0));
        }
    }

    /// Most of a shape's properties are numbers, but two are words for the reader.
    fn property_value(&mut self) {
        match take(&mut self.property).as_str() {
            "gtextUNICODE" => self.enter(Group::Apart(Aside::Note("WordArt"))),
            "wzDescription" => self.enter(Group::Apart(Aside::Note("description"))),
            _ => {}
        }
    }

    fn enter(&mut self, group: Group) {
        match group {
            Group::To(destination) => self.state.destination = destination,
            Group::Said(notice) => {
                self.empty_shape_depth = None;
                self.story.line.push(notice, &self.state.marks.without_font());
                self.state.destination = Destination::Skipped;
            }
            Group::Apart(aside) => {
                if let Some(open) = self.open.last_mut()
                    && open.aside.is_none()
                {
                    open.aside = Some((aside, take(&mut self.story)));
                    let fallback_length = self.state.fallback_length;
                    self.state = State { font: self.state.font, fallback_length, ..State::default() };
                }
            }
            Group::Unchanged => {}
        }
    }

    fn definition_word(&mut self, word: &str, number: i32) {
        match (self.state.destination, word) {
            (Destination::Fonts, "f") | (Destination::Styles, "s") => self.entry_number = number,
            (Destination::Fonts, "fcharset") => {
                self.fonts.by_number.entry(self.entry_number).or_default().set_charset(number);
            }
            (Destination::Fonts, "cpg") => {
                self.fonts.by_number.entry(self.entry_number).or_default().encoding = code_page(number);
            }
            (Destination::Colours, "red") => self.entry_colour.get_or_insert(Colour::BLACK).0[0] = number as u8,
            (Destination::Colours, "green") => self.entry_colour.get_or_insert(Colour::BLACK).0[1] = number as u8,
            (Destination::Colours, "blue") => self.entry_colour.get_or_insert(Colour::BLACK).0[2] = number as u8,
            (Destination::Data, "ffres") if number != UNSET_RESULT => self.field_result = Some(number),
            (Destination::Data, "ffdefres") => self.field_default = number,
            _ => {}
        }
    }

    fn text_word(&mut self, word: &str, number: i32) {
        let state = &mut self.state;
        let is_on = number != 0;
        let colour = usize::try_from(number).ok().and_then(|index| self.colours.get(index)).copied().flatten();
        match word {
            "ansicpg" => self.fonts.encoding = code_page(number),
            "mac" => self.fonts.encoding = Some(encoding_rs::MACINTOSH),
            "deff" => self.default_font = number,
            "f" => state.font = Some(number),
            "af" if state.is_double_byte => state.wide_font = Some(number),
            "dbch" | "loch" | "hich" => state.is_double_byte = word == "dbch",
            "plain" => {
                state.marks = Marks { link: state.marks.link.take(), ..Marks::default() };
                state.font = None;
                state.change = None;
                state.is_double_byte = false;
            }
            "highlight" if !is_on => state.marks.highlight = None,
            "highlight" => state.marks.highlight = colour.and_then(Colour::as_background),
            "chcbpat" => state.marks.highlight = colour.and_then(Colour::as_signal),
            "cf" => state.marks.is_red = colour.is_some_and(Colour::is_red),
            "clcbpat" => self.story.fill_next_cell(colour),
            "v" => state.marks.is_hidden = is_on,
            "strike" | "striked" => state.marks.is_struck = is_on,
            "super" if is_on => state.marks.script = Script::Raised,
            "sub" if is_on => state.marks.script = Script::Lowered,
            "super" | "sub" | "nosupersub" => state.marks.script = Script::Normal,
            "deleted" if is_on => state.change = Some("deleted"),
            "revised" if is_on => state.change = state.change.or(Some("inserted")),
            "deleted" if state.change == Some("deleted") => state.change = None,
            "revised" if state.change == Some("inserted") => state.change = None,
            "revauth" | "revauthdel" => state.author = usize::try_from(number).ok(),
            "pard" => {
                state.is_in_table = false;
                state.heading = None;
            }
            "intbl" => state.is_in_table = true,
            "s" => state.heading = self.headings.get(&number).copied(),
            "outlinelevel" if (0..9).contains(&number) => state.heading = Some(number as usize + 1),
            "par" | "sect" | "page" => self.story.end_paragraph(state.is_in_table, state.heading),
            _ => self.story.table_word(word, number),
        }
    }

    fn close(&mut self) {
        if self.empty_shape_depth == Some(self.open.len()) {
            self.empty_shape_depth = None;
            self.has_empty_shape = true;
        }
        let Some(open) = self.open.pop() else { return };
        self.state = open.outer_state;
        let Some((aside, outer_story)) = open.aside else { return };
        let content = replace(&mut self.story, outer_story).finish();
        let shown = match aside {
            Aside::Note(_) | Aside::Margin(_) if content.is_empty() => return,
            Aside::Note(label) => {
                self.empty_shape_depth = None;
                bracketed(label, &one_line(&content))
            }
            Aside::Comment => {
                let author = take(&mut self.commenter);
                bracketed(&by_author("comment", Some(author.as_str())), &one_line(&content))
            }
            Aside::ListMark if content.contains(char::is_alphanumeric) && !content.starts_with('[') => content + " ",
            Aside::ListMark => "- ".to_owned(),
            Aside::Instruction => self.field(&content).to_owned(),
            Aside::Margin(label) => {
                self.margins.insert(bracketed(label, &one_line(&content)));
                return;
            }
            Aside::Property => {
                self.property = content;
                return;
            }
            Aside::Commenter => {
                self.commenter = content;
                return;
            }
        };
        self.story.line.push(&shown, &self.state.marks.without_font());
    }

    /// What a field shows besides its stored result, which is read as any other text.
    fn field(&mut self, instruction: &str) -> &'static str {
        let default = take(&mut self.field_default);
        let result = self.field_result.take().unwrap_or(default);
        let mut words = instruction.split_whitespace();
        match words.next().unwrap_or_default() {
            "FORMCHECKBOX" if result == 0 => return "☐",
            "FORMCHECKBOX" => return "☒",
            "FORMDROPDOWN" => return "[drop-down list, not read]",
            "HYPERLINK" => {
                let target = words.next().unwrap_or_default();
                let address = if target.starts_with('"') { instruction.split('"').nth(1) } else { Some(target) };
                // A switch in this place means a link within the document.
                if !target.is_empty() && !target.starts_with('\\') {
                    self.state.marks.link = address.map(|address| text::brief(address, MAX_LINK_CHARACTERS));
                }
            }
            _ => {}
        }
        ""
    }

    fn flush(&mut self) {
        self.flush_bytes();
        self.flush_units();
    }

    fn flush_bytes(&mut self) {
        if self.bytes.is_empty() {
            return;
        }
        let bytes = take(&mut self.bytes);
        let decoded = if self.state.destination == Destination::Text {
            let wide_font = if self.state.is_double_byte { self.state.wide_font } else { None };
            self.fonts.decode(&bytes, self.state.font.unwrap_or(self.default_font), wide_font)
        } else {
            self.fonts.encoding.unwrap_or(encoding_rs::WINDOWS_1252).decode(&bytes).0.into_owned()
        };
        self.write(&decoded);
    }

    fn flush_units(&mut self) {
        if !self.units.is_empty() {
            let decoded = String::from_utf16_lossy(&take(&mut self.units));
            self.write(&decoded);
        }
    }

    fn write(&mut self, content: &str) {
        match self.state.destination {
            Destination::Text => {
                let author = self.state.author.and_then(|index| self.authors.get(index)).map(String::as_str);
                let change = self.state.change.map(|change| by_author(change, author));
                self.story.line.push(content, &Marks { change, ..self.state.marks.clone() });
            }
            Destination::Fonts | Destination::Styles | Destination::Authors | Destination::Colours => {
                for letter in content.chars() {
                    if letter == ';' {
                        self.end_entry();
                    } else {
                        self.entry_name.push(letter);
                    }
                }
            }
            Destination::Data | Destination::Skipped => {}
        }
    }

    fn end_entry(&mut self) {
        let name = text::brief(&take(&mut self.entry_name), MAX_NAME_CHARACTERS);
        let number = take(&mut self.entry_number);
        match self.state.destination {
            Destination::Fonts => self.fonts.by_number.entry(number).or_default().name = name,
            Destination::Authors => self.authors.push(name),
            Destination::Colours => self.colours.push(self.entry_colour.take()),
            _ => {
                let level = name.to_lowercase().strip_prefix("heading ").and_then(|level| level.parse::<usize>().ok());
                if let Some(level @ 1..=9) = level {
                    self.headings.insert(number, level);
                }
            }
        }
    }
}
