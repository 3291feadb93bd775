//! What Word files, decks and workbooks have in common: marked text, tables, equations, charts and other objects.

mod chart;
mod diagram;
mod grid;
mod line;
mod markup;
mod math;
mod numerals;
mod objects;
mod source;
mod symbols;
mod text_body;

pub(super) use self::chart::chart_text;
pub(super) use self::grid::Grid;
pub(super) use self::line::{Line, Marks, Script, bracketed, by_author, one_line};
pub(super) use self::markup::{LEVELS, alternative, find, is_set, is_true, number, value};
pub(super) use self::math::equation;
pub(super) use self::numerals::numeral;
pub(super) use self::objects::{SHAPES_LEFT_OUT, description, object, with_description};
pub(super) use self::source::Source;
pub(super) use self::symbols::{bullet, in_font, inserted_symbol};
pub(super) use self::text_body::{Bullets, paragraphs};
