//! Making office files. The same input always gives the same bytes, so an approval or a crash can be checked by hash.

mod docx;
mod html;
mod package;
mod picture;
mod pptx;
mod xlsx;

use pulldown_cmark::{Event, Options, Parser};

pub use self::docx::docx;
pub use self::html::html;
pub use self::picture::Pictures;
pub use self::pptx::{Slide, slides};
pub use self::xlsx::{Cell, Sheet, spreadsheet};

/// Office's unit of length; an inch has this many.
const EMU_PER_INCH: u64 = 914_400;

fn parse_markdown(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_FOOTNOTES)
}

/// Whether Markdown `text` has formulas, which only LaTeX can set.
pub fn has_math(text: &str) -> bool {
    Parser::new_ext(text, Options::ENABLE_MATH).any(|event| match event {
        Event::DisplayMath(_) => true,
        Event::InlineMath(formula) => formula.contains(['\\', '^', '_']),
        _ => false,
    })
}
